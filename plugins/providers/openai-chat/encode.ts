import { textOf } from "tenon/plugin-api/kit/text";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { AssistantMessage, InputBlock, ModelMessage, ToolDeclaration } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";

const CALL_ID = /^[\w-]{1,40}$/;

/** The fields that servers stream thinking in. A thinking block's signature names the one it came by. */
export const THINKING_FIELDS = ["reasoning_content", "reasoning"] as const;

export function encodeMessages(messages: readonly ModelMessage[], model: Model): object[] {
  const items: object[] = [];
  let images: InputBlock[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") items.push({ role: "user", content: encodeContent(message.content) });
    else if (message.role === "assistant") items.push(encodeReply(message, model));
    else {
      items.push({
        role: "tool",
        tool_call_id: wireCallId(message.toolCallId, CALL_ID),
        content: textOf(message.content),
      });
      images.push(...message.content.filter(({ type }) => type === "image"));
    }
    // Tool messages hold only text, and nothing may come between them.
    if (images.length > 0 && messages[index + 1]?.role !== "toolResult") {
      items.push({
        role: "user",
        content: encodeContent([{ type: "text", text: "The images from those tool results:" }, ...images]),
      });
      images = [];
    }
  }
  return items;
}

/** A plain string where possible, since some servers take nothing else. */
function encodeContent(blocks: readonly InputBlock[]): string | object[] {
  if (blocks.every(({ type }) => type === "text")) return textOf(blocks);
  return blocks.map((block) =>
    block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image_url", image_url: { url: `data:${block.mimeType};base64,${block.data}` } },
  );
}

function encodeReply(message: AssistantMessage, model: Model): object {
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map(({ id, name, arguments: input }) => ({
      id: wireCallId(id, CALL_ID),
      type: "function",
      function: { name: wireToolName(name), arguments: JSON.stringify(input) },
    }));
  const isOwn = message.provider === model.provider && message.model === model.id;
  const thoughts = isOwn ? message.content.filter((block) => block.type === "thinking") : [];
  const field = THINKING_FIELDS.find((name) => name === thoughts[0]?.thinkingSignature);
  return {
    role: "assistant",
    content: textOf(message.content) || null,
    ...(field && { [field]: thoughts.map(({ thinking }) => thinking).join("") }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

export function encodeTools(tools: readonly ToolDeclaration[]): object[] {
  return tools.map((tool) => ({ type: "function", function: tool }));
}
