// Claude's rules for thinking and for ending a reply, which hold in every wire format that carries it.
import type { OutputConfig, ThinkingConfigParam } from "@anthropic-ai/sdk/resources/messages";
import type { AssistantMessage, ModelMessage, ReplyBlock } from "../messages.ts";
import type { Model } from "../models.ts";
import { ProviderError, type ApiRequest, type Finish } from "../providers.ts";
import { budgetOf, effortOf, isOwnReply } from "./thinking.ts";

const MIN_BUDGET = 1024;
const DEFAULT_MAX_TOKENS = 32_000;

/** `compat.claude` settles it for an id that hides the model, such as an ARN. */
export const isClaude = ({ id, compat }: Model): boolean => Boolean(compat?.["claude"] ?? /claude/i.test(id));

export const maxTokensOf = ({ maxTokens, contextWindow }: Model): number =>
  maxTokens ?? Math.min(DEFAULT_MAX_TOKENS, Math.ceil(contextWindow / 4));

export interface ThinkingFields {
  readonly thinking?: ThinkingConfigParam;
  readonly output_config?: OutputConfig;
}

export interface ThinkingPlan {
  readonly fields: ThinkingFields;
  /** Messages before this index are sent without their thinking. */
  readonly replayFrom: number;
}

/** The blocks of a reply that a server will take back. It rejects blank text, and thinking that is not its own. */
export function blocksToReplay(message: AssistantMessage, model: Model, withThinking: boolean): ReplyBlock[] {
  const thinks = withThinking && isOwnReply(message, model);
  return message.content.filter((block) => {
    if (block.type === "thinking") return thinks && (Boolean(block.thinkingSignature) || !isClaude(model));
    return block.type !== "text" || /\S/.test(block.text);
  });
}

function thinkingFields(model: Model): ThinkingFields {
  if (!model.reasoning) return {};
  if (model.thinkingLevel === "off") return { thinking: { type: "disabled" } };
  const effort = { output_config: { effort: effortOf(model)?.replace("minimal", "low") as OutputConfig["effort"] } };
  if (model.compat?.["adaptiveThinking"]) return { thinking: { type: "adaptive", display: "summarized" }, ...effort };
  // The budget comes out of the limit on the reply, so some of that is kept for the answer.
  const budget = Math.min(budgetOf(model), Math.floor(maxTokensOf(model) * 0.75));
  if (budget < MIN_BUDGET) return { thinking: { type: "disabled" } };
  const ignoresBudget = model.compat?.["thinkingFormat"] === "deepseek";
  return { thinking: { type: "enabled", budget_tokens: budget }, ...(ignoresBudget && effort) };
}

/** With a budget, Claude continues a tool loop only if it opens with thinking of its own. */
function isInForeignLoop({ messages, model }: ApiRequest, replayFrom: number): boolean {
  let opener: number | undefined;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index];
    if (message?.role !== "assistant") continue;
    if (messages[index + 1]?.role !== "toolResult") break;
    if (!isOwnReply(message, model)) return true;
    opener = index;
  }
  if (opener === undefined) return false;
  return blocksToReplay(messages[opener] as AssistantMessage, model, opener >= replayFrom)[0]?.type !== "thinking";
}

function planThinking(request: ApiRequest, refusedUntil: number): ThinkingPlan {
  const { model, prefixChangedAt = 0 } = request;
  const fields = thinkingFields(model);
  if (!isClaude(model)) return { fields, replayFrom: refusedUntil };
  const replayFrom = Math.max(prefixChangedAt, refusedUntil);
  const type = fields.thinking?.type;
  const isOff = type === "disabled" || (type === "enabled" && isInForeignLoop(request, replayFrom));
  return isOff ? { fields: { thinking: { type: "disabled" } }, replayFrom: Infinity } : { fields, replayFrom };
}

const REFUSED_THINKING = /bound to a different conversation|invalid .?signature.? in .?thinking/i;

/** For each thread, the last reply whose thinking a server has refused. */
const lastRefused = new WeakMap<object, ModelMessage>();

/**
 * Claude binds thinking to all that came before it. If the server says that this has changed, `post` is
 * called once more with no old thinking, and the thread leaves that thinking out from then on.
 */
export async function withThinkingPlan<T>(request: ApiRequest, post: (plan: ThinkingPlan) => Promise<T>): Promise<T> {
  const { thread, messages } = request;
  const refused = thread && lastRefused.get(thread);
  try {
    return await post(planThinking(request, refused ? messages.lastIndexOf(refused) + 1 : 0));
  } catch (error) {
    const last = messages.findLast(({ role }) => role === "assistant");
    if (!last || !(error instanceof ProviderError) || !REFUSED_THINKING.test(error.message)) throw error;
    if (thread) lastRefused.set(thread, last);
    return post(planThinking(request, messages.lastIndexOf(last) + 1));
  }
}

/** A paused turn and a garbled one are both asked for again. */
const WORTH_RETRYING = ["pause_turn", "schema_enforcement_failed", "malformed_model_output", "malformed_tool_use"];

/** Throws for a stop reason that does not leave a usable reply. */
export function finishReason(raw: string, origin: string, explanation?: string | null): Finish["reason"] {
  if (["end_turn", "tool_use", "stop_sequence"].includes(raw)) return "stop";
  if (raw === "max_tokens") return "length";
  if (raw === "model_context_window_exceeded") {
    throw new ProviderError("overflow", `${origin} stopped the reply because the context window is full.`, {
      remedy: "Start a new session, or use a model with a larger context window.",
    });
  }
  const message = `${origin} stopped the reply for the reason "${raw}".${explanation ? ` ${explanation}` : ""}`;
  throw new ProviderError(WORTH_RETRYING.includes(raw) ? "transient" : "rejected", message);
}
