import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Overview } from "../wire.ts";
import { access, signIn } from "./api.ts";
import { Artifacts } from "./artifacts.tsx";
import { Chat, NewChat } from "./chat.tsx";
import { chatLink, useListener, useLoaded } from "./hooks.ts";
import { Empty } from "./parts.tsx";
import { Sidebar, useTheme } from "./sidebar.tsx";
import { Tasks } from "./tasks.tsx";
import { Usage } from "./usage.tsx";

const POLL_MS = 2000;
const TOAST_MS = 5000;
const SESSIONS = 100;

function Toast(): VNode {
  const [shown, setShown] = useState<{ text: string }>();
  useListener(window, "toast", ({ detail }: CustomEvent<string>) => setShown({ text: detail }));
  useEffect(() => {
    const timer = setTimeout(() => setShown(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toast" role="status" onClick={() => setShown(undefined)}>
      {shown?.text}
    </div>
  );
}

function onShortcut(event: KeyboardEvent): void {
  const key = (event.ctrlKey || event.metaKey) && `${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
  if (key !== "k" && key !== "shift+o") return;
  event.preventDefault();
  if (key !== "k") return location.assign("#/");
  const sidebar = document.getElementById("sidebar");
  if (!sidebar?.checkVisibility()) sidebar?.showPopover();
  document.getElementById("search")?.focus();
}

function pageAt(hash: string): VNode {
  const [, place, id] = hash.split("/").map(decodeURIComponent);
  if (place === "chat" && id) return <Chat id={id} />;
  if (place === "artifacts") return <Artifacts id={id} />;
  return place === "tasks" ? <Tasks /> : place === "usage" ? <Usage /> : <NewChat />;
}

function Workbench(): VNode {
  const [hash, setHash] = useState(location.hash);
  const [limit, setLimit] = useState(SESSIONS);
  const { data: overview } = useLoaded<Overview>(`/api/sessions?limit=${limit}`, POLL_MS);
  useListener(window, "hashchange", () => setHash(location.hash));
  useListener(window, "keydown", onShortcut);
  const sessions = overview?.sessions ?? [];
  const waiting = sessions.filter(({ asks }) => asks);
  const elsewhere = waiting.find(({ id }) => chatLink(id) !== hash);
  const title = sessions.find(({ id }) => chatLink(id) === hash)?.title;
  document.title = `${waiting.length > 0 ? `(${waiting.length}) ` : ""}${title ? `${title} · ` : ""}tenon`;
  return (
    <>
      <Sidebar overview={overview} onMore={() => setLimit(limit * 3)} />
      <main>
        {elsewhere && (
          <a class="attention" href={chatLink(elsewhere.id)}>
            <b>{elsewhere.asks}</b> <span>{elsewhere.title}</span> <u>Answer</u>
          </a>
        )}
        {pageAt(hash)}
      </main>
      <Toast />
    </>
  );
}

/** All that `tenon stats --web` serves. */
function Stats(): VNode {
  useTheme();
  return (
    <main class="alone">
      <Usage />
    </main>
  );
}

function App(): VNode {
  const [isRefused, setRefused] = useState(false);
  useListener(access, "refused", () => setRefused(true));
  if (!isRefused) return location.hash === "#/stats" ? <Stats /> : <Workbench />;
  return (
    <main>
      <Empty title="This browser has no access">
        <p>
          Open the address that <code>tenon serve</code> printed. To pair a phone, run <code>tenon remote on</code> and
          scan its code.
        </p>
      </Empty>
    </main>
  );
}

// A link that no longer works leaves the browser with the token that it had.
await signIn().catch(() => {});
render(<App />, document.body);
