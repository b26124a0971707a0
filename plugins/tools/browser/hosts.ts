import type { Scope } from "tenon/plugin-api";
import { askToConnect } from "tenon/plugin-api/kit/routes";
import type { NetEffect } from "tenon/plugin-api/tools";

/** A page makes many connections to a host, so an answer holds until the next `navigate`. */
export class PageHosts {
  readonly #scope: Scope;
  readonly #answers = new Map<string, Promise<string | undefined>>();
  #open = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Whether the user may be looking at a question. */
  get isAsking(): boolean {
    return this.#open > 0;
  }

  /** The guards have passed `host`. */
  startAt(host: string): void {
    this.#answers.clear();
    this.#answers.set(host, Promise.resolve(undefined));
  }

  async judge(effect: NetEffect, signal: AbortSignal): Promise<string | undefined> {
    const answer = this.#answers.get(effect.host) ?? this.#ask(effect, signal);
    this.#answers.set(effect.host, answer);
    return answer;
  }

  async #ask(effect: NetEffect, signal: AbortSignal): Promise<string | undefined> {
    this.#open++;
    try {
      const refusal = await askToConnect({ name: "browser", effects: [effect], signal }, this.#scope);
      // A question that was withdrawn has no answer to keep.
      if (signal.aborted) this.#answers.delete(effect.host);
      return refusal && `The browser did not connect to ${effect.host}: ${refusal.reason}`;
    } finally {
      this.#open--;
    }
  }
}
