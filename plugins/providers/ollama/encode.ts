import type { Message, ToolCall } from "ollama";
import { textOf } from "tenon/plugin-api/kit/text";
import { isOwnReply } from "tenon/plugin-api/kit/thinking";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { AssistantMessage, ModelMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";

/** The server has call ids, though its client's types lack them. */
export interface WireMessage extends Message {
  tool_calls?: (ToolCall & { id?: string })[];
  tool_call_id?: string;
}

const callId = (id: string): string => wireCallId(id, /^[\w-]{1,40}$/);

export function encodeMessage(message: ModelMessage, model: Model): WireMessage {
  if (message.role === "assistant") return encodeReply(message, model);
  const images = message.content.filter((block) => block.type === "image").map(({ data }) => data);
  const said = { content: textOf(message.content), images: images.length > 0 ? images : undefined };
  if (message.role === "user") return { role: "user", ...said };
  return { role: "tool", ...said, tool_name: wireToolName(message.toolName), tool_call_id: callId(message.toolCallId) };
}

function encodeReply(message: AssistantMessage, model: Model): WireMessage {
  const thoughts = isOwnReply(message, model) ? message.content.filter((block) => block.type === "thinking") : [];
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map((call) => ({ id: callId(call.id), function: { name: wireToolName(call.name), arguments: call.arguments } }));
  return {
    role: "assistant",
    content: textOf(message.content),
    thinking: thoughts.map(({ thinking }) => thinking).join("") || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
