// What the main session can do to a task that exists.
import type { TaskCommand } from "tenon/plugin-api/tasks";
import { nameOf, refuse, type Draft } from "./draft.ts";
import { addresseeOf, continueThread, go, halt, interrupt, isFinished } from "./moves.ts";
import type { Move, TaskRecord } from "./state.ts";
import { answer } from "./triage.ts";

const WRAP_UP =
  "Stop here: the plan is changing. Commit what you have, publish it if you have a pull request, " +
  "and reply with a memo for whoever continues: what is done, what is not, and what you learned.";

function unfinished(draft: Draft, id: string): TaskRecord {
  const task = draft.claim(id);
  if (task.state === "completed") throw refuse(`${nameOf(task)} is completed.`, "Create a new task for further work.");
  return task;
}

/** Takes over closed sessions' waiting tasks that are chained to these, or the chain would never run. */
export function adoptChains(draft: Draft, ids: readonly string[]): void {
  const { actor } = draft.moment;
  const waiting = draft.all.filter(({ owner, state, job }) => owner !== actor && state === "waiting" && !job);
  const chain = new Set(waiting.length > 0 ? ids : []);
  for (const member of chain) {
    const { dependsOn } = draft.get(member);
    for (const task of waiting) {
      const isLinked = task.dependsOn.includes(member) || dependsOn.includes(task.id);
      if (!isLinked || chain.has(task.id) || draft.moment.isOpen(task.owner)) continue;
      chain.add(task.id);
      draft.apply({ task: { ...task, owner: actor } });
    }
  }
}

export function stop(draft: Draft, { id, reason, wrapUp }: TaskCommand & { type: "stop" }): Move {
  const task = draft.get(id).asked ? draft.claim(id) : unfinished(draft, id);
  const { step, job } = task;
  if (step?.kind === "merge" && job) return { task: { ...task, stopAfter: reason } };
  if (wrapUp && task.state === "running" && step?.kind === "thread" && step.role === "worker")
    return continueThread(interrupt(task), "worker", WRAP_UP, { purpose: "wrap-up" });
  return halt(task, "stopped", reason);
}

export function rerun(draft: Draft, id: string): Move {
  const task = unfinished(draft, id);
  if (task.state === "running" || task.asked) throw refuse(`${nameOf(task)} is running.`);
  if (task.state === "needs-decision")
    throw refuse(`${nameOf(task)} waits for a decision.`, "Answer with send_message.");
  // One that was stopped while it waited for a decision waits for it again.
  return go({ ...task, state: task.step ? "waiting" : "needs-decision" }, task.step);
}

export function message(draft: Draft, id: string, text: string): Move {
  const task = unfinished(draft, id);
  if (task.merge || task.asked) throw refuse(`${nameOf(task)} has a merge to finish.`, "Wait for it, or rerun it.");
  const state = task.state === "running" ? "running" : "waiting";
  if (task.request) return { task: { ...answer(interrupt(task), text).task, state } };
  const told = { ...task, state, guidance: [...task.guidance, `Message: ${text}`] } as const;
  if (!task.threads.worker && !task.threads.reviewer) return { task: told };
  return continueThread(interrupt(told), addresseeOf(task), `A message from the main session:\n${text}`);
}

const isAdvising = (advice: TaskRecord): boolean => advice.kind === "advice" && !isFinished(advice);

export function advise(draft: Draft, id: string, question: string): string {
  const task = draft.claim(id);
  if (task.state !== "needs-decision")
    throw refuse(`${nameOf(task)} is ${task.state}, so there is nothing to advise on.`);
  if (draft.all.some((other) => isAdvising(other) && other.about === id))
    throw refuse("An advisor is at work already.");
  const { title, currentState, goalState, cwd, policy, place } = task;
  const advice = draft.add({ title, currentState, goalState, cwd, policy }, { kind: "advice", about: id, place });
  draft.apply({ task });
  draft.apply(continueThread({ ...advice, state: "running" }, "advisor", question));
  return advice.id;
}

/** No advice may arrive once its question has gone. */
export function dismissAdvisors(draft: Draft): void {
  for (const advice of draft.all.filter(isAdvising)) {
    if (draft.get(advice.about ?? "").state !== "needs-decision")
      draft.apply(halt(advice, "stopped", "The task no longer waits for that decision."));
  }
}

export function merge(draft: Draft, { pullRequest, head, cwd }: TaskCommand & { type: "merge" }): string {
  const { number, branch, state, title } = pullRequest;
  if (state !== "open") throw refuse(`Pull request #${number} is ${state}.`);
  const holder = draft.all.find(
    (task) =>
      task.state !== "closed" && (task.pullRequest?.number === number || task.place?.worktree?.branch === branch),
  );
  if (holder && (holder.job || holder.asked || !["stopped", "failed", "completed"].includes(holder.state)))
    throw refuse(
      `#${number} belongs to ${nameOf(holder)}, which is ${holder.state}.`,
      "Leave it to the task, or stop that.",
    );
  const part = holder && draft.all.find((task) => task.mergeInto === holder.id && !isFinished(task));
  if (part) throw refuse(`${nameOf(part)} has yet to merge into #${number}.`, "Wait for it, or drop it.");
  const policy = { worktrees: "none", review: "each", delivery: "pull-request" } as const;
  const errand = (): TaskRecord =>
    draft.add(
      { title, currentState: "", goalState: `#${number} is merged.`, cwd, policy },
      { kind: "merge", state: "stopped" },
    );
  const task = holder ? draft.claim(holder.id) : errand();
  draft.apply(go({ ...task, pullRequest, asked: head }, { kind: "gate", purpose: "merge" }));
  return task.id;
}
