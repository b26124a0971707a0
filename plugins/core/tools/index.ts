import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import { Redaction } from "tenon/plugin-api/redaction";
import { Executor, Tools, type ExecuteOptions } from "tenon/plugin-api/tools";
import { createDeclarations } from "./declarations.ts";
import { Execution } from "./execution.ts";
import { recoverCall } from "./journal.ts";
import type { Offered } from "./prepare.ts";

export default definePlugin(async (ctx) => {
  // Results are redacted where nothing can be awaited.
  if (ctx.has(Redaction)) await ctx.load(Redaction);
  const declarations = createDeclarations();
  ctx.provide(Executor, {
    declarations,
    execute: async (calls, options) =>
      executeAll(
        calls,
        options.byUser ? [...options.scope.list(Tools).values()] : await declarations(options.scope),
        options,
      ),
    recover: (calls, scope) => calls.map((call) => recoverCall(scope.use(Session), call)),
  });
});

/** Vets the calls one by one, so that questions come in order, and starts each as soon as it is vetted. */
async function executeAll(
  calls: readonly ToolCall[],
  offered: Offered,
  options: ExecuteOptions,
): Promise<ToolResultMessage[]> {
  const running = new Map<Execution, Promise<unknown>>();
  const results: Promise<ToolResultMessage>[] = [];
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
