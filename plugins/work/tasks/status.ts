import { oneLine } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import type { TaskStatus } from "tenon/plugin-api/tasks";
import { isRunnable } from "./machine/schedule.ts";
import type { Graph, Step, TaskRecord } from "./machine/state.ts";

const DOING: Readonly<Record<Exclude<Step["kind"], "thread">, string>> = {
  condition: "waits for its condition",
  prepare: "sets up",
  check: "runs its checks",
  gate: "waits for its pull request",
  judge: "judges the review",
  merge: "merges",
  cleanup: "cleans up",
};

function activityOf(task: TaskRecord, tasks: Graph["tasks"], advice: TaskRecord | undefined): string {
  const { step, notBefore, job } = advice ?? task;
  if (step?.kind === "thread" && step.outage && notBefore)
    return `${step.role} resumes at ${localTime(notBefore)}: ${oneLine(step.outage.text, 200)}`;
  if (!step || !isRunnable(advice ?? task, tasks)) {
    const blockers = task.dependsOn.filter((id) => tasks.get(id)?.state !== "completed");
    return task.state === "waiting" ? `waits for ${blockers.join(", ")}` : "";
  }
  if (!job && !notBefore) return "waits for its turn";
  if (step.kind === "condition") return `${DOING.condition}: ${oneLine(task.condition ?? "", 200)}`;
  return step.kind === "thread" ? `${step.role} at work` : DOING[step.kind];
}

export function statusOf(task: TaskRecord, tasks: Graph["tasks"], isOpen: (owner: string) => boolean): TaskStatus {
  const { id, title, kind, state, owner, round, currentState, goalState, checks, hosts, condition } = task;
  const { dependsOn, mergeInto, model, cwd, policy, place, pullRequest, result, mergeCommit, updatedAt } = task;
  const isOpenQuestion = state === "needs-decision";
  const advice = isOpenQuestion
    ? [...tasks.values()].find((other) => other.about === id && other.state !== "closed")
    : undefined;
  const { step, job } = advice ?? task;
  const spec = {
    title,
    currentState,
    goalState,
    checks,
    hosts,
    condition,
    dependsOn,
    mergeInto,
    model,
    round,
    cwd,
    policy,
  };
  const isPaused = (state === "waiting" || state === "running") && !isOpen(owner);
  const activity = isPaused ? `paused with session ${owner}` : activityOf(task, tasks, advice);
  const progress = { place, pullRequest, result, mergeCommit, updatedAt, activity, isPaused };
  const thread = job && step?.kind === "thread" ? step.thread : undefined;
  return {
    id,
    kind,
    state,
    owner,
    ...spec,
    ...progress,
    summary: task.summary,
    proof: task.proof,
    obstacle: task.obstacle,
    outage: task.notBefore && step?.kind === "thread" ? step.outage?.text : undefined,
    hasJob: job !== undefined,
    worktreeName: place?.worktree?.name ?? task.inherited,
    thread,
    question: isOpenQuestion ? task.request?.text : undefined,
  };
}
