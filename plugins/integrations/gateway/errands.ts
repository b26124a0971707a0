// Prompts that nobody attends: webhooks and the heartbeat.
import { codeOf, explain, TenonError, UsageError } from "tenon/plugin-api";
import { OWNER, type Errand, type Recipient } from "tenon/plugin-api/channels";
import { isQuiet } from "tenon/plugin-api/kit/channel-links";
import { textOf } from "tenon/plugin-api/kit/text";
import type { Desk } from "./desk.ts";

export class Errands {
  readonly #desk: Desk;
  /** The channels that this gateway runs. */
  readonly #desks: ReadonlyMap<string, Desk>;
  /** A failure that repeats at every tick, such as a spent budget, is delivered once. */
  #lastFailure: string | undefined;

  constructor(desk: Desk, desks: ReadonlyMap<string, Desk>) {
    this.#desk = desk;
    this.#desks = desks;
  }

  submit(errand: Errand): Promise<string> | undefined {
    const { name, store, isFull } = this.#desk;
    if (errand.deliver) this.#reach(errand.deliver);
    if (isFull) throw new TenonError("Too many prompts wait.", { code: "gateway_busy", remedy: "Try again later." });
    return store.isNew(name, errand) ? this.#enqueue(errand) : undefined;
  }

  /** Takes up an errand that the last gateway did not finish, unless nobody is left to hear of it. */
  recover(errand: Errand, canRun: boolean): void {
    const { name, store } = this.#desk;
    if (errand.deliver && canRun) return void this.#enqueue(errand);
    store.forget(name, errand);
    this.#deliver(errand, `tenon stopped before it had finished a prompt from ${name}.`);
  }

  #enqueue(errand: Errand): Promise<string> {
    const { name, store, turns } = this.#desk;
    store.queued(name, errand);
    const reply = turns.run(errand.conversation, () => this.#run(errand));
    reply.catch(() => {});
    return reply;
  }

  async #run(errand: Errand): Promise<string> {
    const { name, store, signal } = this.#desk;
    signal.throwIfAborted();
    store.started(name, errand);
    try {
      const reply = await this.#replyTo(errand);
      this.#lastFailure = undefined;
      if (!isQuiet(reply)) this.#deliver(errand, reply);
      store.finished(name, errand);
      return reply;
    } catch (error) {
      if (signal.aborted) throw error;
      // Its sender is told of the failure, and may well try again.
      store.forget(name, errand);
      const failure = `${errand.conversation} ${codeOf(error)}`;
      if (failure !== this.#lastFailure) this.#deliver(errand, `A prompt from ${name} failed. ${explain(error)}`);
      this.#lastFailure = failure;
      throw error;
    }
  }

  async #replyTo({ conversation, text }: Errand): Promise<string> {
    const live = await this.#desk.open(conversation);
    const { status, reply, error } = await this.#desk.prompt(live, text, this.#desk.signal);
    if (status !== "done") throw error ?? new TenonError("The run was stopped.", { code: "aborted" });
    return textOf(reply?.content ?? []);
  }

  #deliver({ deliver }: Errand, text: string): void {
    try {
      if (deliver) this.#reach(deliver)(text);
    } catch (error) {
      this.#desk.log(`A reply was not delivered. ${explain(error)}`);
    }
  }

  #reach({ channel, to = "" }: Recipient): (text: string) => void {
    const desk = this.#desks.get(channel);
    const refuse = (why: string): UsageError =>
      new UsageError(`Cannot deliver to ${channel}: ${why}.`, { code: "bad_recipient" });
    if (!desk || desk.signal.aborted || desk.channel.kind === "trigger")
      throw refuse("this gateway runs no such chat channel");
    const conversation = desk.channel.kind === "service" ? desk.store.peers.find(channel, to)?.conversation : OWNER;
    if (!conversation) throw refuse(`"to" must be a paired sender who has written to the bot`);
    return (text) => desk.say(conversation, text, to);
  }
}
