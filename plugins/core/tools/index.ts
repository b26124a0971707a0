import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { ToolCall } from "tenon/plugin-api/messages";
import { Redaction } from "tenon/plugin-api/redaction";
import { Executor, Tools, type CallResult, type ExecuteOptions } from "tenon/plugin-api/tools";
import { createOffers } from "./declarations.ts";
import { Execution } from "./execution.ts";
import { recoverCall } from "./journal.ts";
import { LoadedTools } from "./loaded.ts";
import type { Offered } from "./prepare.ts";

export default definePlugin(async (ctx) => {
  // Results are redacted where nothing can be awaited.
  if (ctx.has(Redaction)) await ctx.load(Redaction);
  const loaded = new LoadedTools();
  const offerIn = createOffers((scope) => loaded.of(scope));

  async function offeredTo({ scope, byUser, parentCallId }: ExecuteOptions): Promise<Offered> {
    if (byUser) return [...scope.list(Tools).values()];
    const { declarations, reachable } = await offerIn(scope);
    return parentCallId === undefined ? declarations : reachable.filter(({ exposure }) => exposure !== "model-only");
  }

  ctx.provide(Executor, {
    declarations: async (scope) => (await offerIn(scope)).declarations,
    reachable: async (scope) => (await offerIn(scope)).reachable,
    load: (scope, names, change = "on") => loaded.change(scope, names, change),
    execute: async (calls, options) => executeAll(calls, await offeredTo(options), options),
    recover: (calls, scope) => calls.map((call) => recoverCall(scope.use(Session), call)),
  });
});

/** Vets the calls one by one, so that questions come in order, and starts each as soon as it is vetted. */
async function executeAll(
  calls: readonly ToolCall[],
  offered: Offered,
  options: ExecuteOptions,
): Promise<CallResult[]> {
  const running = new Map<Execution, Promise<unknown>>();
  const results: Promise<CallResult>[] = [];
  try {
    for (const call of calls) {
      const execution = new Execution(call, options);
      const result = execution.complete(await execution.vet(offered, running));
      const leave = (): void => void running.delete(execution);
      running.set(execution, result.then(leave, leave));
      results.push(result);
    }
  } finally {
    await Promise.all(running.values());
  }
  return Promise.all(results);
}
