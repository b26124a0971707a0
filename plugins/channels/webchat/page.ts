import { createHash } from "node:crypto";

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.45 system-ui, sans-serif }
body { margin: 0 auto; max-width: 46rem; height: 100dvh; display: flex; flex-direction: column }
header, form { display: flex; gap: .5rem; padding: .75rem }
header { justify-content: space-between; border-bottom: 1px solid #8884 }
main { flex: 1; overflow-y: auto; padding: 0 .75rem }
p { width: fit-content; max-width: 85%; padding: .5rem .75rem; border-radius: .75rem; background: #8882;
  white-space: pre-wrap; overflow-wrap: anywhere }
.you { margin-left: auto; background: #2563eb; color: white }
textarea, button { font: inherit; padding: .5rem .75rem; border: 1px solid #8886; border-radius: .5rem }
textarea { flex: 1; min-width: 0; resize: none }
`;

const SCRIPT = `
const [state, log, form, box, button] = ["output", "main", "form", "textarea", "button"].map((tag) => document.querySelector(tag));
const given = new URLSearchParams(location.search).get("token");
if (given) sessionStorage.setItem("token", given);
history.replaceState(null, "", location.pathname);
const token = sessionStorage.getItem("token");
let socket;
function connect() {
  socket = new WebSocket(location.origin.replace("http", "ws") + "/chat/socket", ["tenon", "token." + token]);
  socket.onopen = () => {
    log.replaceChildren();
    state.value = "Connected";
    button.disabled = false;
  };
  socket.onmessage = ({ data }) => {
    const { from, text } = JSON.parse(data);
    log.appendChild(Object.assign(document.createElement("p"), { className: from, textContent: text })).scrollIntoView();
  };
  socket.onclose = () => {
    state.value = "Not connected";
    button.disabled = true;
    setTimeout(connect, 2000);
  };
}
form.onsubmit = (event) => {
  event.preventDefault();
  if (!box.value.trim()) return;
  socket.send(JSON.stringify({ id: crypto.getRandomValues(new Uint32Array(3)).join("-"), text: box.value }));
  box.value = "";
};
box.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  button.click();
};
if (token) connect();
else state.value = "Open the address with its token";
`;

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tenon</title>
<style>${STYLE}</style>
<header><b>tenon</b><output></output></header>
<main role="log"></main>
<form><textarea rows="2" aria-label="Message" placeholder="A message, or /help" autofocus></textarea><button disabled>Send</button></form>
<script type="module">${SCRIPT}</script>
</html>`;

const hashOf = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

const POLICY = `default-src 'none'; connect-src 'self'; frame-ancestors 'none'; script-src ${hashOf(SCRIPT)}; style-src ${hashOf(STYLE)}`;

export const page = (): Response =>
  new Response(HTML, { headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": POLICY } });
