import type { ToolCall } from "tenon/plugin-api/messages";
import type { CallResult, ExecuteOptions } from "tenon/plugin-api/tools";
import { Execution } from "./execution.ts";
import type { Offered } from "./prepare.ts";

/** Vets calls one by one, so that questions come in order, and starts each as soon as it is vetted. */
export class CallQueue {
  readonly #options: ExecuteOptions;
  readonly #running = new Map<Execution, Promise<unknown>>();
  #vetting: Promise<unknown> = Promise.resolve();

  constructor(options: ExecuteOptions) {
    this.#options = options;
  }

  /** Settles only when all of `calls` that started have ended. */
  async add(calls: readonly ToolCall[], offer: () => Promise<Offered>): Promise<CallResult[]> {
    const results: Promise<CallResult>[] = [];
    const started = this.#vetting.then(async () => {
      const offered = await offer();
      for (const call of calls) {
        const execution = new Execution(call, this.#options);
        const result = execution.complete(await execution.vet(offered, this.#running));
        const leave = (): void => void this.#running.delete(execution);
        this.#running.set(execution, result.then(leave, leave));
        results.push(result);
      }
    });
    this.#vetting = started.catch(() => {});
    await started.finally(() => Promise.allSettled(results));
    return Promise.all(results);
  }
}
