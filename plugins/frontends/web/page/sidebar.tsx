import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Overview, SessionRow } from "../wire.ts";
import { chatLink, useLoaded, useStored } from "./hooks.ts";
import { arrowed, Icon, IconButton } from "./parts.tsx";

const TYPING_MS = 150;
const SEARCH_AGAIN_MS = 30_000;
const DAY_MS = 86_400_000;
const PLACES = [
  ["tasks", "Tasks", "graph"],
  ["artifacts", "Artifacts", "file"],
  ["usage", "Usage", "chart"],
] as const;
const NEXT_THEME: Readonly<Record<string, string>> = { "": "dark", dark: "light", light: "" };

function groupOf({ asks, updatedAt }: SessionRow): string {
  if (asks) return "Needs you";
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - updatedAt) / DAY_MS);
  if (days < 7) return days <= 0 ? "Today" : days === 1 ? "Yesterday" : "Last 7 days";
  return new Date(updatedAt).toLocaleDateString("en", { month: "long", year: "numeric" });
}

function Session({ row: { id, title, asks, passage, door, isBusy } }: { row: SessionRow }): VNode {
  const detail = [door === "web" ? undefined : door, asks ?? passage].filter(Boolean).join(" · ");
  return (
    <a
      href={chatLink(id)}
      class={asks && "asks"}
      title={title}
      aria-current={location.hash === chatLink(id) ? "page" : undefined}
    >
      <span>{title}</span>
      {isBusy && !asks && <Icon name="busy" label="working" />}
      {detail && <small>{detail}</small>}
    </a>
  );
}

/** The arrow keys go from the search field through the sessions. */
function onKey(event: KeyboardEvent): void {
  const stops = [...document.querySelectorAll<HTMLElement>("#search, .sessions a")];
  const next = arrowed(event.key, stops.indexOf(event.target as HTMLElement), stops.length);
  if (next === undefined) return;
  event.preventDefault();
  stops[next]?.focus();
}

function closeAtLink({ target, currentTarget }: Event): void {
  if ((target as Element).closest("a")) (currentTarget as HTMLElement).togglePopover(false);
}

export function useTheme(): [string, () => void] {
  const [theme, setTheme] = useStored("tenon.theme");
  useLayoutEffect(() => document.documentElement.style.setProperty("color-scheme", theme), [theme]);
  return [theme, () => setTheme(NEXT_THEME[theme] ?? "")];
}

export function Sidebar({ overview, onMore }: { overview: Overview | undefined; onMore: () => void }): VNode {
  const [[typed, setTyped], [query, setQuery]] = [useState(""), useState("")];
  const [theme, nextTheme] = useTheme();
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const found = useLoaded<SessionRow[]>(
    query ? `/api/search?q=${encodeURIComponent(query)}` : undefined,
    SEARCH_AGAIN_MS,
  );
  const rows = (query ? found.data : overview?.sessions.toSorted((a, b) => +!a.asks - +!b.asks)) ?? [];
  const groups = Map.groupBy(rows, query ? () => "Found" : groupOf);
  return (
    <nav id="sidebar" popover="auto" aria-label="Sessions" onClick={closeAtLink} onKeyDown={onKey}>
      <header>
        <img src="/icon.svg" alt="" />
        <b title={overview?.project}>{overview?.project.split("/").at(-1) ?? "tenon"}</b>
        <IconButton icon="theme" label={`Theme: ${theme || "system"}`} onClick={nextTheme} />
      </header>
      <a class="button" href="#/" title="Ctrl+Shift+O">
        <Icon name="plus" /> New session
      </a>
      <input
        id="search"
        type="search"
        aria-label="Search sessions"
        placeholder="Search"
        title="Ctrl+K"
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <div class="sessions">
        {[...groups].map(([name, members]) => (
          <section key={name} aria-label={name}>
            <h2>{name}</h2>
            {members.map((row) => (
              <Session key={row.id} row={row} />
            ))}
          </section>
        ))}
        {query && rows.length === 0 && <p class="muted">{found.error ?? (found.data && "Nothing found.")}</p>}
        {!query && overview?.hasMore && (
          <button class="more" onClick={onMore}>
            Older sessions
          </button>
        )}
      </div>
      <footer>
        {PLACES.map(([place, label, icon]) => (
          <a href={`#/${place}`} aria-current={location.hash.startsWith(`#/${place}`) ? "page" : undefined}>
            <Icon name={icon} /> {label}
          </a>
        ))}
      </footer>
    </nav>
  );
}
