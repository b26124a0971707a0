import type { Scope } from "tenon/plugin-api";
import { askToConnect, routeTo, type Route } from "tenon/plugin-api/kit/routes";
import type { ConnectionJudge } from "tenon/plugin-api/sandbox";
import type { NetEffect } from "tenon/plugin-api/tools";

export class Refused extends Error {}

/** A command may reach a private registry by its allowed name, and `net` opens the whole network to it. */
function commandJudge(scope: Scope): ConnectionJudge {
  return async ({ host, reach, via }, signal) => {
    if (via !== undefined && reach === "private") return undefined;
    const refusal = await askToConnect(
      { name: "a sandboxed command", effects: [{ kind: "net", host }], signal },
      scope,
    );
    return refusal && `The sandbox did not connect to ${host}: ${refusal.reason}`;
  };
}

/** Decides on one client's connections. */
export class Gate {
  readonly #scope: Scope;
  readonly #judge: ConnectionJudge;
  readonly #refusals = new Map<string, string>();

  constructor(scope: Scope, judge = commandJudge(scope)) {
    this.#scope = scope;
    this.#judge = judge;
  }

  takeRefusals(): string[] {
    const taken = [...this.#refusals.values()];
    this.#refusals.clear();
    return taken;
  }

  /** Rejects with `Refused` if the host, or an address that it leads to, is not allowed. */
  routeTo(url: URL, signal: AbortSignal): Promise<Route> {
    return routeTo(url, this.#scope, (effect) => this.#permit(effect, signal));
  }

  async #permit(effect: NetEffect, signal: AbortSignal): Promise<void> {
    const sentence = await this.#judge(effect, signal);
    if (sentence === undefined) return;
    this.#refusals.set(effect.host, sentence);
    throw new Refused(sentence);
  }
}
