import type { Content, Part } from "@google/genai";
import { textOf } from "tenon/plugin-api/kit/text";
import { isOwnReply } from "tenon/plugin-api/kit/thinking";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { AssistantMessage, ImageBlock, InputBlock, ModelMessage } from "tenon/plugin-api/messages";
import type { ToolResultMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import { splitText } from "./signed-text.ts";

/** Google's stand-in for the signature of a call that the model did not make itself. */
const UNSIGNED = "skip_thought_signature_validator";

/** Before Gemini 3, calls need no signature and their responses cannot hold images. */
const isEarly = ({ id }: Model): boolean => /gemini-[12]\b|gemma/i.test(id);

const callId = (id: string): string => wireCallId(id, /^[\w-]{1,64}$/);

const imagesOf = ({ content }: ToolResultMessage): ImageBlock[] => content.filter((block) => block.type === "image");

const encodeImage = ({ mimeType, data }: ImageBlock): Pick<Part, "inlineData"> => ({ inlineData: { mimeType, data } });

const encodeBlock = (block: InputBlock): Part => (block.type === "text" ? { text: block.text } : encodeImage(block));

export function encodeMessages(messages: readonly ModelMessage[], model: Model): Content[] {
  const contents: Content[] = [];
  const results: ToolResultMessage[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") contents.push({ role: "user", parts: message.content.map(encodeBlock) });
    else if (message.role === "assistant") contents.push({ role: "model", parts: encodeReply(message, model) });
    else {
      results.push(message);
      if (messages[index + 1]?.role !== "toolResult") contents.push(...encodeResults(results.splice(0), model));
    }
  }
  return contents;
}

/** One turn must hold the responses to all of a reply's calls, and nothing else. */
function encodeResults(results: readonly ToolResultMessage[], model: Model): Content[] {
  const parts = results.map((result): Part => {
    const images = isEarly(model) ? [] : imagesOf(result);
    return {
      functionResponse: {
        id: callId(result.toolCallId),
        name: wireToolName(result.toolName),
        response: { [result.isError ? "error" : "output"]: textOf(result.content) },
        parts: images.length > 0 ? images.map(encodeImage) : undefined,
      },
    };
  });
  const apart = isEarly(model) ? results.flatMap(imagesOf).map(encodeImage) : [];
  const note = { role: "user", parts: [{ text: "The images from those tool results:" }, ...apart] };
  return [{ role: "user", parts }, ...(apart.length > 0 ? [note] : [])];
}

function encodeReply(message: AssistantMessage, model: Model): Part[] {
  const own = (signature: string | undefined): string | undefined =>
    isOwnReply(message, model) ? signature : undefined;
  const firstCall = message.content.find(({ type }) => type === "toolCall");
  return message.content.flatMap((block): Part[] => {
    if (block.type === "text") return splitText(block.text, own(block.textSignature));
    if (block.type === "thinking") {
      // The words are only a summary. What the model thought is in the signatures.
      const signed = splitText(block.thinking, own(block.thinkingSignature)).filter((part) => part.thoughtSignature);
      return signed.map((part) => ({ ...part, thought: true }));
    }
    const functionCall = { id: callId(block.id), name: wireToolName(block.name), args: block.arguments };
    const standIn = block === firstCall && !isEarly(model) ? UNSIGNED : undefined;
    return [{ functionCall, thoughtSignature: own(block.thoughtSignature) ?? standIn }];
  });
}
