// Which recorded steps may start now.
import type { Draft } from "./draft.ts";
import { isFinished } from "./moves.ts";
import type { Graph, Step, TaskRecord } from "./state.ts";

/** Waiting on a forge or a condition takes none of the slots. */
const takesSlot = ({ step }: TaskRecord): boolean =>
  step?.kind === "prepare" || step?.kind === "thread" || step?.kind === "check" || step?.kind === "judge";

/** Whether its step will start without anybody's help, once it is due and has a slot. */
export function isRunnable(task: TaskRecord, tasks: Graph["tasks"]): boolean {
  if (!task.step || task.state === "closed") return false;
  if (task.state === "running" || task.asked !== undefined || task.step.kind === "cleanup") return true;
  return task.state === "waiting" && task.dependsOn.every((id) => tasks.get(id)?.state === "completed");
}

/** Triage first, then tasks in mid-course, then those that resume, then new ones. */
function rank({ step, state, hasStarted }: TaskRecord): number {
  if (step?.kind === "thread" && step.role === "triage") return 0;
  return state === "running" ? 1 : hasStarted ? 2 : 3;
}

const roundOf = ({ owner, round }: TaskRecord): string => `${owner} ${round}`;

/** Two jobs never share a worktree. An advisor has a copy, and a task's own checks wait for nobody. */
function worktreeOf(task: TaskRecord): string {
  if (task.policy.worktrees === "shared" && task.kind !== "advice") return "shared";
  return task.inherited ?? task.id.slice(2);
}

/** Adds a closing review for each of the actor's rounds whose work is all done, and not yet covered by one. */
export function closeRounds(draft: Draft): void {
  const mine = draft.all.filter(({ owner, state }) => owner === draft.moment.actor && state !== "closed");
  const covered = new Set(draft.all.flatMap(({ kind, dependsOn }) => (kind === "closing" ? dependsOn : [])));
  const uncovered = mine.filter(
    ({ kind, id, policy }) => kind === "work" && policy.review !== "none" && !covered.has(id),
  );
  const busy = new Set(
    mine.flatMap((task) => (task.kind !== "advice" && task.kind !== "merge" && !isFinished(task) ? [task.round] : [])),
  );
  for (const round of new Set(uncovered.map((task) => task.round))) {
    if (!busy.has(round))
      addClosing(
        draft,
        round,
        uncovered.filter((task) => task.round === round),
      );
  }
}

function addClosing(draft: Draft, round: string, tasks: readonly TaskRecord[]): void {
  const { cwd = "", policy, model } = tasks.at(-1) ?? {};
  if (!policy) return;
  const isJudged = policy.review === "end";
  const checks = new Map(tasks.flatMap((task) => task.checks ?? []).map((check) => [JSON.stringify(check), check]));
  const spec = {
    title: `Closing review of ${round}`,
    currentState: "All the tasks of the round are completed.",
    goalState: tasks.map(({ title, goalState }) => `- ${title}: ${goalState.replaceAll("\n", "\n  ")}`).join("\n"),
    dependsOn: tasks.map(({ id }) => id),
    ...(isJudged && { checks: [...checks.values()], hosts: [...new Set(tasks.flatMap(({ hosts = [] }) => hosts))] }),
    ...(isJudged && ({ ...policy.closing, manner: "check", model } as const)),
    round,
    cwd,
    policy: { ...policy, delivery: "branch", worktrees: isJudged ? policy.worktrees : "none" },
  } as const;
  draft.add(spec, { kind: "closing" });
}

/** A task that resumes first makes sure of its worktree, which may have gone or have more to merge. */
function start(task: TaskRecord, step: Step): TaskRecord {
  const job = { attempt: task.serial + 1, isWanted: true };
  const started = { ...task, job, serial: job.attempt, notBefore: undefined };
  if (task.state !== "waiting" || step.kind === "condition") return started;
  const needsPlace = step.kind === "thread" || step.kind === "check";
  return { ...started, state: "running", hasStarted: true, step: needsPlace ? { kind: "prepare", next: step } : step };
}

/** Starts what may start. Returns when the next step that waits for the clock is due. */
export function schedule(draft: Draft): number | undefined {
  const { actor, now } = draft.moment;
  const mine = draft.all.filter(({ owner }) => owner === actor);
  const occupied = new Set(draft.all.filter(({ job }) => job).map(worktreeOf));
  const working = new Set(mine.filter((task) => task.kind === "work" && !isFinished(task)).map(roundOf));
  const ready = mine.filter((task) => !task.job && isRunnable(task, draft.tasks));
  let free = draft.maxThreads - mine.filter((task) => task.job && takesSlot(task)).length;
  // The tasks of a shared worktree take it in turn, each from its start to its end.
  let sharer = mine.find((task) => worktreeOf(task) === "shared" && task.hasStarted && !isFinished(task))?.id;

  for (const task of ready.filter(({ notBefore = 0 }) => notBefore <= now).toSorted((a, b) => rank(a) - rank(b))) {
    const isEarly = task.kind === "closing" && !task.hasStarted && working.has(roundOf(task));
    const isTaken =
      occupied.has(worktreeOf(task)) || (worktreeOf(task) === "shared" && (sharer ?? task.id) !== task.id);
    if (!task.step || isEarly || isTaken || (takesSlot(task) && free <= 0)) continue;
    if (takesSlot(task)) free--;
    if (worktreeOf(task) === "shared") sharer = task.id;
    occupied.add(worktreeOf(task));
    draft.apply({ task: start(task, task.step) });
  }
  const later = ready.flatMap(({ notBefore = 0 }) => (notBefore > now ? [notBefore] : []));
  return later.length > 0 ? Math.min(...later) : undefined;
}
