import { setImmediate as breathe } from "node:timers/promises";
import type { ModelMessage } from "../messages.ts";

export interface BodyParts {
  /** The JSON up to and including the `[` that opens the list of messages, and any items before them. */
  readonly head: string;
  /** The JSON from the `]` that closes the list. */
  readonly tail: string;
  /** Anything else that `encode` depends on. When it changes, every message is encoded again. */
  readonly variant: string;
  readonly messages: readonly ModelMessage[];
  /** Turns new messages, from the index `start`, into items of the list. They never start inside a run of results. */
  readonly encode: (messages: readonly ModelMessage[], start: number) => readonly unknown[];
}

const [SLICE_MESSAGES, WORK_MS] = [100, 5];

/** A slice ends where a request could have: before a reply that follows another role. */
function sliceEnd(messages: readonly ModelMessage[], start: number): number {
  const isReply = (index: number): boolean => messages[index]?.role === "assistant";
  let end = start + SLICE_MESSAGES;
  while (end < messages.length && !(isReply(end) && !isReply(end - 1))) end++;
  return end;
}

/** One conversation's request body. Each message is encoded once, so a turn costs what is new in it. */
export class RequestBody {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #head = "";
  #variant = "";
  #encoded: ModelMessage[] = [];
  #hasItems = false;
  #turn = 0;

  /** The bytes are valid until the next call. A long history is encoded in slices, so that keys are still answered. */
  async build({ head, tail, variant, messages: live, encode }: BodyParts): Promise<Buffer> {
    const [messages, turn] = [[...live], ++this.#turn];
    const isExtension = this.#encoded.every((message, index) => message === messages[index]);
    if (!isExtension || head !== this.#head || variant !== this.#variant) this.#restart(head, variant);

    for (let pauseAt = Date.now() + WORK_MS; ;) {
      const start = this.#encoded.length;
      const added = messages.slice(start, sliceEnd(messages, start));
      this.#append(encode(added, start));
      for (const message of added) this.#encoded.push(message);
      if (this.#encoded.length === messages.length) break;
      if (Date.now() < pauseAt) continue;
      await breathe();
      if (turn !== this.#turn) throw new Error("A later request of this thread took its place.");
      pauseAt = Date.now() + WORK_MS;
    }
    const end = this.#write(tail);
    return this.#buffer.subarray(0, end);
  }

  #append(items: readonly unknown[]): void {
    if (items.length === 0) return;
    if (this.#hasItems) this.#length = this.#write(",");
    this.#length = this.#write(JSON.stringify(items).slice(1, -1));
    this.#hasItems = true;
  }

  #restart(head: string, variant: string): void {
    this.#head = head;
    this.#variant = variant;
    this.#encoded = [];
    this.#length = 0;
    this.#length = this.#write(head);
    this.#hasItems = !head.endsWith("[");
  }

  /** Writes after the kept bytes, and returns where the text ends. */
  #write(text: string): number {
    const needed = this.#length + Buffer.byteLength(text);
    if (needed > this.#buffer.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(needed * 1.5) + 64 * 1024);
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    return this.#length + this.#buffer.write(text, this.#length);
  }
}

/** Returns a function that finds the body kept for a thread. Without a thread, nothing is kept. */
export function bodiesByThread(): (thread: object | undefined) => RequestBody {
  const bodies = new WeakMap<object, RequestBody>();
  return (thread) => {
    const body = (thread && bodies.get(thread)) ?? new RequestBody();
    if (thread) bodies.set(thread, body);
    return body;
  };
}
