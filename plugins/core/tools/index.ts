import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Redaction } from "tenon/plugin-api/redaction";
import { Executor, Tools, type ExecuteOptions } from "tenon/plugin-api/tools";
import { createOffers, wantedIn } from "./declarations.ts";
import { recoverCall } from "./journal.ts";
import { LoadedTools } from "./loaded.ts";
import type { Offered } from "./prepare.ts";
import { CallQueue } from "./queue.ts";

export default definePlugin(async (ctx) => {
  // Results are redacted where nothing can be awaited.
  if (ctx.has(Redaction)) await ctx.load(Redaction);
  const loaded = new LoadedTools();
  const queues = new WeakMap<ExecuteOptions, CallQueue>();
  const offerIn = createOffers((scope) => loaded.of(scope));

  async function offeredTo({ scope, byUser, parentCallId }: ExecuteOptions): Promise<Offered> {
    if (byUser) return [...scope.list(Tools).values()];
    const { declarations, callable } = await offerIn(scope);
    return parentCallId === undefined ? declarations : callable;
  }

  ctx.provide(Executor, {
    declarations: async (scope) => (await offerIn(scope)).declarations,
    reachable: async (scope) => (await offerIn(scope)).reachable,
    load: (scope, names, change = "on") => loaded.change(scope, names, change),
    wanted: (scope) => wantedIn(scope, loaded.of(scope)),
    execute(calls, options) {
      const queue = queues.get(options) ?? new CallQueue(options);
      queues.set(options, queue);
      return queue.add(calls, () => offeredTo(options));
    },
    recover: (calls, scope) => calls.map((call) => recoverCall(scope.use(Session), call)),
  });
});
