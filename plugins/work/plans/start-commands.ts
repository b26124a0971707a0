// The commands that start work.
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Agent, type SessionOptions } from "tenon/plugin-api/agent";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { carryFlags } from "tenon/plugin-api/kit/carried-flags";
import { startDeadline } from "tenon/plugin-api/kit/deadline";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { readUserFile } from "tenon/plugin-api/kit/user-files";
import { maskingIn } from "tenon/plugin-api/kit/verify-command";
import { Daemon } from "tenon/plugin-api/serve";
import { readPlanFile } from "./format/read.ts";
import type { Plan } from "./format/types.ts";
import { driveAndRecover, driveWorkflow, isWorkflow, load, refuseWidening, requireModels, runOf } from "./launch.ts";
import { newPlan } from "./new-plan.ts";
import { printResult } from "./report-commands.ts";
import { drive, newRun, type Driving } from "./runs/runner.ts";
import { checkStart, freeze, type LabelledCheck } from "./runs/spec.ts";
import { RunStore, type Run, type RunEvent } from "./runs/store.ts";

const MAX_RECOVERIES = 20;

const usage = (message: string, remedy?: string): UsageError =>
  new UsageError(message, { code: "bad_arguments", remedy });

const pathOf = (scope: Scope, typed: string): string => resolveTyped(typed, scope.use(Host).cwd);

function recoveriesOf(scope: Scope): number {
  const count = Number(scope.use(Args).string("recover") ?? 0);
  if (Number.isInteger(count) && count >= 0 && count <= MAX_RECOVERIES) return count;
  throw usage(`--recover takes a whole number from 0 to ${MAX_RECOVERIES}.`);
}

function printEvent(scope: Scope, event: RunEvent, run: Run): void {
  const args = scope.use(Args);
  const isShown = args.has("follow") || (event.type === "stage" && !args.has("quiet"));
  const line = args.has("json") ? JSON.stringify({ runId: run.id, ...event }) : `${run.id} ${oneLine(event.text, 300)}`;
  if (isShown) scope.use(Terminal).stderr.write(`${printable(line)}\n`);
}

/** The session is never prompted, so none is stored. It gives the threads their model, permissions and budget. */
async function inSession<T>(root: Scope, work: (driving: Driving) => Promise<T>, options?: SessionOptions): Promise<T> {
  const late = new AbortController();
  startDeadline(root.use(Args).string("timeout"), late)?.unref();
  const store = await RunStore.open(root);
  const session = await root.use(Agent).open(options);
  const { signal, stderr } = root.use(Terminal);
  let unfinished: string | undefined;
  function onEvent(event: RunEvent, run: Run): void {
    unfinished = event.type === "result" ? undefined : run.id;
    printEvent(root, event, run);
  }
  try {
    return await work({ scope: session.scope, store, signal, deadline: late.signal, onEvent });
  } finally {
    if (unfinished && !root.use(Args).has("json")) stderr.write(`\`tenon run resume ${unfinished}\` continues it.\n`);
    await session.close();
  }
}

async function runFile(path: string, driving: Driving): Promise<Run> {
  const { scope, store } = driving;
  const [file, typed, recoveries] = [load(scope, store, path), scope.use(Args).string("origin"), recoveriesOf(scope)];
  const origin = typed === undefined ? undefined : store.get(typed);
  if (origin && origin.result?.status !== "failed")
    throw usage(`--origin takes a failed run, and ${origin.id} is ${store.statusOf(origin)}.`);
  if (isWorkflow(file.content)) return driveWorkflow(file, origin, recoveries, driving);
  if (origin) throw usage("--origin is for a workflow.", `To recover, run its plan: ${origin.result?.recoveryPlan}`);
  return driveAndRecover(await runOf(scope, store, file.content), recoveries, driving);
}

export async function planRun(scope: Scope): Promise<number> {
  const path = pathOf(scope, scope.use(Args).positionals[0] ?? "");
  // A fault in what was typed is told before a model is looked for.
  recoveriesOf(scope);
  readPlanFile(path);
  return printResult(scope, await inSession(scope, (driving) => runFile(path, driving)));
}

export function planNew(scope: Scope): Promise<number | void> {
  const args = scope.use(Args);
  const [out, goal] = [args.string("out"), [...args.positionals, ...args.literals].join(" ")];
  recoveriesOf(scope);
  return inSession(scope, async (driving) => {
    const file = await newPlan(driving.scope, {
      goal,
      isPhased: args.has("phased"),
      file: out && pathOf(scope, out),
      signal: AbortSignal.any([driving.signal, driving.deadline ?? driving.signal]),
    });
    if (!args.has("run")) return printReport(scope, { file }, `${file}\n`);
    scope.use(Terminal).stderr.write(printable(`Wrote ${file}\n`));
    return printResult(scope, await runFile(file, driving));
  });
}

export async function planValidate(scope: Scope): Promise<void> {
  const { path, content } = load(
    scope,
    await RunStore.open(scope),
    pathOf(scope, scope.use(Args).positionals[0] ?? ""),
  );
  const { steps = [], phases = [] } = content as Plan;
  const parts = isWorkflow(content)
    ? `${Object.keys(content.nodes).length} nodes`
    : `${steps.length} steps, ${phases.length} phases`;
  printReport(scope, content, `${path} is valid: ${parts}.\n`);
}

function checkOf(typed: string): LabelledCheck {
  // A label is in lower case, so that `CI=1 npm test` is a command.
  const [, label = typed, command = typed] = /^([a-z][a-z\d_-]*)=(.*)$/s.exec(typed) ?? [];
  const masking = maskingIn(command);
  if (masking) throw usage(`\`${command}\` cannot be a check: ${masking}.`);
  return { label, command };
}

function goalOf(scope: Scope): string {
  const args = scope.use(Args);
  const file = args.has("goal-file") ? pathOf(scope, args.string("goal-file") ?? "") : undefined;
  const goal = (file ? readUserFile(file, { mayBePipe: true }) : args.string("goal"))?.trim();
  if (!goal || goal.length > 50_000)
    throw usage("A run needs a goal, of up to 50,000 characters.", "Pass --goal or --goal-file.");
  return goal;
}

export async function runStart(root: Scope): Promise<number> {
  const [goal, checks, recoveries] = [goalOf(root), root.use(Args).strings("verify").map(checkOf), recoveriesOf(root)];
  const carried = root.use(Args).has("detach") ? carryFlags(root) : undefined;
  const run = await inSession(root, async (driving) => {
    const spec = await freeze(driving.scope, { goal }, checks);
    await checkStart(driving.scope, spec);
    if (!carried) return driveAndRecover(newRun(spec, undefined), recoveries, driving);
    await (await root.load(Daemon)).start();
    return driving.store.save({ ...newRun(spec, undefined), detached: { carried, recoveries } });
  });
  if (!carried) return printResult(root, run);
  printReport(root, { runId: run.id, specDigest: run.specDigest, baseCommit: run.spec.baseCommit }, `${run.id}\n`);
  return 0;
}

export async function runResume(scope: Scope): Promise<number> {
  const run = (await RunStore.open(scope)).get(scope.use(Args).positionals[0] ?? "");
  if (run.result) return printResult(scope, run);
  refuseWidening(scope, run);
  async function resume(driving: Driving): Promise<Run> {
    await requireModels(driving.scope, run);
    return drive(driving.store.get(run.id), driving);
  }
  const { cwd, safety } = run.spec;
  return printResult(scope, await inSession(scope, resume, { cwd, settings: safety }));
}
