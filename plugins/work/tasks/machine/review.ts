import { goalItems } from "./goal-items.ts";
import { carriesPullRequest, complete, continueThread, go, newThread, repair, report } from "./moves.ts";
import type { Judgement, Move, TaskRecord, ThreadStep } from "./state.ts";
import { escalate } from "./triage.ts";

/** The arguments of `record_goal_items`. */
interface ItemRecord {
  readonly items?: readonly { readonly item: number; readonly met: boolean; readonly evidence?: string }[];
}

/** The arguments of `conclude_verification`. */
interface Verification {
  readonly holds?: boolean;
}

/** A change to what the checks run is one more thing that the reviewer must accept in so many words. */
export function reviewItems({ goalState, checkEdits = [] }: TaskRecord): string[] {
  const item = `The changes to ${checkEdits.join(", ")} weaken no check or test, unless the goal asks for that.`;
  return [...goalItems(goalState), ...(checkEdits.length > 0 ? [item] : [])];
}

const proved = (task: TaskRecord, more: object): TaskRecord => ({
  ...task,
  proof: { checks: [], ...task.proof, ...more },
});

/** Without a verdict, the change has not been shown to hold. */
export function afterVerifier(before: TaskRecord, said: string, { holds }: Verification = {}): Move {
  const text = `Verdict: ${holds === undefined ? "none" : holds ? "it holds" : "it is wrong"}.\n\n${said}`;
  const task = proved(before, { verification: text });
  if (holds) return newThread(task, "reviewer");
  if (holds === undefined) return escalate({ ...task, obstacle: "checks" }, { role: "verifier", text });
  return repair(continueThread(task, "worker", `A verifier has shown the change wrong.\n\n${said}`), "checks", text);
}

const undecided = (task: TaskRecord, reason: string, text: string): Move =>
  escalate({ ...task, obstacle: "review" }, { role: "reviewer", text: `Verdict: undecided. ${reason}\n\n${text}` });

export function afterReviewer(task: TaskRecord, step: ThreadStep, said: string, record: ItemRecord | undefined): Move {
  if (task.kind === "closing" && task.policy.review === "each") return complete(task, said);
  const text = [step.report, said].filter(Boolean).join("\n\n");
  const [items, marks = []] = [reviewItems(task), record?.items];
  const unmet = marks.filter(({ met }) => !met).map(({ item, evidence }) => `${items[item - 1] ?? item} (${evidence})`);
  const isWhole = marks.length === items.length && items.every((_, at) => marks.some(({ item }) => item === at + 1));
  if (isWhole) return go(task, { kind: "judge", report: text, unmet });
  if (step.purpose === "record") return undecided(task, "The reviewer did not record each item of the goal.", text);
  const reminder = `Call record_goal_items now, with one entry for each of the items 1 to ${items.length}.`;
  return continueThread(task, "reviewer", reminder, { purpose: "record", report: text });
}

export function afterJudgement(task: TaskRecord, text: string, unmet: readonly string[], judgement: Judgement): Move {
  const { verdict, reason } =
    unmet.length > 0 ? { verdict: "fail", reason: `Not met: ${unmet.join("; ")}` } : judgement;
  if (verdict === "undecided") return undecided(task, reason, text);
  const headed = `Verdict: ${verdict}. ${reason}\n\n${text}`;
  if (verdict === "pass") return pass({ ...proved(task, { review: headed }), lastReview: undefined }, headed);

  const tree = task.snapshot?.tree ?? "";
  const failed = {
    ...proved(task, { review: headed }),
    obstacle: "review",
    lastReview: { report: headed, tree },
  } as const;
  if (task.lastReview?.tree === tree && !judgement.isMoving)
    return escalate(failed, {
      role: "worker",
      text: `The review has the same findings over the same files.\n\n${headed}`,
    });
  return repair(newThread(failed, "worker"), "review", headed);
}

function pass(task: TaskRecord, text: string): Move {
  if (!carriesPullRequest(task)) return complete(task, text);
  const reviewed = task.reviewed && { ...task.reviewed, passed: true };
  return report(go({ ...task, reviewed }, { kind: "gate", purpose: "merge" }), "waiting", text);
}
