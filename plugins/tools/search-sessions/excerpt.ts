import { partName, partsOf } from "tenon/plugin-api/kit/entry-parts";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { localTime } from "tenon/plugin-api/kit/time";
import type { StoredSession } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";

const MAX_CHARACTERS = 40_000;

interface Window {
  readonly entry?: string;
  readonly before?: number;
  readonly after?: number;
  readonly from?: number;
}

/** The session's present path if the entry is on it, and otherwise the latest branch that is. */
function pathThrough({ entries, headId }: StoredSession, id: string | undefined): Entry[] {
  const present = pathTo(entries, headId);
  if (!id || present.some((entry) => entry.id === id)) return present;
  const below = new Set<string | null>([id]);
  for (const entry of entries) if (below.has(entry.parentId)) below.add(entry.id);
  return pathTo(entries, [...below].at(-1) ?? null);
}

const entryText = (entry: Entry): string[] =>
  partsOf(entry).map((part) => `[${localTime(entry.timestamp)} ${partName(part)} entry=${entry.id}]\n${part.text}`);

export function excerpt(session: StoredSession, { entry: id, before = 0, after = 10, from = 0 }: Window): string {
  const path = pathThrough(session, id).filter((entry) => entry.id === id || partsOf(entry).length > 0);
  const at = id ? path.findIndex((entry) => entry.id === id) : 0;
  if (at === -1) throw new Error(`Session ${session.info.id} has no entry ${id}.`);
  const text = path
    .slice(Math.max(0, at - before), at + after + 1)
    .flatMap(entryText)
    .join("\n\n");
  const [end, next] = [from + MAX_CHARACTERS, path[at + after + 1]];
  const rest = end < text.length ? `from=${end}` : next && `entry=${next.id}`;
  return text.slice(from, end) + (rest ? `\n\n[There is more: read with ${rest}.]` : "");
}
