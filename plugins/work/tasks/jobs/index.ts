// Carries out a task's recorded step. Every step but the merge request may be done again after a crash.
import { Settings } from "tenon/plugin-api";
import { OrchestratorSettings, type Place } from "tenon/plugin-api/tasks";
import type { Outcome, TaskRecord, ThreadStep } from "../machine/state.ts";
import { briefingFor } from "./briefings.ts";
import { check } from "./check.ts";
import { cleanUp, readGate, requestMerge } from "./forge.ts";
import { judge } from "./judge.ts";
import { toolsFor } from "./thread-tools.ts";
import { commitsOf, contextOf, executorOf, jobOf, placeJobOf, type Work } from "./work.ts";

const isIsolated = ({ role }: ThreadStep): boolean => role === "triage" || role === "advisor";

export async function perform(work: Work): Promise<Outcome> {
  const { step } = work.task;
  switch (step?.kind) {
    case "condition":
      return { kind: "condition", passed: await conditionHolds(work) };
    case "prepare":
      return { kind: "prepare", place: await prepare(work) };
    case "thread":
      return runThread(work, step);
    case "check":
      return check(work);
    case "gate":
      return { kind: "gate", reading: await readGate(work) };
    case "judge":
      return { kind: "judge", judgement: await judge(work, step) };
    case "merge":
      return { kind: "merge", answer: await requestMerge(work) };
    default:
      return { kind: "cleanup", kept: await cleanUp(work) };
  }
}

async function conditionHolds(work: Work): Promise<boolean> {
  const { root } = work.store;
  const { condition: command = "", cwd } = work.task;
  const job = { ...jobOf(work), place: { root, directory: root, cwd }, checks: [{ command }], shell: "/bin/sh" };
  return (await (await executorOf(work)).runChecks(job, contextOf(work))).every(({ passed }) => passed);
}

function worktreeName({ store }: Work, { policy, inherited, id }: TaskRecord): string | undefined {
  if (policy.worktrees === "none") return undefined;
  return policy.worktrees === "shared" ? (policy.sharedName ?? (store.name || "shared")) : (inherited ?? id.slice(2));
}

async function prepare(work: Work): Promise<Place> {
  const { task, store, scope } = work;
  const { setUp, hosts } = scope.use(Settings).get(OrchestratorSettings);
  const target = store.tasks.get(task.mergeInto ?? "");
  const job = {
    ...jobOf(work),
    root: store.root,
    cwd: task.cwd,
    name: worktreeName(work, task),
    fromName: target && worktreeName(work, target),
    base: task.place?.worktree?.base ?? task.policy.base ?? (task.policy.delivery === "branch" ? "HEAD" : undefined),
    includes: commitsOf(work),
    hosts,
    setUp,
  };
  const place = await (await executorOf(work)).prepare(job, contextOf(work));
  return task.place?.worktree ? { ...place, worktree: task.place.worktree } : place;
}

async function runThread(work: Work, step: ThreadStep): Promise<Outcome> {
  const { task, scope } = work;
  const [executor, job, context] = [await executorOf(work), placeJobOf(work), contextOf(work)];
  const { workerModel, reviewModel } = scope.use(Settings).get(OrchestratorSettings);
  const { role, thread, turn, message } = step;
  const isClosing = role === "reviewer" && task.kind === "closing" && task.policy.review === "each";
  // After a takeover, the session that left the copy may never open again.
  if (role === "triage" && task.lostCopy) await discardCopies(work);
  const tree = role === "triage" ? (await executor.snapshot(job, context)).tree : undefined;
  const result = await executor.runThread(
    {
      ...job,
      role: isClosing ? "closing-reviewer" : role === "worker" && task.manner === "inspect" ? "inspector" : role,
      label: `${role} of ${task.about ?? task.id}`,
      model: role === "worker" ? (task.model ?? workerModel) : (task.policy.reviewerModel ?? reviewModel),
      round: task.round,
      thread,
      turn,
      briefing: await briefingFor(work, role, tree),
      message,
      tools: toolsFor(task, role),
      includes: commitsOf(work),
      isolated: isIsolated(step),
    },
    context,
  );
  return { kind: "thread", result, tree };
}

/** Recovery gives an interrupted triage a new thread, so `lostCopy` names the old one. */
export async function discardCopies(work: Work): Promise<void> {
  const { threads, lostCopy, place } = work.task;
  if (!place) return;
  for (const thread of [lostCopy, threads.triage, threads.advisor].flatMap((id) => id ?? []))
    await (await executorOf(work)).discardCopy({ ...placeJobOf(work), thread }, contextOf(work));
}
