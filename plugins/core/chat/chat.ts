import { explain, TenonError, type Scope, type Undo } from "tenon/plugin-api";
import { Agent, type Input, type Session } from "tenon/plugin-api/agent";
import { Chat, type ChatOptions } from "tenon/plugin-api/chat";
import { textOf } from "tenon/plugin-api/kit/text";
import { Slash } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";

export class SessionChat implements Chat {
  readonly closed: Promise<void>;
  readonly #scope: Scope;
  readonly #options: ChatOptions;
  readonly #listeners = new Set<(session: Session) => void>();
  #session: Session | undefined;
  #commands = new AbortController();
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
    try {
      const { scope } = this.session;
      const line = typeof input === "string" ? input : textOf(input);
      const result = await scope.use(Slash).run(line, { scope, signal: this.#commands.signal });
      if (result?.view) this.#options.ui.show(result.view);
      const prompt = result ? result.prompt : input;
      if (prompt !== undefined) this.#send(prompt, followUp);
    } catch (error) {
      this.#report(error);
    }
  }

  async interrupt(): Promise<string[]> {
    const { steering, followUp } = this.session.dequeue();
    this.#commands.abort();
    this.#commands = new AbortController();
    await this.session.abort();
    return [...steering, ...followUp];
  }

  async open(options: Parameters<Chat["open"]>[0]): Promise<void> {
    const previous = this.#session;
    const session = await this.#scope.use(Agent).open({
      ...options,
      setUp: (scope) => {
        scope.provide(Ui, this.#options.ui);
        scope.provide(Chat, this);
        return this.#options.setUp?.(scope);
      },
    });
    await previous?.close();
    this.#session = session;
    for (const listener of this.#listeners) listener(session);
  }

  onSession(listener: (session: Session) => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#commands.abort();
    await this.#session?.close().finally(this.#finish);
  }

  #send(prompt: Input, followUp: boolean): void {
    const { session } = this;
    if (session.busy) return followUp ? session.followUp(prompt) : session.steer(prompt);
    session.prompt(prompt).then(
      ({ error }) => error && this.#report(error),
      (error: unknown) => this.#report(error),
    );
  }

  #report(error: unknown): void {
    this.#options.ui.show({ type: "text", tone: "error", text: explain(error) });
  }
}
