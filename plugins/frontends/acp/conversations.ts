import { isAbsolute } from "node:path";
import { RequestError, type ListSessionsRequest } from "@agentclientprotocol/sdk";
import { codeOf, defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Projects } from "tenon/plugin-api/cli";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import type { McpServer } from "tenon/plugin-api/mcp";
import { SessionLibrary, type SessionInfo } from "tenon/plugin-api/session-library";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import { Conversation } from "./conversation.ts";
import { badParams, ignore, type Editor } from "./editor.ts";

const AddedDirectories = defineSetting<readonly string[]>("addDirs");
const PAGE = 100;

type Pairs = readonly { readonly name: string; readonly value: string }[];

export type EditorServer = { readonly name: string } & (
  | { readonly type: "http" | "sse"; readonly url: string; readonly headers?: Pairs }
  | { readonly command: string; readonly args?: readonly string[]; readonly env?: Pairs }
);

export interface Opening {
  /** Without it, the session is new. */
  readonly sessionId?: string;
  readonly cwd: string;
  readonly additionalDirectories?: readonly string[];
  readonly mcpServers?: readonly EditorServer[];
}

interface Listed {
  readonly sessions: { sessionId: string; cwd: string; title: string; updatedAt: string }[];
  readonly nextCursor?: string;
}

const recordOf = (pairs: Pairs = []): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

function serverOf(server: EditorServer): [string, McpServer] {
  const reach =
    "url" in server
      ? { type: server.type, url: server.url, headers: recordOf(server.headers) }
      : { command: server.command, args: server.args ?? [], env: recordOf(server.env) };
  // An editor's names are for people, and these become part of tools' names.
  const name = server.name
    .replace(/[\W_]{2,}|[^\w-]/g, "_")
    .slice(0, 40)
    .replace(/^[_-]|[_-]$/g, "");
  return [name, { ...reach, literal: true }];
}

function directory(path: string): string {
  if (isAbsolute(path)) return workingDirectory(path);
  throw badParams(`${path} is not an absolute path.`);
}

/** The editor's sessions. Each starts tenon anew in its directory, and so has that project's settings and trust. */
export class Conversations {
  readonly #scope: Scope;
  readonly #open = new Map<string, { readonly conversation: Conversation; end(): Promise<void> }>();
  readonly #opening = new Set<Promise<unknown>>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  get info(): { name: string; version: string } {
    return { name: "tenon", version: this.#scope.use(Host).version };
  }

  get(id: string): Conversation {
    const held = this.#open.get(id);
    if (held) return held.conversation;
    throw RequestError.sessionNotFound(id);
  }

  async cancel(id: string): Promise<void> {
    await this.#open.get(id)?.conversation.cancel();
  }

  /** The caller opens its outbox. */
  open(opening: Opening, editorOf: (sessionId: string) => Editor): Promise<Conversation> {
    const opened = this.#start(opening, editorOf).finally(() => this.#opening.delete(opened));
    this.#opening.add(opened);
    return opened;
  }

  async close(id: string): Promise<void> {
    await this.#open.get(id)?.end();
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled(this.#opening);
    await Promise.all([...this.#open.keys()].map((id) => this.close(id)));
  }

  async list({ cwd, cursor }: ListSessionsRequest): Promise<Listed> {
    if (cursor && !/^\d+$/.test(cursor)) throw badParams(`${cursor} is not a cursor that tenon gave.`);
    const [library, here, start] = [await this.#library(), cwd ? directory(cwd) : undefined, Number(cursor ?? 0)];
    const all = await library.list({ project: here && library.projectOf(projectRoot(here)) });
    const fitting = all.filter((info) => !here || info.cwd === here);
    const sessions = fitting.slice(start, start + PAGE).map((info) => ({
      sessionId: info.id,
      cwd: cwd ?? info.cwd,
      title: info.name ?? info.preview,
      updatedAt: new Date(info.updatedAt).toISOString(),
    }));
    return { sessions, ...(fitting.length > start + PAGE && { nextCursor: String(start + PAGE) }) };
  }

  async delete(id: string): Promise<void> {
    const cwd = this.#open.get(id)?.conversation.cwd;
    await this.close(id);
    const info = await this.#stored(id, cwd);
    if (info) await (await this.#library()).delete(info);
  }

  async rename(id: string, title: string): Promise<{ title: string }> {
    const session = this.#open.get(id)?.conversation.chat.session;
    if (session) {
      session.log.name = title;
      session.emit({ type: "session_info_changed", name: session.log.name });
      return { title: session.log.name ?? "" };
    }
    const info = await this.#stored(id);
    if (!info) throw RequestError.sessionNotFound(id);
    await (await this.#library()).rename(info, title);
    return { title: (await this.#stored(id))?.name ?? "" };
  }

  async #start(opening: Opening, editorOf: (sessionId: string) => Editor): Promise<Conversation> {
    const { sessionId, additionalDirectories = [], mcpServers = [] } = opening;
    const [cwd, added, id] = [directory(opening.cwd), additionalDirectories.map(directory), sessionId ?? randomHex(16)];
    if (sessionId !== undefined) await this.#reclaim(id, cwd);
    const target: SessionTarget = { kind: "named", id };
    const project = await this.#scope.use(Projects).open(cwd);
    const conversation = new Conversation(editorOf(id), new Map(mcpServers.map(serverOf)));
    let ended: Promise<void> | undefined;
    const finish = async (): Promise<void> => {
      await conversation.close().finally(() => project.close());
      if (this.#open.get(id)?.conversation === conversation) this.#open.delete(id);
    };
    const end = (): Promise<void> => (ended ??= finish());
    try {
      const addDirs = [...project.scope.use(Settings).get(AddedDirectories), ...added];
      await conversation.start(project.scope, { target, ...(added.length > 0 && { settings: { addDirs } }) });
    } catch (error) {
      await end();
      throw error;
    }
    if (project.scope.use(Host).distrustsProject) {
      const title = "This project's settings and plugins are ignored until you trust them. /trust shows them.";
      conversation.outbox.add({ sessionUpdate: "notice", severity: "warning", title });
    }
    this.#open.set(id, { conversation, end });
    conversation.chat.closed.then(end).catch(ignore);
    return conversation;
  }

  /** Makes sure that a session belongs to the project, and closes it if the editor has it open already. */
  async #reclaim(id: string, cwd: string): Promise<void> {
    const library = await this.#library();
    const info = await this.#stored(id, cwd);
    const home = info?.cwd ?? this.#open.get(id)?.conversation.cwd;
    if (home === undefined) throw RequestError.sessionNotFound(id);
    if ((info?.project ?? library.projectOf(projectRoot(home))) !== library.projectOf(projectRoot(cwd)))
      throw badParams(`The session ${id} belongs to ${home}. Open it there.`);
    await this.close(id);
  }

  #library(): Promise<SessionLibrary> {
    return this.#scope.load(SessionLibrary);
  }

  /** By its whole id, where the library would take the start of one. */
  async #stored(id: string, cwd = this.#scope.use(Host).cwd): Promise<SessionInfo | undefined> {
    const library = await this.#library();
    try {
      const info = await library.find(id, library.projectOf(projectRoot(cwd)));
      return info.id === id ? info : undefined;
    } catch (error) {
      if (codeOf(error) === "session_not_found") return undefined;
      throw error;
    }
  }
}
