// The commands that find, name and copy whole sessions.
import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { partName } from "tenon/plugin-api/kit/entry-parts";
import { localTime } from "tenon/plugin-api/kit/time";
import { SessionLibrary, type SearchHit, type SessionInfo } from "tenon/plugin-api/session-library";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { pickPrompt, promptIn } from "./prompts.ts";

type Outcome = Promise<SlashResult | void>;

const projectIn = (scope: Scope): string => scope.use(SessionLibrary).projectOf(scope.use(Workspace).root);

function requireStore(scope: Scope): void {
  if (!scope.use(Args).has("no-session")) return;
  const remedy = "/tree and /rewind work within this one.";
  throw new TenonError("With --no-session there is no other session to go to.", { code: "no_session", remedy });
}

function setName(session: Session, name: string): void {
  session.log.name = name;
  session.emit({ type: "session_info_changed", name: session.log.name });
}

async function switchTo(scope: Scope, { id, project }: SessionInfo): Outcome {
  requireStore(scope);
  if (id === scope.use(Session).log.id && project === projectIn(scope))
    return { view: "That session is open already." };
  return scope.use(Chat).open({ target: { kind: "existing", id, project }, cwd: scope.use(Workspace).cwd });
}

export async function resume(typed: string, { scope }: SlashContext): Outcome {
  requireStore(scope);
  if (/[/\\]|\.jsonl$/i.test(typed)) return scope.use(Chat).open({ target: { kind: "existing", id: typed } });
  const library = scope.use(SessionLibrary);
  const info = typed ? await library.find(typed, projectIn(scope)) : await library.choose(scope);
  return info && switchTo(scope, info);
}

export async function rename(typed: string, { scope, signal }: SlashContext): Outcome {
  const session = scope.use(Session);
  const name =
    typed || (await scope.use(Ui).input({ title: "Name of the session:", initial: session.log.name, signal }));
  if (name === undefined) return undefined;
  setName(session, name);
  return { view: session.log.name ? `This session is now "${session.log.name}".` : "This session has no name now." };
}

/** Up to an entry, or else whole. It goes on with the model in use, whichever the command line names. */
async function openCopy(chat: Chat, entryId?: string | null): Promise<void> {
  const { log, scope, model } = chat.session;
  const target = { kind: "fork", id: log.id, ...(entryId !== undefined && { entryId }) } as const;
  await chat.open({ target, cwd: scope.use(Workspace).cwd });
  chat.session.model = model;
}

export async function fork(_typed: string, { scope, signal }: SlashContext): Outcome {
  requireStore(scope);
  const [session, chat, ui] = [scope.use(Session), scope.use(Chat), scope.use(Ui)];
  const prompt = await pickPrompt(session, "Start a new session from before which prompt?", signal);
  if (!prompt) return undefined;
  await openCopy(chat, prompt.entry.parentId);
  ui.setDraft(prompt.text);
  return { view: `This is a new session. /resume ${session.log.id} goes back.` };
}

export async function branch(name: string, { scope }: SlashContext): Outcome {
  requireStore(scope);
  const [{ log }, chat] = [scope.use(Session), scope.use(Chat)];
  if (!log.tree().some((entry) => promptIn(entry) !== undefined)) return { view: "This session has no prompt yet." };
  await openCopy(chat);
  if (name) setName(chat.session, name);
  return { view: `This is now a copy. /resume ${log.id} goes back.` };
}

const sourceOf = (hit: SearchHit): string =>
  `${localTime(hit.timestamp)}  ${partName(hit)}  ${hit.session.name ?? hit.session.id}`;

export async function search(query: string, { scope, signal }: SlashContext): Outcome {
  if (!query) throw new UsageError("/search needs words to search for.", { code: "bad_query" });
  const hits = await scope.use(SessionLibrary).search({ query, project: projectIn(scope), limit: 50 }, signal);
  if (hits.length === 0)
    return { view: "No match in this project. `tenon sessions search --all` searches every project." };
  if (!scope.has(Chat) || scope.use(Session).busy)
    return { view: { type: "list", items: hits.map((hit) => ({ text: `${sourceOf(hit)}: ${hit.passage}` })) } };
  const choices = hits.map((hit, index) => ({ value: String(index), label: hit.passage, detail: sourceOf(hit) }));
  const picked = await scope.use(Ui).pick({ title: "Open the session of which match?", choices, signal });
  const hit = picked && hits[Number(picked.value)];
  return hit && switchTo(scope, hit.session);
}
