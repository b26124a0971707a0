import { explain, type Undo } from "tenon/plugin-api";
import type { ChannelMessage } from "tenon/plugin-api/channels";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { viewText } from "tenon/plugin-api/kit/view-text";
import { ChatIdle, type LiveChat, type LiveEvent } from "tenon/plugin-api/live";
import type { AssistantMessage, Message } from "tenon/plugin-api/messages";
import type { Desk } from "./desk.ts";
import { Questions } from "./questions.ts";

const HELP = `Write to the agent, or send:
/stop - stop the work, and drop the messages that wait
/new - start a new session
/status - the model, its context and the cost
/compact - summarise the session so far`;

/** Not a path, such as /etc/hosts. */
const COMMAND = /^\/([a-z][\w:-]*)(?=\s|$)/i;
const TYPING_MS = 5000;
const RECHECK_MS = 500;

/** A reply that broke off is followed by another try, or by the failure. */
const isWholeReply = (message: Message): message is AssistantMessage =>
  message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";

/** One chat between people and a session. Its messages take turns, so each question has one sender to go to. */
export class Conversation {
  readonly #desk: Desk;
  readonly #id: string;
  readonly #say = (text: string): void => this.#desk.say(this.#id, text, this.#reader);
  readonly #questions = new Questions(this.#say);
  #stop = new AbortController();
  /** Whose message is being answered, or was last. */
  #speaker = "";
  /** The only one who reads the replies, unless this is a group. */
  #reader: string | undefined;
  #hasTurn = false;
  #isDeserted = false;
  #watched: { readonly live: LiveChat; readonly undo: Undo } | undefined;
  /** Of the session that a revoked sender left. */
  #closing: Promise<void> | undefined;

  constructor(desk: Desk, id: string) {
    this.#desk = desk;
    this.#id = id;
  }

  /** `message` is new, and from a sender who is trusted. */
  hear(message: ChannelMessage): void {
    this.#reader = message.group ? undefined : message.sender;
    const text = message.text.trim();
    if (text === "") return this.#say("Only text can be read here.");
    if (this.#questions.take(text, message.sender)) return;
    const command = COMMAND.exec(text)?.[1]?.toLowerCase();
    if (command === "stop") {
      this.stop();
      return this.#say("Stopped.");
    }
    if (command && !["new", "status", "compact"].includes(command))
      return this.#say(["help", "start"].includes(command) ? HELP : `/${command} does not work in a chat. ${HELP}`);
    if (this.#desk.isFull) return this.#say("Too many messages wait, so that one was dropped. Send it again later.");
    this.#desk.store.queued(this.#desk.name, message);
    const stop = AbortSignal.any([this.#stop.signal, this.#desk.signal]);
    void this.#desk.turns.run(this.#id, () => this.#takeTurn(message, command, stop));
  }

  stop(): void {
    this.#stop.abort();
    this.#stop = new AbortController();
    void this.#watched?.live.chat.interrupt();
  }

  /** Nobody is left to answer questions. */
  desert(): void {
    this.#isDeserted = true;
    this.#questions.refuseAll();
  }

  release(): void {
    this.#questions.refuseAll();
    this.#watched?.undo();
    this.#watched = undefined;
  }

  async #takeTurn(message: ChannelMessage, command: string | undefined, stop: AbortSignal): Promise<void> {
    const { name, store, outbox, signal } = this.#desk;
    const typing = setInterval(() => outbox.typing(this.#id), TYPING_MS);
    this.#hasTurn = true;
    try {
      if (!stop.aborted && this.#desk.trusts(message.sender)) await this.#answer(message, command, stop);
    } catch (error) {
      if (!stop.aborted && this.#desk.trusts(message.sender)) this.#say(explain(error));
    }
    clearInterval(typing);
    this.#hasTurn = false;
    await this.#releaseIfQuiet();
    await outbox.flushed(this.#id);
    // What a stop of the gateway cut short is for the next one to pick up.
    if (!signal.aborted) store.finished(name, message);
  }

  async #answer(message: ChannelMessage, command: string | undefined, stop: AbortSignal): Promise<unknown> {
    const desk = this.#desk;
    desk.store.started(desk.name, message);
    this.#speaker = message.sender;
    if (command === "new") {
      desk.startAfresh(this.#id);
      return this.#say("This is a new session.");
    }
    desk.outbox.typing(this.#id);
    await this.#closing;
    const live = await desk.open(this.#id);
    this.#watch(live);
    if (command) return live.chat.send(`/${command}`);
    const name = oneLine(message.senderName ?? message.sender, 60);
    return desk.prompt(live, message.group ? `${name}, in a group: ${message.text.trim()}` : message.text, stop);
  }

  #watch(live: LiveChat): void {
    if (this.#watched?.live === live) return;
    this.release();
    const unwatch = live.watch((event) => this.#relay(event, live));
    // Another process revokes, and a long command or a waiting question makes no event.
    const timer = setInterval(() => this.#endIfRevoked(live), RECHECK_MS);
    function undo(): void {
      clearInterval(timer);
      unwatch();
    }
    this.#watched = { live, undo };
  }

  /** Closing the session also ends what the sender left running in the background. */
  #endIfRevoked({ chat }: LiveChat): boolean {
    if (this.#desk.trusts(this.#speaker)) return false;
    const sender = this.#speaker;
    this.#closing = Promise.all([chat.interrupt(), chat.close()]).then(
      () => this.#desk.log(`${sender} is no longer paired, so their work was stopped.`),
      (error: unknown) => this.#desk.log(explain(error)),
    );
    this.release();
    return true;
  }

  /** A background job may still wake the model, and the user wants to hear what it says then. */
  async #releaseIfQuiet(): Promise<void> {
    const session = this.#watched?.live.chat.session;
    if (!session || session.closing.aborted || (await session.scope.guard(ChatIdle, undefined))) return;
    if (!this.#hasTurn && !session.busy && session.jobs.length === 0) this.release();
  }

  #relay(event: LiveEvent, live: LiveChat): void {
    if (event.type === "dialog_closed") this.#questions.closed(event.id);
    if (event.type === "agent_settled") setImmediate(() => void this.#releaseIfQuiet());
    if (event.type !== "message_end" && event.type !== "view_shown" && event.type !== "dialog_opened") return;
    if (this.#endIfRevoked(live)) return;
    if (event.type === "view_shown") this.#say(viewText(event.view));
    if (event.type === "message_end" && isWholeReply(event.message)) this.#say(textOf(event.message.content));
    if (event.type !== "dialog_opened") return;
    if (this.#isDeserted) live.answer(event.dialog.id, undefined);
    else this.#questions.ask(live, event.dialog, this.#speaker, this.#desk.settings.approvalSeconds);
  }
}
