import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "tenon/plugin-api";
import type { Outlet } from "tenon/plugin-api/channels";
import { Lanes } from "./lanes.ts";
import { split } from "./split.ts";

const RETRY_DELAYS_MS = [500, 2000, 8000, 30_000];

/** Sends a channel's replies in order, across lost connections. */
export class Outbox {
  /** Unset while the channel is not connected. */
  outlet: Outlet | undefined;
  readonly #lanes = new Lanes();
  readonly #signal: AbortSignal;
  readonly #log: (text: string) => void;

  constructor(signal: AbortSignal, log: (text: string) => void) {
    this.#signal = signal;
    this.#log = log;
  }

  /** Never rejects. One conversation's trouble holds up no other. `mayRead` is asked before each try. */
  async send(conversation: string, text: string, mayRead: () => boolean): Promise<void> {
    try {
      await this.#lanes.run(conversation, async () => {
        for (const piece of split(text, await this.#connected())) await this.#sendPiece(conversation, piece, mayRead);
      });
    } catch (error) {
      if (!this.#signal.aborted) this.#log(`A message to ${conversation} was not sent: ${messageOf(error)}`);
    }
  }

  /** Resolves when all that was given for a conversation has been sent. */
  flushed(conversation: string): Promise<void> {
    return this.#lanes.run(conversation, async () => {});
  }

  idle(): Promise<void> {
    return this.#lanes.idle();
  }

  typing(conversation: string): void {
    this.outlet?.typing?.(conversation).catch(() => {});
  }

  async #connected(): Promise<Outlet> {
    while (!this.outlet) await sleep(200, undefined, { signal: this.#signal });
    return this.outlet;
  }

  async #sendPiece(conversation: string, piece: string, mayRead: () => boolean): Promise<unknown> {
    const attempt = async (): Promise<unknown> => {
      const outlet = await this.#connected();
      if (mayRead()) return outlet.send(conversation, piece);
      return this.#log(`A message to ${conversation} was dropped, since its reader is no longer paired.`);
    };
    for (const delay of RETRY_DELAYS_MS) {
      try {
        return await attempt();
      } catch {
        await sleep(delay, undefined, { signal: this.#signal });
      }
    }
    return attempt();
  }
}
