import { Host, messageOf, TenonError, type Awaitable, type Scope, type Undo } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chats, type Chat } from "tenon/plugin-api/chat";
import { ChatIdle, KeptChoices, type LiveChat, type LiveEvent, type LiveOptions } from "tenon/plugin-api/live";
import { Choices } from "./choices.ts";
import { HeldUi } from "./ui.ts";

export class HeldChat implements LiveChat {
  readonly door: string;
  chat!: Chat;
  /** When it was last opened, watched or at work. */
  usedAt = Date.now();
  isRetired = false;
  givesWay = false;
  readonly #host: Host;
  readonly #choices = new Choices();
  /** Each with whether it keeps the chat open. */
  readonly #listeners = new Map<(event: LiveEvent) => void, boolean>();
  readonly #ui = new HeldUi((event) => this.#emit(event));

  private constructor(door: string, host: Host) {
    this.door = door;
    this.#host = host;
  }

  static async open(
    scope: Scope,
    { door, givesWay = false, unattended, setUp, ...session }: LiveOptions,
  ): Promise<HeldChat> {
    const held = new HeldChat(door, scope.use(Host));
    held.givesWay = givesWay;
    const chats = await scope.load(Chats);
    function setUpSession(inner: Scope): Awaitable<void> {
      inner.provide(KeptChoices, {
        get: (name) => held.#choices.get(name, inner.use(Session)),
        set: (name, value) => held.#choices.set(name, value, inner.use(Session)),
      });
      return setUp?.(inner);
    }
    held.chat = await chats.start(scope, { ui: held.#ui, unattended, setUp: setUpSession, session });
    held.#follow(held.chat.session);
    held.chat.onSession((next) => held.#follow(next));
    void held.chat.closed.then(() => held.#emit({ type: "chat_closed" }));
    return held;
  }

  get dialogs(): LiveChat["dialogs"] {
    return this.#ui.dialogs;
  }

  get placed(): LiveChat["placed"] {
    return this.#ui.placed;
  }

  /** Whether nothing shows that it is needed. A watcher does not keep a retired chat. */
  get isQuiet(): boolean {
    const isWatched = !this.isRetired && [...this.#listeners.values()].includes(true);
    return !this.#hasWork && !isWatched;
  }

  get #hasWork(): boolean {
    const { busy, jobs } = this.chat.session;
    return busy || jobs.length + this.dialogs.length > 0;
  }

  answer(dialogId: string, value: string | undefined, action?: string): boolean {
    return this.#ui.answer(dialogId, value, action);
  }

  watch(listener: (event: LiveEvent) => void, { keepsOpen = true } = {}): Undo {
    this.#listeners.set(listener, keepsOpen);
    return () => {
      this.usedAt = Date.now();
      this.#listeners.delete(listener);
    };
  }

  async closeUnlessNeeded(): Promise<void> {
    const { usedAt } = this;
    if (await this.chat.session.scope.guard(ChatIdle, undefined)) this.usedAt = Date.now();
    else if (this.isQuiet && usedAt === this.usedAt) await this.chat.close();
  }

  /** Closes it for another door. */
  async giveUp(): Promise<void> {
    const { session } = this.chat;
    if (this.givesWay) await session.settled();
    else if ((await session.scope.guard(ChatIdle, undefined)) || this.#hasWork) {
      throw new TenonError(`Session ${session.log.id} is at work for "${this.door}".`, {
        code: "session_in_use",
        remedy: "Wait, or use another session.",
      });
    }
    await this.chat.close();
  }

  #follow(session: Session): void {
    this.#choices.record(session);
    session.subscribe((event) => {
      if (event.type === "agent_start") this.#choices.record(session);
      if (event.type === "agent_settled") this.usedAt = Date.now();
      this.#emit(event);
    });
    session.closing.addEventListener("abort", () => this.#ui.clear());
    this.#emit({ type: "session_opened", id: session.log.id });
  }

  #emit(event: LiveEvent): void {
    for (const listener of this.#listeners.keys()) {
      try {
        listener(event);
      } catch (error) {
        this.#host.warn(`A watcher failed on ${event.type}: ${messageOf(error)}`, error);
      }
    }
  }
}
