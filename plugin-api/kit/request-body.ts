import type { ModelMessage } from "../messages.ts";

export interface BodyParts {
  /** The JSON up to and including the `[` that opens the list of messages, and any items before them. */
  readonly head: string;
  /** The JSON from the `]` that closes the list. */
  readonly tail: string;
  /** Anything else that `encode` depends on. When it changes, every message is encoded again. */
  readonly variant: string;
  readonly messages: readonly ModelMessage[];
  /** Turns the messages that are new into items of the list. They never start inside a run of tool results. */
  readonly encode: (messages: readonly ModelMessage[]) => readonly unknown[];
}

/** One conversation's request body. Each message is encoded once, so a turn costs what is new in it. */
export class RequestBody {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #head = "";
  #variant = "";
  #encoded: ModelMessage[] = [];
  #hasItems = false;

  /** The bytes are valid until the next call. */
  build({ head, tail, variant, messages, encode }: BodyParts): Buffer {
    const isExtension = this.#encoded.every((message, index) => message === messages[index]);
    if (!isExtension || head !== this.#head || variant !== this.#variant) this.#restart(head, variant);

    const added = messages.slice(this.#encoded.length);
    const items = encode(added);
    if (items.length > 0) {
      if (this.#hasItems) this.#length = this.#write(",");
      this.#length = this.#write(JSON.stringify(items).slice(1, -1));
      this.#hasItems = true;
    }
    for (const message of added) this.#encoded.push(message);
    const end = this.#write(tail);
    return this.#buffer.subarray(0, end);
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
