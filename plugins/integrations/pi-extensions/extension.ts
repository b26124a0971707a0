import { basename, parse } from "node:path";
import { Host, messageOf, TenonError, type Awaitable, type Scope, type Undo } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { isRecord } from "tenon/plugin-api/kit/records";
import { Prompt } from "tenon/plugin-api/prompt";
import { Executor } from "tenon/plugin-api/tools";
import type { RpcSlashCommand } from "tenon/plugin-api/rpc";
import { createContext } from "./context.ts";
import type { ToolCalls } from "./host/built-in-tools.ts";
import type { Fields, Handler, PiTool } from "./shapes.ts";

/** One run of an extension's factory, and the session that it serves. */
export class Extension {
  readonly path: string;
  /** The scope of the plugin that the extension is. */
  readonly root: Scope;
  readonly calls: ToolCalls;
  /** Providers outlast sessions, so all runs of a factory share these. */
  readonly providers: Map<string, Undo>;
  readonly tools = new Map<string, PiTool>();
  /** Prompts that it has sent itself, until they come round as `input`. */
  readonly sent = new Set<string>();
  /** How each of the prompts that wait was queued. */
  readonly queued = new Map<string, "steer" | "followUp">();
  /** The calls of this turn that asked for the run to end. */
  readonly terminating = new Set<string>();
  // pi answers these at once, so they are looked up before the handlers that may ask.
  activeTools: readonly string[] = [];
  /** What the system prompt will be, until a request has recorded one. */
  firstPrompt = "";
  commands: readonly RpcSlashCommand[] = [];
  /** Whether it has ever set the model working. */
  hasPrompted = false;
  /** The signal of the run that is under way. */
  signal: AbortSignal | undefined;
  /** Resolves when its handlers have seen the session's events so far. */
  caughtUp: Promise<unknown> = Promise.resolve();
  readonly #handlers = new Map<string, readonly Handler[]>();
  readonly #pending: ((scope: Scope) => void)[] = [];
  readonly #held = new Map<string, Undo | undefined>();
  #attached: { readonly session: Session; readonly scope: Scope } | undefined;

  constructor(path: string, root: Scope, calls: ToolCalls, providers: Map<string, Undo>) {
    this.path = path;
    this.root = root;
    this.calls = calls;
    this.providers = providers;
  }

  /** Names its prompt sections, which the model sees and the log keeps. */
  get name(): string {
    const { name, dir } = parse(this.path);
    return `${basename(dir)}_${name}`;
  }

  get session(): Session {
    if (this.#attached) return this.#attached.session;
    throw new TenonError("There is no session while an extension loads.", {
      code: "no_session",
      remedy: "Do this in session_start.",
    });
  }

  /** The session's scope or, before there is one, the root. */
  get scope(): Scope {
    return this.#attached?.scope ?? this.root;
  }

  attach(session: Session, scope: Scope): void {
    this.#attached = { session, scope };
    for (const register of this.#pending.splice(0)) register(scope);
  }

  /** Registers something with the session once there is one, in place of what had this key. */
  keep(key: string, register: (scope: Scope) => Undo | undefined): void {
    const replace = (scope: Scope): void => {
      this.#held.get(key)?.();
      this.#held.set(key, register(scope));
    };
    if (!this.#attached) this.#pending.push(replace);
    else if (!this.session.closing.aborted) replace(this.scope);
  }

  onEnd(cleanUp: () => Awaitable<void>): void {
    this.#pending.push((scope) => scope.onDispose(cleanUp));
  }

  on(type: string, handler: Handler): Undo {
    this.#handlers.set(type, [...this.handlers(type), handler]);
    return () =>
      void this.#handlers.set(
        type,
        this.handlers(type).filter((other) => other !== handler),
      );
  }

  handlers(type: string): readonly Handler[] {
    return this.#handlers.get(type) ?? [];
  }

  handles(type: string): boolean {
    return this.handlers(type).length > 0;
  }

  /** Resolves to the handlers' answers. `fold` gives what an answer changes in the event for the next handler. */
  async fire(type: string, fields: Fields, fold?: (answer: Fields) => Fields): Promise<Fields[]> {
    const answers: Fields[] = [];
    for (const handler of this.handlers(type)) {
      try {
        const answer = await handler({ ...fields, type }, createContext(this));
        if (!isRecord(answer)) continue;
        answers.push(answer);
        Object.assign(fields, fold?.(answer));
      } catch (error) {
        this.fail(type, error);
      }
    }
    return answers;
  }

  /** Fires after the events that were announced before. */
  announce(type: string, fields: Fields = {}): void {
    if (!this.handles(type)) return;
    this.caughtUp = this.caughtUp.then(async () => {
      // The run itself reports a prompt or tools that cannot be made.
      if (type === "agent_start") await this.refresh().catch(() => {});
      await this.fire(type, fields);
    });
  }

  async refresh(): Promise<void> {
    this.activeTools = (await this.scope.use(Executor).declarations(this.scope)).map(({ name }) => name);
    if (this.session.conversation.system === "") this.firstPrompt = await this.buildPrompt();
  }

  async buildPrompt(): Promise<string> {
    return [...(await this.scope.use(Prompt).sections(this.scope)).values()].join("\n\n");
  }

  fail(event: string, error: unknown): void {
    this.root.use(Host).warn(`${this.path} failed in ${event}: ${messageOf(error)}`, error);
    this.#attached?.session.emit({ type: "extension_error", extensionPath: this.path, event, error: messageOf(error) });
  }

  unsupported(feature: string): void {
    this.root
      .use(Host)
      .warn(`${this.path} uses ${feature}, which tenon does not offer to pi's extensions. The rest of it runs.`);
  }

  /** Methods that only report themselves. */
  stubs(...names: string[]): Record<string, () => void> {
    return Object.fromEntries(names.map((name) => [name, () => this.unsupported(name)]));
  }
}
