// The ways in which runs begin: from a goal, a plan, a recovery plan or a workflow.
import { dirname, resolve } from "node:path";
import { Settings, UsageError, type Scope } from "tenon/plugin-api";
import { readPlanFile, type PlanFile } from "./format/read.ts";
import { hasReproducer, NEEDS_REPRODUCER } from "./format/rules.ts";
import type { Plan, Problem, Workflow } from "./format/types.ts";
import { recoveryProblems } from "./runs/recovery.ts";
import { drive, newRun, type Driving } from "./runs/runner.ts";
import { checkStart, freeze, uniqueChecks, type Spec } from "./runs/spec.ts";
import type { Run, RunStore } from "./runs/store.ts";
import { finalChecks } from "./runs/tasks.ts";
import { PlanSettings } from "./settings.ts";

const MAX_VISITS = 20;

export const isWorkflow = (content: Plan | Workflow): content is Workflow => "workflow" in content;

function readNodePlan(workflowPath: string, file: string): Plan {
  const nested = [{ path: [], message: "a node's plan cannot be a workflow or a recovery plan" }];
  return readPlanFile(resolve(dirname(workflowPath), file), (content) =>
    isWorkflow(content) || content.recovers ? nested : [],
  ).content as Plan;
}

/** Reads a plan or a workflow, and applies every rule. */
export function load(scope: Scope, store: RunStore, path: string): PlanFile {
  return readPlanFile(path, (content): Problem[] => {
    if (isWorkflow(content)) {
      for (const { plan } of Object.values(content.nodes)) if (plan) readNodePlan(path, plan);
      return [];
    }
    if (content.recovers) return recoveryProblems(content, store.get(content.recovers));
    const isFix = scope.use(Settings).get(PlanSettings).intent === "fix";
    return isFix && content.steps && !hasReproducer(content.steps)
      ? [{ path: ["steps"], message: NEEDS_REPRODUCER }]
      : [];
  });
}

/** A run that has been frozen, and not stored yet. */
export async function runOf(scope: Scope, store: RunStore, plan: Plan): Promise<Run> {
  if (plan.recovers) {
    const origin = store.get(plan.recovers);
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
    run = await drive(await runOf(scope, store, plan), driving);
  }
  return run;
}

const isWorthRecovering = ({ result }: Run): boolean =>
  result?.recoveryPlan !== undefined &&
  result.stopReason !== "budget_exhausted" &&
  result.stopReason !== "approval_required";

async function nodeRun(
  scope: Scope,
  { path, content }: PlanFile,
  name: string,
  { origin, before }: Record<string, Run | undefined>,
): Promise<Run> {
  const workflow = content as Workflow;
  const { plan: file, ...node } = workflow.nodes[name] ?? {};
  const written = file === undefined ? undefined : { ...readNodePlan(path, file), ...node };
  const goal = written?.goal ?? workflow.goal ?? origin?.spec.goal;
  if (goal === undefined)
    throw new UsageError(`The node ${name} has no goal.`, {
      code: "invalid_plan",
      remedy: "Give the workflow a goal, or pass --origin.",
    });
  const isReading = (written ?? node).intent === "investigate";
  const held = isReading ? [] : uniqueChecks(origin ? finalChecks(origin) : [], workflow.verify ?? []);
  const frozen = await freeze(
    scope,
    written ?? {
      ...node,
      goal: isReading ? `A report says why this is not yet met, with evidence: ${goal.replace(/\s+/g, " ")}` : goal,
    },
    held,
  );
  const spec: Spec = before
    ? { ...frozen, baseCommit: before.spec.baseCommit, background: before.result?.detail }
    : frozen;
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
  for (let [name, before, visits] = [entry, origin, 1]; ; visits++) {
    const run = await driveAndRecover(
      await nodeRun(driving.scope, file, name, { origin, before }),
      recoveries,
      driving,
    );
    const route = routes.find(({ from, on }) => from === name && on === run.result?.status);
    if (!route) return run;
    if (visits === MAX_VISITS)
      throw new UsageError(`The workflow was still going round after ${MAX_VISITS} runs. The last was ${run.id}.`, {
        code: "workflow_loop",
      });
    [name, before] = [route.to, run];
  }
}
