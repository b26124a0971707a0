import type { CheckResult } from "tenon/plugin-api/tasks";
import { carriesPullRequest, complete, continueThread, go, newThread, repair } from "./moves.ts";
import type { Move, Outcome, TaskRecord } from "./state.ts";
import { escalate } from "./triage.ts";

/** What differs between two runs that mean the same: durations, clock times, and the name of the log. */
const INCIDENTAL =
  /\d[\d.]{0,30} ?(?:[µmn]?s|sec|seconds)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d[\d.]*|(?<!\S)\S+\.log\b/g;

function describe({ check, exitCode, output }: CheckResult): string {
  const wanted = `${check.fails ? "a failure" : `exit code ${check.exitCode ?? 0}`}${check.output ? ` and output that matches /${check.output}/` : ""}`;
  return `The check \`${check.command}\` must give ${wanted}. It gave ${exitCode ?? "none"}:\n${output}`;
}

/** Returns a fault to the worker, unless it had the same one with the same files. */
export function sendBack(task: TaskRecord, fault: string): Move {
  const failure = { text: fault.replace(INCIDENTAL, "…"), tree: task.snapshot?.tree ?? "" };
  if (task.lastFailure?.text === failure.text && task.lastFailure.tree === failure.tree)
    return escalate(
      { ...task, obstacle: "checks" },
      {
        role: "worker",
        text: `The work is not moving: no file changed, and again:\n${failure.text}`,
      },
    );
  return repair(
    continueThread({ ...task, lastFailure: failure }, "worker", `Not done yet.\n\n${fault}`),
    "checks",
    fault,
  );
}

export function toReview(task: TaskRecord): Move {
  const passed = { ...task, lastFailure: undefined };
  const isReviewed = task.policy.review === "each" || task.kind === "closing" || carriesPullRequest(task);
  return isReviewed
    ? newThread(passed, task.policy.challenge ? "verifier" : "reviewer")
    : complete(passed, "Its checks pass.");
}

export function afterChecks(before: TaskRecord, { results, snapshot, checkEdits }: Outcome & { kind: "check" }): Move {
  const task = { ...before, snapshot, checkEdits, proof: { checks: results } };
  const { uncommitted, missing, hasStrayed } = snapshot;
  const faults = [
    ...results.filter(({ passed }) => !passed).map(describe),
    ...missing.map((commit) => `This branch must contain ${commit}. Merge it, and resolve the conflicts.`),
  ];
  if (hasStrayed)
    faults.push(
      `The worktree is not on ${task.place?.worktree?.branch}. Bring your work to that branch, and stay there.`,
    );
  if (task.place?.worktree && uncommitted.length > 0)
    faults.push(`These are not committed. Commit, ignore or remove them:\n${uncommitted.slice(0, 50).join("\n")}`);
  if (faults.length > 0) return sendBack(task, faults.join("\n\n"));
  return carriesPullRequest(task) ? go(task, { kind: "gate", purpose: "goal" }) : toReview(task);
}
