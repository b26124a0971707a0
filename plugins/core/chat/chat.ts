import { setImmediate } from "node:timers/promises";
import { explain, TenonError, type Scope, type SettingValues, type Undo } from "tenon/plugin-api";
import { Agent, type Input, type Session } from "tenon/plugin-api/agent";
import {
  Chat,
  ChatLeaving,
  ChatOpened,
  type ChatOptions,
  type Disposition,
  type Suggestions,
} from "tenon/plugin-api/chat";
import { attachFile, textBlocks, withoutAttachments } from "tenon/plugin-api/kit/attachments";
import { promptWords } from "tenon/plugin-api/kit/prompt-words";
import { textOf } from "tenon/plugin-api/kit/text";
import type { InputBlock } from "tenon/plugin-api/messages";
import { Slash } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { attachMentions } from "./mentions.ts";
import { runShell } from "./shell.ts";
import type { Suggester } from "./suggestions.bundle.ts";

export class SessionChat implements Chat {
  readonly closed: Promise<void>;
  started: Promise<void> = Promise.resolve();
  /** What the set-up has saved, which the running settings do not show. */
  settings: SettingValues | undefined;
  readonly #scope: Scope;
  readonly #options: ChatOptions;
  readonly #listeners = new Set<(session: Session) => void>();
  #session: Session | undefined;
  #suggester: Promise<Suggester> | undefined;
  #commands = new AbortController();
  /** Prompts are sent in the order typed, however long their files take. */
  #sending: Promise<void> = Promise.resolve();
  #finish = (): void => {};

  constructor(scope: Scope, options: ChatOptions) {
    this.#scope = scope;
    this.#options = options;
    this.closed = new Promise((resolve) => (this.#finish = resolve));
  }

  get session(): Session {
    if (this.#session) return this.#session;
    throw new TenonError("No session is open yet.", { code: "session_closed" });
  }

  async submit(input: Input, { followUp = false } = {}): Promise<void> {
    const { signal } = this.#commands;
    const blocks = typeof input === "string" ? textBlocks(input) : input;
    try {
      const line = textOf(blocks);
      if (/^!!?\s*[^\s!]/.test(line)) {
        await this.shell(line.replace(/^!!?/, "").trim(), { isPrivate: line.startsWith("!!") });
        return;
      }
      if (line.startsWith("/") && (await this.#runCommand(blocks, followUp, true))) return;
      const sent = this.#sending.then(() => this.#sendWithMentions(blocks, followUp, signal));
      this.#sending = sent.catch(() => this.#options.ui.setDraft(line));
      await sent;
    } catch (error) {
      if (!signal.aborted) this.#report(explain(error));
    }
  }

  async send(input: Input, { followUp = false } = {}): Promise<Disposition> {
    const blocks = typeof input === "string" ? textBlocks(input) : input;
    const outcome = textOf(blocks).startsWith("/") ? await this.#runCommand(blocks, followUp, false) : undefined;
    return outcome ?? this.#send(blocks, followUp);
  }

  async suggest(typed: string): Promise<Suggestions | undefined> {
    this.#suggester ??= import("./suggestions.bundle.ts").then(({ Suggester }) => new Suggester(this.session.scope));
    return (await this.#suggester).suggest(typed);
  }

  shell(command: string, { isPrivate = false, signal }: Parameters<Chat["shell"]>[1] = {}): ReturnType<Chat["shell"]> {
    const stop = signal ? AbortSignal.any([signal, this.#commands.signal]) : this.#commands.signal;
    return runShell(command, isPrivate, this.session, stop);
  }

  /** Sends the command line's prompts, each when the one before has been answered. */
  async submitArguments(): Promise<void> {
    const { signal } = this.#commands;
    const { files, texts } = promptWords(this.#scope);
    // The frontend subscribes first.
    await setImmediate();
    try {
      const attached: InputBlock[] = [];
      for (const path of files) attached.push(...(await attachFile(path, this.session.scope, signal)));
      if (attached.length > 0) this.#send([...attached, ...textBlocks(texts.shift() ?? "")], false);
      for (const text of texts) {
        await this.session.settled();
        if (!signal.aborted) await this.submit(text);
      }
    } catch (error) {
      this.#report(explain(error));
    }
  }

  async interrupt(): Promise<string[]> {
    const { steering, followUp } = this.session.dequeue();
    this.#commands.abort();
    this.#commands = new AbortController();
    await this.session.abort();
    return [...steering, ...followUp].map(withoutAttachments);
  }

  async open(options: Parameters<Chat["open"]>[0]): Promise<void> {
    const previous = this.#session;
    const isLeaving = previous?.closing.aborted === false;
    const refusal = isLeaving && (await previous.scope.guard(ChatLeaving, options.target ?? { kind: "new" }));
    if (refusal) throw new TenonError(refusal.reason, { code: "switch_refused", remedy: refusal.remedy });
    const settings = [this.settings, this.#options.session?.settings, options.settings];
    const session = await this.#scope.use(Agent).open({
      ...options,
      settings: settings.some(Boolean) ? Object.assign({}, ...settings) : undefined,
      setUp: (scope) => {
        if (!this.#options.unattended) scope.provide(Ui, this.#options.ui);
        scope.provide(Chat, this);
        return this.#options.setUp?.(scope);
      },
    });
    await previous?.close();
    this.#session = session;
    this.#suggester = undefined;
    session.subscribe((event) => {
      if (event.type === "agent_settled" && event.errorMessage) this.#report(event.errorMessage);
    });
    for (const listener of this.#listeners) listener(session);
    if (!this.#options.unattended) await session.scope.notify(ChatOpened, session);
  }

  async reload(): Promise<void> {
    const { reloadChat } = await import("./reload.ts");
    await reloadChat(this, this.#scope);
  }

  onSession(listener: (session: Session) => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#commands.abort();
    await this.#session?.close().finally(this.#finish);
  }

  /** Resolves to nothing if the input is no command. */
  async #runCommand(
    blocks: readonly InputBlock[],
    followUp: boolean,
    mentions: boolean,
  ): Promise<Disposition | undefined> {
    const { scope } = this.session;
    const { signal } = this.#commands;
    const result = await scope.use(Slash).run(textOf(blocks), { scope, signal });
    if (result?.view) this.#options.ui.show(result.view);
    if (result?.prompt !== undefined) {
      const prompt = typeof result.prompt === "string" ? textBlocks(result.prompt) : result.prompt;
      // Only what the user typed can mention files. A command's own text may come from anywhere.
      const attached = mentions ? await attachMentions(textOf(blocks), this.session.scope, signal) : [];
      return this.#send([...attached, ...prompt, ...blocks.filter(({ type }) => type === "image")], followUp);
    }
    return result && "handled";
  }

  async #sendWithMentions(blocks: readonly InputBlock[], followUp: boolean, signal: AbortSignal): Promise<void> {
    const attached = await attachMentions(textOf(blocks), this.session.scope, signal);
    signal.throwIfAborted();
    if (blocks.length > 0) this.#send([...attached, ...blocks], followUp);
  }

  #send(prompt: Input, followUp: boolean): Disposition {
    const { session } = this;
    if (session.busy) {
      session[followUp ? "followUp" : "steer"](prompt);
      return "queued";
    }
    session.prompt(prompt).catch((error: unknown) => this.#report(explain(error)));
    return "started";
  }

  #report(text: string): void {
    this.#options.ui.show({ type: "text", tone: "error", text });
  }
}
