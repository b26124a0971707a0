import { defineSetting, Settings, type Scope } from "tenon/plugin-api";
import type { Input, Notice } from "tenon/plugin-api/agent";
import type { SessionEvent } from "tenon/plugin-api/events";
import { textOf } from "tenon/plugin-api/kit/text";
import type { InputBlock } from "tenon/plugin-api/messages";

export type Queue = "prompt" | "steering" | "followUp";

const MODES = {
  steering: defineSetting<"all" | "one-at-a-time">("steeringMode"),
  followUp: defineSetting<"all" | "one-at-a-time">("followUpMode"),
};

/** What waits for a valid place in the conversation. */
export class Inbox {
  readonly #queues: Record<Queue, (readonly InputBlock[])[]> = { prompt: [], steering: [], followUp: [] };
  readonly #notices: Notice[] = [];
  readonly #scope: Scope;
  readonly #emit: (event: SessionEvent) => void;
  #wake = false;

  constructor(scope: Scope, emit: (event: SessionEvent) => void) {
    this.#scope = scope;
    this.#emit = emit;
  }

  /** Whether the model must be asked again even though it has stopped. */
  get hasWork(): boolean {
    return this.#wake || Object.values(this.#queues).some((queue) => queue.length > 0);
  }

  addInput(queue: Queue, input: Input): void {
    this.#queues[queue].push(typeof input === "string" ? [{ type: "text", text: input }] : input);
    if (queue !== "prompt") this.#announce();
  }

  addNotice(notice: Notice, wake: boolean): void {
    this.#notices.push(notice);
    this.#wake ||= wake;
  }

  takeNotices(): Notice[] {
    this.#wake = false;
    return this.#notices.splice(0);
  }

  /** Follow-ups are due only when the model has stopped and nothing else is waiting. */
  takeInputs(modelStopped: boolean): (readonly InputBlock[])[] {
    const { prompt, steering } = this.#queues;
    if (prompt.length > 0) return prompt.splice(0);
    const name = steering.length === 0 && modelStopped ? "followUp" : "steering";
    const queue = this.#queues[name];
    const taken = queue.splice(0, this.#scope.use(Settings).get(MODES[name]) === "all" ? queue.length : 1);
    if (taken.length > 0) this.#announce();
    return taken;
  }

  /** Drops what the user queued. Notices stay for the next run. */
  clear(): void {
    this.#wake = false;
    this.#queues.prompt.length = 0;
    this.dequeue();
  }

  dequeue(): { steering: string[]; followUp: string[] } {
    const steering = this.#queues.steering.splice(0).map(textOf);
    const followUp = this.#queues.followUp.splice(0).map(textOf);
    if (steering.length + followUp.length > 0) this.#announce();
    return { steering, followUp };
  }

  #announce(): void {
    const { steering, followUp } = this.#queues;
    this.#emit({ type: "queue_update", steering: steering.map(textOf), followUp: followUp.map(textOf) });
  }
}
