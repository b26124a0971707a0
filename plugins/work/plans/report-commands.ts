// The commands that look at runs, and the one that cancels one.
import { cpSync, existsSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { Evidence } from "tenon/plugin-api/evidence";
import { projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { oneLine } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import { Tasks } from "tenon/plugin-api/tasks";
import { drive } from "./runs/runner.ts";
import { RunStore, type Result, type Run } from "./runs/store.ts";

const MAX_PAGE = 200;

async function named(scope: Scope): Promise<[Run, RunStore]> {
  const store = await RunStore.open(scope);
  return [store.get(scope.use(Args).positionals[0] ?? ""), store];
}

function resultOf({ result, id }: Run): Result {
  if (result) return result;
  throw new TenonError(`${id} has not ended.`, { code: "run_not_ended", remedy: `See \`tenon run status ${id}\`.` });
}

export function describeResult(run: Run): string {
  const { status, stopReason, detail, branch, headCommit, changedFiles, patch, seal, recoveryPlan } = resultOf(run);
  const rows = Object.entries({
    Branch: branch && `${branch} at ${headCommit?.slice(0, 12)}`,
    Changed: oneLine(changedFiles.join(", "), 400),
    Patch: patch,
    Seal: seal,
    Recover: recoveryPlan && `tenon plan run ${recoveryPlan}`,
  }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const heading = `${run.id} ${status}${stopReason ? `: ${stopReason}` : ""}`;
  return [heading, resultOf(run).report?.trim(), detail.trim(), columns(rows)].filter(Boolean).join("\n\n");
}

/** Returns the exit code. */
export function printResult(scope: Scope, run: Run): number {
  const { id: runId, specDigest, spec, continues } = run;
  printReport(
    scope,
    { runId, specDigest, baseCommit: spec.baseCommit, continues, ...resultOf(run) },
    describeResult(run),
  );
  return resultOf(run).status === "completed" ? 0 : 1;
}

export const runResult = async (scope: Scope): Promise<number> => printResult(scope, (await named(scope))[0]);

function summaryOf(run: Run, store: RunStore): Record<string, string | number | undefined> {
  const { id: runId, stage, createdAt, spec, result } = run;
  return { runId, status: store.statusOf(run), stage, stopReason: result?.stopReason, createdAt, goal: spec.goal };
}

export function runRows(store: RunStore, root: string): string[][] {
  return store
    .list(root)
    .map((run) => [
      run.id,
      store.statusOf(run),
      run.result?.stopReason ?? (run.result ? "" : run.stage),
      localTime(run.createdAt),
      oneLine(run.spec.goal, 60),
    ]);
}

export async function runList(scope: Scope): Promise<void> {
  const [store, root] = [await RunStore.open(scope), projectRoot(scope.use(Host).cwd)];
  printReport(
    scope,
    { runs: store.list(root).map((run) => summaryOf(run, store)) },
    columns(runRows(store, root)) || "This project has no runs.\n",
  );
}

export async function statusOf(scope: Scope, run: Run, store: RunStore): Promise<{ data: object; text: string }> {
  const tasks = (await scope.use(Tasks).read(run.spec.root, run.id)).list();
  const steps = tasks.map(({ id, title, kind, state, activity }) => ({
    taskId: id,
    step: kind === "closing" ? "verify and review" : title,
    state,
    activity,
  }));
  const summary = summaryOf(run, store);
  const hint = summary["status"] === "interrupted" ? `\`tenon run resume ${run.id}\` continues it.\n` : "";
  const text = `${run.id} ${summary["status"]}, at ${run.stage}\n${columns(
    steps.map((step) => Object.values(step)),
    "  ",
  )}${hint}`;
  return { data: { ...summary, specDigest: run.specDigest, spec: run.spec, steps }, text };
}

export async function runStatus(scope: Scope): Promise<void> {
  const { data, text } = await statusOf(scope, ...(await named(scope)));
  printReport(scope, data, text);
}

export async function runReplay(scope: Scope): Promise<void> {
  const [[run, store], args] = [await named(scope), scope.use(Args)];
  const [after, limit] = [Number(args.string("after") ?? 0), Number(args.string("limit") ?? MAX_PAGE)];
  const [all, types, task] = [store.events(run), args.strings("type"), args.string("task")];
  const unknown = types.find((type) => !["stage", "report", "result"].includes(type));
  const fault = [
    !(Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE) &&
      `--limit takes a whole number from 1 to ${MAX_PAGE}.`,
    !(Number.isInteger(after) && after >= 0 && after <= all.length) &&
      `--after takes a number from 0 to ${all.length}, the run's last event.`,
    unknown !== undefined && `--type takes stage, report and result, not ${unknown}.`,
  ].find(Boolean);
  if (fault) throw new UsageError(fault, { code: "bad_arguments" });
  const matching = all
    .slice(after)
    .filter(({ type, taskId }) => (types.length === 0 || types.includes(type)) && (!task || taskId === task));
  const [events, hasMore] = [matching.slice(0, limit), matching.length > limit];
  const cursor = hasMore ? events.at(-1)?.sequence : all.length;
  const lines = events.map(
    ({ sequence, at, type, text }) => `${sequence} ${localTime(at)} ${type} ${text.replaceAll("\n", "\n    ")}\n`,
  );
  printReport(scope, { events, cursor, hasMore }, lines.join("") + (hasMore ? `More with --after ${cursor}\n` : ""));
}

export async function runEvidence(scope: Scope): Promise<void> {
  const { evidence, seal } = resultOf((await named(scope))[0]);
  const found = scope.use(Evidence).verify(evidence);
  if (found.seal !== seal || found.problems.length > 0)
    throw new TenonError(`The evidence in ${evidence} is not what was sealed. ${found.problems.join(" ")}`, {
      code: "evidence_invalid",
    });
  const out = scope.use(Args).string("out");
  const directory = out === undefined ? evidence : resolveTyped(out, scope.use(Host).cwd);
  if (out !== undefined && existsSync(directory) && readdirSync(directory).length > 0)
    throw new UsageError(`${directory} is not empty.`, { code: "bad_arguments" });
  if (out !== undefined) cpSync(evidence, directory, { recursive: true });
  printReport(scope, { directory, seal }, `${directory}\n${seal}\n`);
}

/** The process that has the run notices the request and ends it. If there is none, this one does. */
export async function runCancel(scope: Scope): Promise<void> {
  const [{ id }, store] = await named(scope);
  const { signal } = scope.use(Terminal);
  if (store.get(id).result) throw new TenonError(`${id} has ended already.`, { code: "run_ended" });
  store.askToCancel(store.get(id), scope.use(Args).string("reason") ?? "Cancelled by the user.");
  while (store.statusOf(store.get(id)) === "running") await sleep(100, undefined, { signal });
  printResult(
    scope,
    store.get(id).result ? store.get(id) : await drive(store.get(id), { scope, store, signal, onEvent: () => {} }),
  );
}
