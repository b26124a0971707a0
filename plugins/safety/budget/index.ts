import { definePlugin, Settings } from "tenon/plugin-api";
import { RequestGuard } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { CallWrappers } from "tenon/plugin-api/models";
import { Budget, DOLLAR_CAPS } from "./caps.ts";
import type { Ledger } from "./ledger.ts";

export default definePlugin((ctx) => {
  // The root's settings, so that no session can give itself more than the run has.
  const caps = ctx.use(Settings).get(Budget);
  let opening: Promise<Ledger> | undefined;
  const ledger = (): Promise<Ledger> => (opening ??= import("./ledger.ts").then(({ Ledger }) => Ledger.open(ctx)));

  let turns = 0;
  ctx.on(RequestGuard, () => {
    if (caps.maxTurns === undefined || turns++ < caps.maxTurns) return undefined;
    return {
      reason: `the run has used its ${caps.maxTurns} turns (--max-turns).`,
      remedy: "-c continues the session.",
    };
  });

  const isCapped = DOLLAR_CAPS.some(({ key }) => caps[key] !== undefined);
  ctx.contribute(CallWrappers, "budget", async (request, next) =>
    isCapped ? (await import("./metering.ts")).meter(await ledger(), caps, request, next) : next(request),
  );
  ctx.contribute(Commands, "budget status", {
    run: async (scope) => (await import("./status.ts")).showStatus(scope, await ledger()),
  });
});
