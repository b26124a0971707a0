// The project's sessions: those that are stored, and those that are open in this server.
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { LiveChats, type LiveChat } from "tenon/plugin-api/live";
import type { UserMessage } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { SessionLibrary, type SessionInfo } from "tenon/plugin-api/session-library";
import { cleaned } from "./items.ts";
import type { Overview, SessionRow } from "./wire.ts";

const MAX_HITS = 100;

export const rootOf = (scope: Scope): string => projectRoot(scope.use(Host).cwd);

async function libraryOf(scope: Scope): Promise<{ library: SessionLibrary; project: string }> {
  const library = await scope.load(SessionLibrary);
  return { library, project: library.projectOf(rootOf(scope)) };
}

/** Empty until the session has a name or a prompt. */
export const titleOf = (name: string | undefined, first: UserMessage | undefined): string =>
  name ?? (first ? oneLine(withoutAttachments(textOf(first.content)), 120) || "Untitled" : "");

function firstPrompt(entries: readonly Entry[]): UserMessage | undefined {
  for (const entry of entries) if (entry.type === "message" && entry.message.role === "user") return entry.message;
  return undefined;
}

export const rowOf = ({ id, name, preview, updatedAt }: SessionInfo): SessionRow => ({
  id,
  title: name ?? (preview || "Untitled"),
  updatedAt,
});

function liveRow({ chat: { session }, door, dialogs: [dialog] }: LiveChat): SessionRow {
  const { log, busy } = session;
  const asks = dialog?.kind === "input" ? dialog.request.title : dialog?.title;
  const updatedAt = log.entries.at(-1)?.timestamp ?? log.createdAt;
  return { id: log.id, title: titleOf(log.name, firstPrompt(log.entries)), updatedAt, door, isBusy: busy, asks };
}

/** By its whole id, and only in this project. */
export async function storedSession(id: string, scope: Scope): Promise<SessionInfo> {
  const { library, project } = await libraryOf(scope);
  const found = await library.find(id, project).catch((error: unknown) => {
    if (!(error instanceof UsageError)) throw error;
  });
  if (found && found.id === id && found.project === project) return found;
  throw new HttpError(404, `This project has no session "${id}".`, { code: "session_not_found" });
}

export async function overview(limit: number, scope: Scope): Promise<Overview> {
  const { library, project } = await libraryOf(scope);
  const stored = await library.list({ project, limit: limit + 1 });
  const rows = new Map(stored.slice(0, limit).map((info) => [info.id, rowOf(info)]));
  for (const row of (await scope.load(LiveChats)).list().map(liveRow))
    if (row.title) rows.set(row.id, { ...row, ...rows.get(row.id) });
  const sessions = [...rows.values()].toSorted((a, b) => b.updatedAt - a.updatedAt);
  return cleaned({ project, sessions, hasMore: stored.length > limit });
}

/** Sessions whose title holds the query, and then those whose conversation does. */
export async function search(query: string, scope: Scope, signal: AbortSignal): Promise<SessionRow[]> {
  const { library, project } = await libraryOf(scope);
  const all = (await library.list({ project })).map(rowOf);
  const titled = all.filter(({ title }) => title.toLowerCase().includes(query.toLowerCase())).slice(0, MAX_HITS);
  const rows = new Map(titled.map((row) => [row.id, row]));
  const hits = /[\p{L}\p{N}]/u.test(query) ? await library.search({ query, project, limit: MAX_HITS }, signal) : [];
  for (const { session, passage } of hits)
    if (!rows.has(session.id)) rows.set(session.id, { ...rowOf(session), passage });
  return cleaned([...rows.values()]);
}

export async function rename(id: string, name: string, scope: Scope): Promise<void> {
  const session = (await scope.load(LiveChats)).get(id)?.chat.session;
  if (!session) return (await scope.load(SessionLibrary)).rename(await storedSession(id, scope), name);
  session.log.name = name;
  session.emit({ type: "session_info_changed", name: session.log.name });
}

export async function remove(id: string, scope: Scope): Promise<void> {
  const info = await storedSession(id, scope);
  await (await scope.load(LiveChats)).get(id)?.chat.close();
  await (await scope.load(SessionLibrary)).delete(info);
}
