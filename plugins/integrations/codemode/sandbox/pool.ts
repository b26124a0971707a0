import type { Scope } from "tenon/plugin-api";
import { Worker } from "./worker.ts";

const MAX_IDLE = 2;
const IDLE_MS = 10 * 60_000;

/** Keeps workers warm between scripts. They end with `owner`. */
export class Pool {
  readonly #owner: Scope;
  readonly #idle = new Map<Worker, NodeJS.Timeout>();

  constructor(owner: Scope) {
    this.#owner = owner;
  }

  async take(): Promise<Worker> {
    for (const [worker, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(worker);
      if (worker.isAlive) return worker;
    }
    return Worker.start(this.#owner, (worker) => this.#keep(worker));
  }

  #keep(worker: Worker): void {
    if (this.#idle.size >= MAX_IDLE) return worker.kill();
    this.#idle.set(worker, setTimeout(() => worker.kill(), IDLE_MS).unref());
  }
}
