import { once } from "node:events";
import type { Scope } from "tenon/plugin-api";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { Server, type Listening } from "tenon/plugin-api/serve";
import { isForDevices, PAIR_ROUTE } from "./pairing.ts";
import { changeState, readState, type Door } from "./state.ts";

/** The daemon's port for devices. */
export class Listener {
  /** Set while the daemon runs. */
  #scope: Scope | undefined;
  #open: { readonly door: Door; readonly listening: Listening } | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  async run(scope: Scope, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    this.#scope = scope;
    const stopped = once(signal, "abort").then(() => {
      this.#scope = undefined;
      return this.#inTurn(() => this.#close());
    });
    await this.sync();
    await stopped;
  }

  /** Makes it so as the state says. Resolves to the address that is listened on, if any. */
  sync(): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const scope = this.#scope;
      if (!scope) throw new HttpError(409, "Only the daemon listens for devices.", { code: "not_the_daemon" });
      const { door } = readState(scope);
      if (JSON.stringify(door) !== JSON.stringify(this.#open?.door)) await this.#close();
      if (door && !this.#open) await this.#listen(door, scope);
      return this.#open?.listening.url;
    });
  }

  async #listen(asked: Door, scope: Scope): Promise<void> {
    const listening = await (
      await scope.load(Server)
    ).listen(scope, {
      ...asked,
      names: asked.tunnel ? [new URL(asked.tunnel).hostname] : [],
      offers: (route) => route === PAIR_ROUTE || isForDevices(route),
    });
    // A device keeps its token for one origin, so the port must stay the same.
    const door = { ...asked, port: asked.port || Number(new URL(listening.url).port) };
    this.#open = { door, listening };
    if (asked.port === 0)
      await changeState(scope, (state) => ({ door: state.door && { ...state.door, port: door.port } }));
  }

  async #close(): Promise<void> {
    await this.#open?.listening.close();
    this.#open = undefined;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }
}
