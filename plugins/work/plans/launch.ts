// The ways in which runs begin: from a goal, a plan, a recovery plan or a workflow.
import { dirname, resolve } from "node:path";
import { Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { Models } from "tenon/plugin-api/models";
import { Workspace } from "tenon/plugin-api/workspace";
import { readPlanFile, type PlanFile } from "./format/read.ts";
import { hasReproducer, NEEDS_REPRODUCER } from "./format/rules.ts";
import type { Intent, Plan, Problem, Workflow } from "./format/types.ts";
import { recoveryProblems } from "./runs/recovery.ts";
import { drive, newRun, type Driving } from "./runs/runner.ts";
import { addedRules, checkStart, freeze, uniqueChecks, type Spec } from "./runs/spec.ts";
import type { Run, RunStore } from "./runs/store.ts";
import { finalChecks } from "./runs/tasks.ts";
import { PlanSettings } from "./settings.ts";

const MAX_VISITS = 20;

export const isWorkflow = (content: Plan | Workflow): content is Workflow => "workflow" in content;

/** For an intent that comes from outside the plan's file. */
function intentProblems(scope: Scope, { steps }: Plan, given?: Intent): Problem[] {
  const { intent = given } = scope.use(Settings).get(PlanSettings);
  return intent === "fix" && steps && !hasReproducer(steps) ? [{ path: ["steps"], message: NEEDS_REPRODUCER }] : [];
}

function readNodePlan(scope: Scope, workflowPath: string, file: string, intent: Intent | undefined): Plan {
  const nested = [{ path: [], message: "a node's plan cannot be a workflow or a recovery plan" }];
  return readPlanFile(resolve(dirname(workflowPath), file), (content) =>
    isWorkflow(content) || content.recovers ? nested : intentProblems(scope, content, intent),
  ).content as Plan;
}

/** A run's worktree and tasks belong to its project. */
function requireHere(scope: Scope, { id, spec }: Run): void {
  if (spec.root === scope.use(Workspace).root) return;
  throw new UsageError(`${id} is a run of ${spec.root}.`, { code: "bad_arguments", remedy: "Run the command there." });
}

export function refuseWidening(scope: Scope, { spec }: Run): void {
  const [widening] = scope.use(Args).has("add-dir") ? ["--add-dir"] : addedRules(scope, spec);
  if (!widening) return;
  throw new UsageError(`A run keeps the permissions that it started with, so ${widening} cannot be added.`, {
    code: "bad_arguments",
    remedy: "Take it out of the flags or the settings, and resume again.",
  });
}

/** A model that is out of reach must not fail the run: the right flags can still resume it. */
export async function requireModels(scope: Scope, { spec }: Run): Promise<void> {
  for (const name of [spec.model, spec.plannerModel, spec.reviewerModel])
    await scope.use(Models).selectBeside(scope, scope.use(Session).model, name);
}

/** Reads a plan or a workflow, and applies every rule. */
export function load(scope: Scope, store: RunStore, path: string): PlanFile {
  return readPlanFile(path, (content): Problem[] => {
    if (isWorkflow(content)) {
      for (const { plan, intent } of Object.values(content.nodes)) if (plan) readNodePlan(scope, path, plan, intent);
      return [];
    }
    return content.recovers ? recoveryProblems(content, store.get(content.recovers)) : intentProblems(scope, content);
  });
}

/** A run that has been frozen, and not stored yet. */
export async function runOf(scope: Scope, store: RunStore, plan: Plan): Promise<Run> {
  if (plan.recovers) {
    const origin = store.get(plan.recovers);
    requireHere(scope, origin);
    if (finalChecks(origin).length === 0) await checkStart(scope, origin.spec, plan);
    const spec = await freeze(scope, plan);
    const { needsReproducer } = origin.spec;
    const isOwed =
      needsReproducer && !hasReproducer([...(origin.plan?.steps ?? []), ...Object.values(origin.planned).flat()]);
    return newRun(
      { ...origin.spec, checks: finalChecks(origin), needsReproducer: isOwed, model: spec.model, safety: spec.safety },
      plan,
      origin,
    );
  }
  const spec = await freeze(scope, plan);
  await checkStart(scope, spec, plan);
  return newRun(spec, plan);
}

/** Drives a run and then, while it fails, up to so many of its recovery plans. */
export async function driveAndRecover(first: Run, recoveries: number, driving: Driving): Promise<Run> {
  const { scope, store } = driving;
  let run = await drive(first, driving);
  for (let left = recoveries; left > 0 && isWorthRecovering(run); left--) {
    const plan = load(scope, store, run.result?.recoveryPlan ?? "").content as Plan;
    const detached = first.detached && { ...first.detached, recoveries: left - 1 };
    run = await drive({ ...(await runOf(scope, store, plan)), detached }, driving);
  }
  return run;
}

const isWorthRecovering = ({ result }: Run): boolean =>
  result?.recoveryPlan !== undefined &&
  !["budget_exhausted", "approval_required", "timeout"].includes(result.stopReason ?? "");

async function nodeRun(
  scope: Scope,
  { path, content }: PlanFile,
  name: string,
  { origin, before, lastWork }: Record<string, Run | undefined>,
): Promise<Run> {
  const workflow = content as Workflow;
  const { plan: file, ...node } = workflow.nodes[name] ?? {};
  const written = file === undefined ? undefined : { ...readNodePlan(scope, path, file, node.intent), ...node };
  const goal = written?.goal ?? workflow.goal ?? origin?.spec.goal;
  if (goal === undefined)
    throw new UsageError(`The node ${name} has no goal.`, {
      code: "invalid_plan",
      remedy: "Give the workflow a goal, or pass --origin.",
    });
  const isReading = (written ?? node).intent === "investigate";
  // An investigation that ends the workflow must not pass a failure off as its success. It mends nothing.
  const isLastWord = isReading && !workflow.routes?.some(({ from, on }) => from === name && on === "completed");
  const earlier = [origin, isLastWord ? lastWork : undefined].flatMap((run) => (run ? finalChecks(run) : []));
  const held = isReading && !isLastWord ? [] : uniqueChecks(earlier, workflow.verify ?? []);
  const frozen = await freeze(
    scope,
    written ?? {
      ...node,
      goal: isReading ? `A report says why this is not yet met, with evidence: ${goal.replace(/\s+/g, " ")}` : goal,
    },
    held,
  );
  const background = [before?.result?.report, before?.result?.detail].filter(Boolean).join("\n\n");
  const spec: Spec = {
    ...frozen,
    ...(before && { baseCommit: before.spec.baseCommit, background }),
    ...(isReading && held.length > 0 && { maxRepairs: 0 }),
  };
  if (!before || spec.checks.length === 0) await checkStart(scope, spec, written);
  return newRun(spec, written, before);
}

/** Each node is a run in the same worktree. The workflow ends with the first outcome that has no route. */
export async function driveWorkflow(
  file: PlanFile,
  origin: Run | undefined,
  recoveries: number,
  driving: Driving,
): Promise<Run> {
  const { entry, routes = [] } = file.content as Workflow;
  if (origin) requireHere(driving.scope, origin);
  let lastWork: Run | undefined;
  for (let [name, before, visits] = [entry, origin, 1]; ; visits++) {
    const first = await nodeRun(driving.scope, file, name, { origin, before, lastWork });
    const isReading = first.spec.intent === "investigate";
    const run = await driveAndRecover(first, isReading && first.spec.checks.length > 0 ? 0 : recoveries, driving);
    if (!isReading) lastWork = run;
    const route = routes.find(({ from, on }) => from === name && on === run.result?.status);
    if (!route || run.result?.stopReason === "timeout") return run;
    if (visits === MAX_VISITS)
      throw new UsageError(`The workflow was still going round after ${MAX_VISITS} runs. The last was ${run.id}.`, {
        code: "workflow_loop",
      });
    [name, before] = [route.to, run];
  }
}
