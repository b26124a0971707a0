import type { AssistantMessage, ModelMessage } from "tenon/plugin-api/messages";
import type { Conversation } from "tenon/plugin-api/models";

/** Fewer than real text averages, so that estimates err upwards. */
const BYTES_PER_TOKEN = 3;
const TOKENS_PER_IMAGE = 5000;

const tokensIn = (value: unknown): number => Math.ceil(Buffer.byteLength(JSON.stringify(value)) / BYTES_PER_TOKEN);

export function messageTokens({ content }: ModelMessage): number {
  return content.reduce((sum: number, block) => sum + (block.type === "image" ? TOKENS_PER_IMAGE : tokensIn(block)), 0);
}

/** The size of a prompt: what the server counted up to its last reply, and an estimate of what came since. */
export function promptTokens({ system, tools, messages, prefixChangedAt = 0 }: Conversation): number {
  const at = messages.findLastIndex((message) => message.role === "assistant" && message.usage.totalTokens > 0);
  const counted = at >= prefixChangedAt ? (messages[at] as AssistantMessage).usage.totalTokens : undefined;
  const uncounted = counted === undefined ? messages : messages.slice(at + 1);
  return uncounted.reduce((sum, message) => sum + messageTokens(message), counted ?? tokensIn([system, tools]));
}
