import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { BuiltInRoles } from "tenon/plugin-api/roles";
import { DaemonJobs } from "tenon/plugin-api/serve";
import { SlashCommands } from "tenon/plugin-api/slash";
import { confirm, showCard, showRuns } from "./cards.ts";
import { runDetached } from "./detached.ts";
import { PLANNER } from "./planner.ts";
import { runCancel, runEvidence, runList, runReplay, runResult, runStatus } from "./report-commands.ts";
import { RunStore } from "./runs/store.ts";
import { planNew, planRun, planValidate, runResume, runStart } from "./start-commands.ts";

const COMMANDS = {
  "plan new": planNew,
  "plan validate": planValidate,
  "plan run": planRun,
  "run start": runStart,
  "run resume": runResume,
  "run list": runList,
  "run status": runStatus,
  "run result": runResult,
  "run replay": runReplay,
  "run evidence": runEvidence,
  "run cancel": runCancel,
};

export default definePlugin((ctx) => {
  let store: Promise<RunStore> | undefined;
  ctx.contribute(BuiltInRoles, "planner", PLANNER);
  ctx.contribute(DaemonJobs, "runs", async (scope, signal) =>
    runDetached(scope, await (store ??= RunStore.open(ctx)), signal),
  );
  for (const [name, run] of Object.entries(COMMANDS)) ctx.contribute(Commands, name, { run });
  for (const [name, run] of Object.entries({ plan: showCard, confirm, runs: showRuns }))
    ctx.contribute(SlashCommands, name, {
      run: async (args, context) => run(args, context, await (store ??= RunStore.open(ctx))),
    });
});
