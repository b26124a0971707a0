// A run's steps as tasks of the graph, and the graph's state as the run's.
import type { Check, Replan, TaskPolicy, TaskStatus } from "tenon/plugin-api/tasks";
import { shellQuoted } from "tenon/plugin-api/kit/shell-quote";
import { checksOf, writes } from "../format/rules.ts";
import type { Step } from "../format/types.ts";
import { uniqueChecks, type LabelledCheck } from "./spec.ts";
import type { Ending, Run, Stage, StopReason } from "./store.ts";

/** The round of a plan's own steps. No phase can have this id. */
export const STEPS_ROUND = "the plan";

const MANNERS = {
  inspect: "inspect",
  report: "inspect",
  verify: "check",
  setup: undefined,
  implement: undefined,
} as const;

const existence = ({ expected_paths: paths = [] }: Step): string[] =>
  paths.map((path) => `test -e ${shellQuoted(path)}`);

export const stepsOf = ({ plan, planned }: Run): Step[] => [...(plan?.steps ?? []), ...Object.values(planned).flat()];

/** All that must pass at the end. */
export const finalChecks = (run: Run): LabelledCheck[] =>
  uniqueChecks(run.spec.checks, checksOf({ verify: run.plan?.verify ?? [], steps: stepsOf(run) }));

function policyOf(run: Run, isLast: boolean): TaskPolicy {
  const { goal, intent, hosts, baseCommit, reviewerModel, maxRepairs } = run.spec;
  const isFromBase = run.spec.background === undefined;
  // Else a worker that answers the review could deliver a change that nothing has checked.
  const isUnchanging = intent === "investigate" && isFromBase && !stepsOf(run).some(writes);
  const checks = [
    ...finalChecks(run).map(({ command }) => command),
    ...stepsOf(run).flatMap(existence),
    ...(isUnchanging ? [`git diff --stat --exit-code ${baseCommit} HEAD`] : []),
  ];
  return {
    worktrees: "shared",
    sharedName: run.worktree,
    delivery: "branch",
    base: baseCommit,
    autoCommit: true,
    maxRepairs,
    reviewerModel,
    review: isLast ? "end" : "none",
    ...(isLast && {
      challenge: true,
      closing: { goalState: goal, hosts, checks: [...new Set(checks)].map((command) => ({ command })) },
    }),
  };
}

/** One round of tasks. The last round ends in the closing task, which verifies and reviews the whole goal. */
export function roundOf(run: Run, round: string, steps: readonly Step[], isLast: boolean): Replan {
  const { goal, guidance, background, cwd, hosts, model } = run.spec;
  const policy = policyOf(run, isLast);
  const currentState = [`This is one step towards this goal:\n${goal}`, background, guidance]
    .filter(Boolean)
    .join("\n\n");
  const tasks = steps.map((step, at) => {
    const fails = step.expected_result === "fail";
    const checks: Check[] = [
      ...existence(step).map((command) => ({ command })),
      ...(step.verify ?? []).map((command) => ({ command, fails })),
    ];
    // Nobody is sent to break working code so that a reproducer fails.
    const own = fails && step.kind === "verify" ? { ...policy, maxRepairs: 0 } : policy;
    const dependsOn = step.depends_on ?? steps.slice(Math.max(0, at - 1), at).map(({ id }) => id);
    const goalState = fails
      ? `${step.instruction}\nDo not fix the fault yet: the check must still fail.`
      : step.instruction;
    return {
      key: step.id,
      title: step.id,
      currentState,
      goalState,
      checks,
      hosts,
      dependsOn,
      manner: MANNERS[step.kind],
      round,
      cwd,
      model,
      policy: own,
    };
  });
  return { reason: "The plan.", tasks };
}

export function stageOf(tasks: readonly TaskStatus[]): Stage {
  const closing = tasks.find(({ kind }) => kind === "closing");
  if (!closing || closing.activity.startsWith("worker")) return "implement";
  return /^(reviewer|judges)/.test(closing.activity) || closing.state === "completed" ? "review" : "verify";
}

const REASONS: Record<NonNullable<TaskStatus["obstacle"]>, StopReason> = {
  checks: "verification_failed",
  review: "review_rejected",
  decision: "decision_required",
  budget: "budget_exhausted",
  provider: "provider_error",
  error: "error",
};

/** For tasks that have come to rest. Nothing if all are completed. */
export function failureOf(tasks: readonly TaskStatus[], lastReportOn: (id: string) => string): Ending | undefined {
  const left = tasks.filter(({ state }) => state !== "completed");
  const culprit = left.find(({ state }) => state !== "waiting") ?? left[0];
  return (
    culprit && {
      status: "failed",
      stopReason: REASONS[culprit.obstacle ?? "error"],
      detail: culprit.question ?? lastReportOn(culprit.id),
    }
  );
}
