import { definePlugin, Settings, type Scope } from "tenon/plugin-api";
import { OwnRun, RequestGuard } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { CallWrappers } from "tenon/plugin-api/models";
import { Budget, DOLLAR_CAPS, type Caps } from "./caps.ts";
import type { Ledger } from "./ledger.ts";

interface Run {
  readonly id?: string;
  readonly caps: Caps;
  turns: number;
}

export default definePlugin((ctx) => {
  // The root's settings, so that no session can give itself more than the run has.
  const main: Run = { caps: ctx.use(Settings).get(Budget), turns: 0 };
  const others = new WeakMap<object, Run>();
  let opening: Promise<Ledger> | undefined;
  const ledger = (): Promise<Ledger> => (opening ??= import("./ledger.ts").then(({ Ledger }) => Ledger.open(ctx)));

  function runOf(scope: Scope): Run {
    if (!scope.has(OwnRun)) return main;
    const own = scope.use(OwnRun);
    const run = others.get(own) ?? { id: own.id, caps: scope.use(Settings).get(Budget), turns: 0 };
    others.set(own, run);
    return run;
  }

  ctx.on(RequestGuard, (_, scope) => {
    const run = runOf(scope);
    if (run.caps.maxTurns === undefined || run.turns++ < run.caps.maxTurns) return undefined;
    return {
      reason: `the run has used its ${run.caps.maxTurns} turns (--max-turns).`,
      remedy: "-c continues the session.",
    };
  });

  ctx.contribute(CallWrappers, "budget", async (request, next) => {
    const { id, caps } = runOf(request.scope);
    if (DOLLAR_CAPS.every(({ key }) => caps[key] === undefined)) return next(request);
    return (await import("./metering.ts")).meter((await ledger()).for(id), caps, request, next);
  });
  ctx.contribute(Commands, "budget status", {
    run: async (scope) => (await import("./status.ts")).showStatus(scope, await ledger()),
  });
});
