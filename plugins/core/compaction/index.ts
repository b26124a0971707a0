// Every run loads this file, for the check before each request. The rest loads when there is something to do.
import { definePlugin } from "tenon/plugin-api";
import { RequestFailed, RequestPending, RunStopping, Session } from "tenon/plugin-api/agent";
import { Compactor } from "tenon/plugin-api/compaction";
import { SlashCommands } from "tenon/plugin-api/slash";
import { limitsOf, optionsOf } from "./limits.ts";

export default definePlugin((ctx) => {
  /** The runs, by their signal, in which a summary has failed. They try again only on overflow. */
  const gaveUp = new WeakSet<AbortSignal>();

  ctx.provide(Compactor, {
    compact: async (session, options) => (await import("./on-request.ts")).compactNow(session, options),
    leaveBranch: async (session, entryId, options) =>
      (await import("./on-request.ts")).leaveBranch(session, entryId, options),
  });

  ctx.on(RequestPending, ({ signal }, scope) => {
    const session = scope.use(Session);
    if (session.contextTokens <= limitsOf(session).threshold) return undefined;
    if (!optionsOf(session).enabled || gaveUp.has(signal)) return undefined;
    return import("./automatic.ts").then(({ atThreshold }) => atThreshold(session, signal, () => gaveUp.add(signal)));
  });

  ctx.on(RequestFailed, async (failure, scope) => {
    const session = scope.use(Session);
    if (failure.retry || failure.error.kind !== "overflow" || !optionsOf(session).enabled) return undefined;
    return { ...failure, retry: await (await import("./automatic.ts")).afterOverflow(session, failure.signal) };
  });

  ctx.on(RunStopping, (stopping, scope) => {
    const session = scope.use(Session);
    const last = session.log.entries.findLast((entry) => entry.type === "message")?.message;
    if (last?.role !== "assistant" || last.stopReason !== "length" || !optionsOf(session).enabled) return undefined;
    return import("./automatic.ts").then(({ afterCutOff }) => afterCutOff(session, last, stopping));
  });

  ctx.contribute(SlashCommands, "compact", {
    async run(instructions, { scope }) {
      const result = await scope.use(Compactor).compact(scope.use(Session), { instructions });
      const sizes = `from ${result.tokensBefore} tokens to about ${result.estimatedTokensAfter}`;
      return { view: `Compacted ${sizes}. /compact-rollback undoes it.` };
    },
  });

  ctx.contribute(SlashCommands, "compact-rollback", {
    run: async (id, { scope }) => ({ view: (await import("./rollback.ts")).rollBack(scope.use(Session), id) }),
  });
});
