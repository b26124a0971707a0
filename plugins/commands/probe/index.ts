import { definePlugin, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { Models } from "tenon/plugin-api/models";
import { formatReport, summarise } from "./report.ts";
import { TASKS } from "./tasks.ts";
import { runTrial, type Trial } from "./trial.ts";

const DEFAULT_SECONDS = 300;
const MAX_SECONDS = 86_400;

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "models probe", { run: probe });
});

async function probe(scope: Scope): Promise<number> {
  const terminal = scope.use(Terminal);
  const timeoutMs = secondsFrom(scope.use(Args)) * 1000;
  const model = await (await scope.load(Models)).select(scope);
  const trials: Trial[] = [];
  for (const task of TASKS) {
    if (terminal.kindOf("stderr") === "terminal")
      terminal.stderr.write(`${trials.length + 1}/${TASKS.length} ${task.name}\n`);
    const trial = await runTrial(task, scope, timeoutMs);
    if (terminal.signal.aborted) return 130;
    if (trial.unreachable) throw trial.unreachable;
    trials.push(trial);
  }
  const report = summarise(model, trials);
  printReport(scope, report, formatReport(report));
  return 0;
}

function secondsFrom(args: Args): number {
  const seconds = Number(args.string("task-timeout") ?? DEFAULT_SECONDS);
  if (seconds > 0 && seconds <= MAX_SECONDS) return seconds;
  throw new UsageError(`--task-timeout cannot be ${seconds}.`, {
    code: "bad_flag",
    remedy: `Give a number of seconds above 0, up to ${MAX_SECONDS}.`,
  });
}
