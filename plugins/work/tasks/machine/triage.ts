// A stall, or a thread's request, goes to a triage before it may reach the user.
import { continueThread, go, newThread, report } from "./moves.ts";
import type { Decision, Move, Request, TaskRecord } from "./state.ts";

/** The arguments of `conclude_triage`. */
interface Conclusion {
  readonly conclusion?: "decided" | "needs-human" | "repeat";
  readonly way?: string;
  readonly grounds?: string;
  readonly items?: readonly string[];
  readonly compromise?: boolean;
  readonly repeats?: number;
}

export function needsDecision(task: TaskRecord, why: string): Move {
  const waiting = go({ ...task, state: "needs-decision" }, undefined);
  return report(waiting, "needs-decision", `${task.request?.text}\n\n${why}\nAnswer with send_message.`);
}

const repeats = (number: number, { request, way }: Decision): string =>
  `This repeats decision ${number}, which did not move the work.\nThe request then: ${request}\nThe way then: ${way}`;

export function escalate(task: TaskRecord, request: Request): Move {
  const at = task.decisions.findIndex((decision) => decision.request === request.text);
  const earlier = task.decisions[at];
  return earlier
    ? needsDecision({ ...task, request }, repeats(at + 1, earlier))
    : newThread({ ...task, request }, "triage");
}

/** Continues the thread that stopped. The answer also binds the threads that come later. */
export function answer(task: TaskRecord, way: string): Move {
  const { text = "", role = "worker" } = task.request ?? {};
  const guidance = [...task.guidance, `Decided: ${way}`];
  const message = `This was open:\n${text}\n\nThe decision:\n${way}\n\nGo on accordingly.`;
  return continueThread({ ...task, state: "running", request: undefined, guidance }, role, message);
}

export function afterTriage(task: TaskRecord, given: Conclusion | undefined, tree: string | undefined): Move {
  const { conclusion, way, grounds = "", items = [], compromise, repeats: number = 0 } = given ?? {};
  const earlier = task.decisions[number - 1];
  if (conclusion === "repeat" && earlier) return needsDecision(task, repeats(number, earlier));
  if (conclusion === "needs-human") return needsDecision(task, `Only the user can decide this. ${grounds}`);
  if (conclusion !== "decided" || !way) return needsDecision(task, "The triage reached no conclusion.");
  const text = [way, `Grounds: ${grounds}`, ...items.map((how, index) => `Item ${index + 1}: ${how}`)].join("\n");
  if (compromise) return needsDecision(task, `The triage found only a compromise, which is not its to make:\n${text}`);
  const decisions = [...task.decisions, { request: task.request?.text ?? "", way, tree }];
  return report(answer({ ...task, decisions }, text), "sent-back", `Triage decision ${decisions.length}: ${text}`);
}
