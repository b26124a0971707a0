// From the goal check on a pull request to its merge.
import { MERGE_TRAILER, type MergeAnswer, type PullRequest } from "tenon/plugin-api/forge";
import { sendBack, toReview } from "./checks.ts";
import { go, halt, MINUTE, newThread, report } from "./moves.ts";
import type { GateStep, Moment, Move, Reading, TaskRecord } from "./state.ts";
import { escalate } from "./triage.ts";

const POLL = MINUTE / 2;
const WAIT_FOR_FIRST_CHECK = 2 * MINUTE;
const WAIT_FOR_CI = 180 * MINUTE;
const MAX_MISSES = 5;

/** What the worker can mend. */
function faultOf({ number, state, mergeability, ci, failedChecks, base }: PullRequest): string | undefined {
  const update = `Merge origin/${base} into the branch, and publish it again.`;
  if (state === "closed") return `Pull request #${number} was closed. Publish the branch again.`;
  if (mergeability === "conflicting") return `Pull request #${number} conflicts with its base. ${update}`;
  if (mergeability === "behind") return `Pull request #${number} is behind its base. ${update}`;
  return ci === "failed" ? `CI failed on pull request #${number}: ${failedChecks.join(", ")}.` : undefined;
}

function isPending({ watched }: TaskRecord, { ci, mergeability }: PullRequest, now: number): boolean {
  const mayStillStart = ci === "none" && now - (watched?.since ?? now) < WAIT_FOR_FIRST_CHECK;
  return ci === "pending" || mergeability === "unknown" || mayStillStart;
}

function wait(task: TaskRecord, { purpose }: GateStep, { number, head }: PullRequest, now: number): Move {
  if (now - (task.watched?.since ?? now) < WAIT_FOR_CI) return go(task, { kind: "gate", purpose }, now + POLL);
  const text = `CI has been pending for 3 hours on pull request #${number}, at ${head}.`;
  return escalate({ ...task, watched: undefined }, { role: "worker", text });
}

export function afterReading(before: TaskRecord, step: GateStep, reading: Reading, moment: Moment): Move {
  const { now } = moment;
  if ("unreadable" in reading) {
    const misses = (step.misses ?? 0) + 1;
    if (!reading.isLasting && !before.asked && misses < MAX_MISSES) return go(before, { ...step, misses }, now + POLL);
    return halt({ ...before, step: { ...step, misses: 0 } }, "stopped", reading.unreadable);
  }
  const { pullRequest } = reading;
  if (pullRequest?.merged) return judgeMerge({ ...before, pullRequest }, pullRequest.merged, reading.mergeMessage);
  const unmerged = { ...before, pullRequest, merge: undefined };
  if (!pullRequest) return sendBack(unmerged, "The branch has no pull request. Open one with the pull_request tool.");

  const { head, autoMergeBy, number } = pullRequest;
  const task = { ...unmerged, watched: before.watched?.head === head ? before.watched : { head, since: now } };
  if (autoMergeBy !== undefined)
    return halt(
      task,
      "stopped",
      `${autoMergeBy} turned auto-merge on for #${number}. Turn it off, then rerun the task.`,
    );
  if (task.asked || task.kind === "merge") return mergeAsAsked(task, step, pullRequest, moment);
  return step.purpose === "goal"
    ? checkGoal(task, step, pullRequest, now)
    : beforeMerge(task, step, pullRequest, moment);
}

function checkGoal(task: TaskRecord, step: GateStep, pullRequest: PullRequest, now: number): Move {
  const { head, title, body, number } = pullRequest;
  const unpushed = `Pull request #${number} is at ${head}, but the worktree is at ${task.snapshot?.head}. Publish it.`;
  const fault = head === task.snapshot?.head ? faultOf(pullRequest) : unpushed;
  if (fault) return sendBack(task, fault);
  if (isPending(task, pullRequest, now)) return wait(task, step, pullRequest, now);
  return toReview({ ...task, reviewed: { head, title, body, passed: false } });
}

const matchesReview = ({ reviewed }: TaskRecord, { head, title, body }: PullRequest): boolean =>
  reviewed?.head === head && reviewed.title === title && reviewed.body === body;

const requestMerge = (task: TaskRecord, head: string, moment: Moment): Move =>
  go({ ...task, merge: { head, nonce: moment.random(32) } }, { kind: "merge" });

function beforeMerge(task: TaskRecord, step: GateStep, pullRequest: PullRequest, moment: Moment): Move {
  const isReviewed = task.reviewed?.passed && matchesReview(task, pullRequest);
  const changed = `Pull request #${pullRequest.number} has changed since it was reviewed.`;
  const fault = faultOf(pullRequest) ?? (isReviewed ? undefined : changed);
  if (fault) return blocked(task, pullRequest.head, fault);
  if (step.failure !== undefined)
    return halt({ ...task, step: { kind: "gate", purpose: "merge" } }, "stopped", `It was not merged: ${step.failure}`);
  if (isPending(task, pullRequest, moment.now)) return wait(task, step, pullRequest, moment.now);
  return requestMerge(task, pullRequest.head, moment);
}

function blocked(task: TaskRecord, head: string, fault: string): Move {
  if (task.blockedAt === head)
    return escalate(task, { role: "worker", text: `The merge is blocked again at ${head}. ${fault}` });
  return report(
    newThread({ ...task, blockedAt: head }, "worker", `The merge was blocked. ${fault}`),
    "sent-back",
    fault,
  );
}

/** The main session's own request. Nothing goes back to a worker, and only the first check is waited for. */
function mergeAsAsked(task: TaskRecord, step: GateStep, pullRequest: PullRequest, moment: Moment): Move {
  const { head, ci, mergeability } = pullRequest;
  const refusal = [
    step.purpose === "after" && (step.failure ?? "tenon stopped during the request."),
    head !== task.asked && `The head is ${head}, not ${task.asked}.`,
    faultOf(pullRequest),
    ci === "pending" && "CI is still running.",
    task.reviewed?.head === head &&
      !matchesReview(task, pullRequest) &&
      "The title or body has changed since the review.",
  ].find(Boolean);
  const isStuck = mergeability === "unknown" && moment.now - (task.watched?.since ?? 0) >= WAIT_FOR_FIRST_CHECK;
  if (refusal || isStuck) {
    const next = task.kind === "work" ? ({ kind: "check" } as const) : undefined;
    return halt(
      { ...task, step: next },
      "stopped",
      `It was not merged: ${refusal || "Its mergeability is not known."}`,
    );
  }
  return isPending(task, pullRequest, moment.now)
    ? go(task, step, moment.now + POLL)
    : requestMerge(task, head, moment);
}

export function afterMergeRequest(task: TaskRecord, answer: MergeAnswer): Move {
  if (answer.answer === "merged") return merged(task, answer.commit);
  const merge = answer.answer === "refused" ? undefined : task.merge;
  const next = go({ ...task, merge }, { kind: "gate", purpose: "after", failure: answer.reason });
  return task.stopAfter === undefined ? next : halt(next.task, "stopped", task.stopAfter);
}

function merged(task: TaskRecord, mergeCommit: string): Move {
  const pullRequest = task.pullRequest && { ...task.pullRequest, state: "merged" as const };
  const ended = { merge: undefined, asked: undefined, stopAfter: undefined, request: undefined };
  const done = { ...task, ...ended, state: "completed", pullRequest, mergeCommit, result: task.merge?.head } as const;
  return report(go(done, { kind: "cleanup" }), "completed", `Merged #${pullRequest?.number} as ${mergeCommit}.`);
}

/** For a merge that was found, not answered. The account proves nothing, since tenon uses the user's. */
function judgeMerge(task: TaskRecord, { commit, at, by }: NonNullable<PullRequest["merged"]>, message?: string): Move {
  const what = `Pull request #${task.pullRequest?.number} was merged as ${commit}, at ${at}, by the account ${by}.`;
  const stop = (why: string): Move => halt({ ...task, merge: undefined }, "stopped", `${what} ${why}`);
  if (!task.merge) return stop("That merge is not tenon's: it has no request on record.");
  if (message === undefined)
    return halt(task, "stopped", `${what} Its message could not be read, so it is not judged. A rerun judges it.`);
  const trailer = `${MERGE_TRAILER}: ${task.merge.nonce}`;
  if (message.split("\n").some((line) => line.trim() === trailer)) return merged(task, commit);
  return stop(`That merge is not tenon's: its message lacks the trailer "${trailer}".`);
}
