// The small moves that every transition is made of.
import type { Report } from "tenon/plugin-api/tasks";
import type { Move, Step, TaskRecord, ThreadRole, ThreadStep } from "./state.ts";

export const MINUTE = 60_000;

export const isFinished = ({ state }: TaskRecord): boolean => state === "completed" || state === "closed";

export const carriesPullRequest = (task: TaskRecord): boolean =>
  task.policy.delivery === "pull-request" && task.mergeInto === undefined && task.place?.worktree !== undefined;

/** A closing review that is not judged has no worktree, so it must never get a worker. */
export const addresseeOf = ({ kind, policy }: TaskRecord): ThreadRole =>
  kind === "closing" && policy.review === "each" ? "reviewer" : "worker";

export const go = (task: TaskRecord, step: Step | undefined, notBefore?: number): Move => ({
  task: { ...task, step, notBefore },
});

export function report({ task, reports = [] }: Move, status: Report["status"], body: string): Move {
  return { task, reports: [...reports, { taskId: task.about ?? task.id, status, body }] };
}

/** Tells the job that is under way, if any, to stop. Nothing else starts in its place until it has. */
export const interrupt = (task: TaskRecord): TaskRecord =>
  task.job ? { ...task, job: { ...task.job, isWanted: false } } : task;

/** The step is kept, so a rerun continues with it. An errand has no rerun. */
export function halt(task: TaskRecord, status: "stopped" | "failed", reason: string): Move {
  const { pullRequest, kind } = task;
  const open =
    pullRequest?.state === "open" && `Pull request #${pullRequest.number} is open, on ${pullRequest.branch}.`;
  const isOver = kind === "advice" || (kind === "merge" && !task.merge);
  const state = isOver ? "closed" : task.state === "completed" ? task.state : status;
  const halted = { ...interrupt(task), state, notBefore: undefined, stopAfter: undefined, asked: undefined } as const;
  return report(
    { task: halted },
    status,
    [kind === "advice" && "The advisor ended.", reason, open].filter(Boolean).join("\n"),
  );
}

export function complete(task: TaskRecord, text: string): Move {
  const result = task.snapshot?.head;
  return report(go({ ...task, state: "completed", result, request: undefined }, undefined), "completed", text);
}

/** Sends work back with this report, unless its policy allows no further repair. */
export function repair(move: Move, obstacle: "checks" | "review", text: string): Move {
  const task = { ...move.task, obstacle, repairs: (move.task.repairs ?? 0) + 1 };
  return task.repairs > (task.policy.maxRepairs ?? Infinity)
    ? halt(task, "failed", text)
    : report({ task }, "sent-back", text);
}

type Extras = Pick<ThreadStep, "purpose" | "report">;

/** Another turn in the role's thread, or in a new one if it has had none. */
export function continueThread(task: TaskRecord, role: ThreadRole, message: string, extras?: Extras): Move {
  const turn = task.serial + 1;
  const thread = task.threads[role] ?? `${task.id}-${role}-${turn}`;
  const threads = { ...task.threads, [role]: thread };
  return go({ ...task, serial: turn, threads }, { kind: "thread", role, thread, turn, message, ...extras });
}

export const newThread = (task: TaskRecord, role: ThreadRole, message = ""): Move =>
  continueThread({ ...task, threads: { ...task.threads, [role]: undefined } }, role, message);
