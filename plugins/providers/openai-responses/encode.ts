import type { ResponseInputImage, ResponseInputItem, ResponseInputText } from "openai/resources/responses/responses";
import { textOf } from "tenon/plugin-api/kit/text";
import { isOwnReply } from "tenon/plugin-api/kit/thinking";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { AssistantMessage, InputBlock, ModelMessage, ReplyBlock } from "tenon/plugin-api/messages";
import type { TextBlock, ThinkingBlock, ToolCall } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import { compatOf } from "./compat.ts";
import { readSignature } from "./signatures.ts";

const callId = (id: string): string => wireCallId(id, /^[\w-]{1,64}$/);

export function encodeMessages(messages: readonly ModelMessage[], model: Model): ResponseInputItem[] {
  const { supportsToolResultImages } = compatOf(model);
  const items: ResponseInputItem[] = [];
  let images: InputBlock[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") items.push({ role: "user", content: encodeContent(message.content) });
    else if (message.role === "assistant") items.push(...encodeReply(message, isOwnReply(message, model)));
    else {
      const output = supportsToolResultImages ? encodeContent(message.content) : textOf(message.content);
      items.push({ type: "function_call_output", call_id: callId(message.toolCallId), output });
      if (!supportsToolResultImages) images.push(...message.content.filter(({ type }) => type === "image"));
    }
    if (images.length > 0 && messages[index + 1]?.role !== "toolResult") {
      const content = encodeContent([{ type: "text", text: "The images from those tool results:" }, ...images]);
      items.push({ role: "user", content });
      images = [];
    }
  }
  return items;
}

function encodeContent(blocks: readonly InputBlock[]): string | (ResponseInputText | ResponseInputImage)[] {
  if (blocks.every(({ type }) => type === "text")) return textOf(blocks);
  return blocks.map((block) =>
    block.type === "text"
      ? { type: "input_text", text: block.text }
      : { type: "input_image", detail: "auto", image_url: `data:${block.mimeType};base64,${block.data}` },
  );
}

const isAnswer = (block: ReplyBlock): boolean =>
  block.type === "toolCall" || (block.type === "text" && block.text.trim() !== "");

/**
 * The server pairs reasoning with the item after it by their ids, and refuses either without the other.
 * So reasoning that nothing follows is left out, and an item has its id only after reasoning.
 */
function encodeReply({ content }: AssistantMessage, isOwn: boolean): ResponseInputItem[] {
  const items: ResponseInputItem[] = [];
  let isPaired = false;
  for (const block of content.slice(0, content.findLastIndex(isAnswer) + 1)) {
    if (block.type === "thinking") {
      const item = isOwn ? encodeThinking(block) : undefined;
      if (item) items.push(item);
      isPaired = item !== undefined;
    } else if (block.type === "toolCall") items.push(encodeCall(block, isPaired));
    else if (isAnswer(block)) items.push(encodeText(block, isOwn, isPaired));
  }
  return items;
}

function encodeThinking({ thinking, thinkingSignature }: ThinkingBlock): ResponseInputItem | undefined {
  const { id, summary = [], encrypted_content } = readSignature(thinkingSignature);
  if (id === undefined) return undefined;
  if (encrypted_content) return { type: "reasoning", id, summary, encrypted_content };
  return { type: "reasoning", id, summary, content: [{ type: "reasoning_text", text: thinking }] };
}

function encodeCall(call: ToolCall, isPaired: boolean): ResponseInputItem {
  return {
    type: "function_call",
    id: isPaired ? call.thoughtSignature : undefined,
    call_id: callId(call.id),
    name: wireToolName(call.name),
    arguments: JSON.stringify(call.arguments),
  };
}

function encodeText({ text, textSignature }: TextBlock, isOwn: boolean, isPaired: boolean): ResponseInputItem {
  const { id, phase } = readSignature(isOwn ? textSignature : undefined);
  const message = { type: "message", role: "assistant", phase: phase ?? undefined } as const;
  if (!isPaired || id === undefined) return { ...message, content: text };
  return { ...message, id, status: "completed", content: [{ type: "output_text", text, annotations: [] }] };
}
