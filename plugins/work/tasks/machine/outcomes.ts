// Hands the end of each job to the module that decides what follows it.
import type { ThreadResult } from "tenon/plugin-api/task-executor";
import { afterChecks } from "./checks.ts";
import { afterMergeRequest, afterReading } from "./delivery.ts";
import { afterOutage } from "./faults.ts";
import { continueThread, go, halt, MINUTE, newThread, report } from "./moves.ts";
import { afterJudgement, afterReviewer, afterVerifier } from "./review.ts";
import type { Moment, Move, Outcome, TaskRecord, ThreadStep } from "./state.ts";
import { afterTriage, escalate } from "./triage.ts";

const CONDITION_POLL = MINUTE / 2;

/** The arguments of `request_decision`. */
interface Asked {
  readonly problem?: string;
  readonly options?: readonly string[];
  readonly recommendation?: string;
}

const requestText = ({ problem, options = [], recommendation }: Asked): string =>
  [problem, ...options.map((option, at) => `Option ${at + 1}: ${option}`), `Recommended: ${recommendation}`].join("\n");

function afterThread(
  task: TaskRecord,
  step: ThreadStep,
  result: ThreadResult,
  tree: string | undefined,
  now: number,
): Move {
  if (result.ended === "account") return afterOutage(task, step, result, now);
  if (result.ended === "stopped") return halt({ ...task, obstacle: "budget" }, "stopped", result.text);
  if (result.ended !== "done")
    return halt({ ...task, obstacle: result.byProvider ? "provider" : "error" }, "failed", result.text);
  const { text, calls } = result;
  const { role } = step;
  if (role === "triage") return afterTriage(task, calls["conclude_triage"], tree);
  if (role === "advisor")
    return report(go({ ...task, state: "closed" }, undefined), "needs-decision", `The advisor recommends:\n${text}`);
  if (step.purpose === "wrap-up") {
    const paused = continueThread({ ...task, guidance: [...task.guidance, `Memo: ${text}`] }, role, "Carry on.");
    return halt(paused.task, "stopped", `Memo: ${text}`);
  }
  if (calls["request_decision"])
    return escalate({ ...task, obstacle: "decision" }, { role, text: requestText(calls["request_decision"]) });
  if (role === "verifier") return afterVerifier(task, text, calls["conclude_verification"]);
  return role === "worker"
    ? go({ ...task, summary: text }, { kind: "check" })
    : afterReviewer(task, step, text, calls["record_goal_items"]);
}

function firstStep(task: TaskRecord): Move {
  if (task.manner === "check") return go(task, { kind: "check" });
  return newThread(task, task.kind === "closing" ? "reviewer" : "worker");
}

/** What a job that was told to stop still leaves: a worktree that now exists, or a report that was finished. */
function afterUnwanted(task: TaskRecord, outcome: Outcome): Move {
  if (outcome.kind === "prepare") return { task: { ...task, place: outcome.place } };
  const isLate = outcome.kind === "thread" && outcome.result.ended === "done" && task.state === "closed" && !task.about;
  return isLate ? report({ task }, "stopped", `It ended after it was closed:\n${outcome.result.text}`) : { task };
}

export function afterJob(running: TaskRecord, outcome: Outcome, moment: Moment): Move {
  const [task, { step }] = [{ ...running, job: undefined }, running];
  if (!running.job?.isWanted) return afterUnwanted(task, outcome);
  if (outcome.kind === "condition")
    return outcome.passed ? go(task, { kind: "prepare" }) : go(task, step, moment.now + CONDITION_POLL);
  if (outcome.kind === "prepare" && step?.kind === "prepare") {
    const placed = { ...task, place: outcome.place };
    return step.next ? go(placed, step.next) : firstStep(placed);
  }
  if (outcome.kind === "thread" && step?.kind === "thread")
    return afterThread(task, step, outcome.result, outcome.tree, moment.now);
  if (outcome.kind === "check") return afterChecks(task, outcome);
  if (outcome.kind === "gate" && step?.kind === "gate") return afterReading(task, step, outcome.reading, moment);
  if (outcome.kind === "judge" && step?.kind === "judge")
    return afterJudgement(task, step.report, step.unmet, outcome.judgement);
  if (outcome.kind === "merge") return afterMergeRequest(task, outcome.answer);

  const text = outcome.kind === "error" ? outcome.text : outcome.kind === "cleanup" ? outcome.kept.join("\n") : "";
  if (step?.kind === "merge") return afterMergeRequest(task, { answer: "none", reason: text });
  if (step?.kind !== "cleanup") return halt({ ...task, obstacle: "error" }, "failed", text);
  return text ? report(go(task, undefined), "completed", `Not all was cleaned up:\n${text}`) : go(task, undefined);
}
