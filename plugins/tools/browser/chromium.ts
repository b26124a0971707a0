import type { Browser, ConnectOverCDPTransport } from "playwright-core";
import { defineSetting, Host, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { Processes, type Piped } from "tenon/plugin-api/processes";
import { loadChromiumDriver } from "./library.ts";

const Options = defineSetting<{ readonly path?: string; readonly sandbox: boolean }>("browser");

const PROGRAMS = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "microsoft-edge",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const FLAGS = [
  "--headless",
  // A port would let any local program drive it.
  "--remote-debugging-pipe",
  "--no-startup-window",
  "--no-first-run",
  "--mute-audio",
  "--password-store=basic",
  "--use-mock-keychain",
  "--disable-dev-shm-usage",
  "--disable-extensions",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-breakpad",
  "--disable-domain-reliability",
  "--no-pings",
  // Each window would load the omnibox's two pages, which takes more than half a second of CPU.
  "--disable-features=AutofillServerCommunication,OptimizationHints,MediaRouter,Translate,HttpsUpgrades,BackForwardCache," +
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
  // Pages have a proxy of their own. Whatever else Chromium tries finds no host, and UDP cannot go round the proxy.
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--disable-quic",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

// Chromium takes orders on descriptors 3 and 4. The shell outlives a SIGTERM, to remove the profile even if tenon is killed.
const WRAPPER = `
profile=$(mktemp -d "\${TMPDIR:-/tmp}/tenon-web-XXXXXX") || exit
trap : TERM PIPE
TMPDIR=$profile XDG_CONFIG_HOME=$profile XDG_CACHE_HOME=$profile "$@" --user-data-dir="$profile" 3<&0 4>&1 </dev/null >&2
trap '' TERM
until rm -rf "$profile"; do sleep 0.1; done`;

/** Chromium's pipe carries JSON messages, each ended by a NUL. */
function transportOf({ stdin, stdout }: Piped): ConnectOverCDPTransport {
  const transport: ConnectOverCDPTransport = {
    send: (message) => void stdin.write(`${JSON.stringify(message)}\0`),
    close: () => void stdin.end(),
  };
  let pending = "";
  stdout.setEncoding("utf8").on("data", (chunk: string) => {
    const [first = "", ...rest] = chunk.split("\0");
    const messages = [pending + first, ...rest];
    pending = messages.pop() ?? "";
    // Playwright expects each message in a task of its own.
    for (const message of messages) setImmediate(() => transport.onmessage?.(JSON.parse(message)));
  });
  stdout.on("close", () => setImmediate(() => transport.onclose?.()));
  return transport;
}

/** Starts a Chromium that ends with `owner`. */
export async function startChromium(owner: Scope, signal: AbortSignal): Promise<Browser> {
  const { path, sandbox } = owner.use(Settings).get(Options);
  const program = (path ? [path] : PROGRAMS).map((name) => findProgram(name, owner.use(Host).env)).find(Boolean);
  if (program === undefined) {
    throw new TenonError(path ? `browser.path names ${path}, which is not a program.` : "Chromium is not installed.", {
      code: "browser_failed",
      remedy: "The user can install Chromium or Chrome, or name it in browser.path.",
    });
  }
  const driver = await loadChromiumDriver(owner, signal);
  const argv = [
    "/bin/sh",
    "-c",
    WRAPPER,
    "tenon-browser",
    program,
    ...FLAGS,
    ...(sandbox ? [] : ["--no-sandbox"]),
  ] as const;
  const child = await (await owner.load(Processes)).spawn({ argv, cwd: "/", owner });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => (log = (log + chunk).slice(-1000)));
  return driver.connectOverCDP(transportOf(child), { timeout: 60_000 }).catch((cause: unknown) => {
    const remedy = /sandbox/i.test(log)
      ? "As root or in a container, the user can set browser.sandbox to false."
      : undefined;
    throw new TenonError(`Chromium did not start: ${log.trim() || "it did not answer."}`, {
      code: "browser_failed",
      remedy,
      cause,
    });
  });
}
