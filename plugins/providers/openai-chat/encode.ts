import type { ChatCompletionContentPart, ChatCompletionMessageParam } from "openai/resources/chat/completions";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import { textOf } from "tenon/plugin-api/kit/text";
import { isOwnReply } from "tenon/plugin-api/kit/thinking";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { AssistantMessage, InputBlock, ModelMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import { compatOf } from "./compat.ts";

const idFor = (id: string, model: Model): string =>
  wireCallId(id, compatOf(model).shortCallIds ? /^[A-Za-z0-9]{9}$/ : /^[\w-]{1,40}$/);

/** `before` is the message that precedes the first of these, if there is one. */
export function encodeMessages(
  messages: readonly ModelMessage[],
  model: Model,
  before: ModelMessage | undefined,
): ChatCompletionMessageParam[] {
  const items: ChatCompletionMessageParam[] = [];
  const needsBridge = compatOf(model).requiresAssistantAfterToolResult;
  let images: InputBlock[] = [];
  let followsResult = before?.role === "toolResult";
  const addUser = (content: readonly InputBlock[]): void => {
    if (needsBridge && followsResult) items.push({ role: "assistant", content: "I have the tool results." });
    items.push({ role: "user", content: encodeContent(content) });
  };

  for (const [index, message] of messages.entries()) {
    if (message.role === "user") addUser(message.content);
    else if (message.role === "assistant") items.push(encodeReply(message, model));
    else {
      items.push({ role: "tool", tool_call_id: idFor(message.toolCallId, model), content: textOf(message.content) });
      images.push(...message.content.filter(({ type }) => type === "image"));
    }
    followsResult = message.role === "toolResult";
    // Tool messages hold only text, and nothing may come between them.
    if (images.length > 0 && messages[index + 1]?.role !== "toolResult") {
      addUser([{ type: "text", text: "The images from those tool results:" }, ...images]);
      images = [];
    }
  }
  return items;
}

/** A plain string where possible, since some servers take nothing else. */
function encodeContent(blocks: readonly InputBlock[]): string | ChatCompletionContentPart[] {
  if (blocks.every(({ type }) => type === "text")) return textOf(blocks);
  return blocks.map((block) =>
    block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image_url", image_url: { url: `data:${block.mimeType};base64,${block.data}` } },
  );
}

function encodeReply(message: AssistantMessage, model: Model): ChatCompletionMessageParam {
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map(({ id, name, arguments: input }) => ({
      id: idFor(id, model),
      type: "function" as const,
      function: { name: wireToolName(name), arguments: JSON.stringify(input) },
    }));
  return {
    role: "assistant",
    content: textOf(message.content) || null,
    ...thinkingOf(message, model),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** A thinking block's signature is the name of the field that it came in, or OpenRouter's details as JSON. */
function thinkingOf(message: AssistantMessage, model: Model): object {
  const { replayThinking = true, requiresReasoningContent } = compatOf(model);
  const thoughts =
    replayThinking && isOwnReply(message, model) ? message.content.filter((block) => block.type === "thinking") : [];
  const details = thoughts.map(({ thinkingSignature = "" }) => tryParseJson(thinkingSignature)).find(Array.isArray);
  if (details) return { reasoning_details: details };
  const field = requiresReasoningContent ? "reasoning_content" : thoughts[0]?.thinkingSignature;
  return field?.startsWith("reasoning") ? { [field]: thoughts.map(({ thinking }) => thinking).join("") } : {};
}
