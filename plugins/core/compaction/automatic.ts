// Compaction that nobody asked for, and the rules that keep it from looping.
import { createHash } from "node:crypto";
import type { Refusal } from "tenon/plugin-api";
import type { Session, Stopping } from "tenon/plugin-api/agent";
import type { AssistantMessage } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";
import { compact } from "./compact.ts";
import { limitsOf } from "./limits.ts";
import { planCompaction } from "./plan.ts";

/** How often in a row a compaction may be followed by the same work, or by none. */
const MAX_REPEATS = 3;

const REMEDY = "Use a model with a larger context window, or start a new session with a smaller task.";

interface Progress {
  /** A hash of the calls and prompts since the compaction before. */
  readonly work: string;
  readonly repeats: number;
}

function progressOf(entries: readonly Entry[]): Progress {
  const at = entries.findLastIndex(({ type }) => type === "compaction");
  const steps = entries.slice(at + 1).flatMap((entry) => {
    if (entry.type !== "message") return [];
    const { message } = entry;
    if (message.role === "user") return [entry.id];
    if (message.role === "toolResult") return [JSON.stringify(message.content)];
    const calls = message.role === "assistant" ? message.content.filter((block) => block.type === "toolCall") : [];
    return calls.map((call) => call.name + JSON.stringify(call.arguments));
  });
  const work = createHash("sha256").update(steps.toSorted().join("\n")).digest("hex").slice(0, 16);
  const previous = entries[at];
  const before: Partial<Progress> = (previous?.type === "compaction" && previous.details) || {};
  const isRepeat = previous !== undefined && (steps.length === 0 || before.work === work);
  return { work, repeats: isRepeat ? (before.repeats ?? 0) + 1 : 0 };
}

/** A failed summary does not end the run, since the request may still fit. Its event says why it failed. */
export async function atThreshold(
  session: Session,
  signal: AbortSignal,
  onFailure: () => void,
): Promise<Refusal | undefined> {
  const plan = planCompaction(session, "threshold");
  if (!plan) return undefined;
  const details = progressOf(session.log.entries);
  if (details.repeats >= MAX_REPEATS)
    return { reason: `the model has done nothing new through ${MAX_REPEATS} compactions.`, remedy: REMEDY };
  const result = await compact(plan, { session, signal, reason: "threshold", details }).catch(() => undefined);
  if (!result) onFailure();
  const { contextWindow } = session.model;
  if (!result || result.estimatedTokensAfter <= contextWindow) return undefined;
  const sizes = `about ${result.estimatedTokensAfter} tokens, and the window holds ${contextWindow}`;
  return { reason: `after compaction the conversation still has ${sizes}.`, remedy: REMEDY };
}

/** Resolves to whether the request is worth making again. Each round keeps less than the last. */
export async function afterOverflow(session: Session, signal: AbortSignal): Promise<boolean> {
  const plan = planCompaction(session, "overflow");
  const details = progressOf(session.log.entries);
  if (!plan || details.repeats >= MAX_REPEATS) return false;
  return compact(plan, { session, signal, reason: "overflow", details }).then(
    () => true,
    // An aborted run ends as aborted, not with the overflow.
    () => signal.aborted,
  );
}

const AGAIN = "Your reply was cut off because the context window was full. There is room now: give it again, whole.";

/** Some servers end a reply early when the window fills. The model gets room, and one more try. */
export async function afterCutOff(
  session: Session,
  { usage: { totalTokens, output } }: AssistantMessage,
  stopping: Stopping,
): Promise<Stopping | undefined> {
  const { contextWindow, maxTokens = Infinity } = session.model;
  const wasCrowded = totalTokens > limitsOf(session).threshold && totalTokens - output > contextWindow / 2;
  if (!wasCrowded || output >= maxTokens || progressOf(session.log.entries).repeats > 0) return undefined;
  if (!(await afterOverflow(session, stopping.signal))) return undefined;
  return { ...stopping, notice: { customType: "cut_off", content: AGAIN } };
}
