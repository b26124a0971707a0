import type {
  ContentBlock,
  ConverseStreamRequest,
  ImageBlock,
  ImageFormat,
  Tool,
} from "@aws-sdk/client-bedrock-runtime";
import { isClaude, maxTokensOf, type ThinkingPlan } from "tenon/plugin-api/kit/claude";
import { turnsBody, type TurnFormat, type TurnsBody } from "tenon/plugin-api/kit/claude-turns";
import { effortOf } from "tenon/plugin-api/kit/thinking";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { InputBlock, ReplyBlock, ToolDeclaration, ToolResultMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";
import type { Document, OnWire } from "./wire-types.ts";

type Block = OnWire<ContentBlock>;

/** Bedrock rejects a history with calls in it unless some tool is declared. */
const STAND_IN: ToolDeclaration = {
  name: "no_tools",
  description: "No tools are available now. Never call this; answer in text.",
  parameters: { type: "object", properties: {} },
};

const idFor = (id: string): string => wireCallId(id, /^[\w-]{1,64}$/);

/** A model that cannot cache rejects the mark. */
function cacheMarks(model: Model): ContentBlock.CachePointMember[] {
  const caches = model.compat?.["promptCaching"] ?? (isClaude(model) && !/claude-3-(?!7|5-haiku)/.test(model.id));
  return caches ? [{ cachePoint: { type: "default" } }] : [];
}

export function encodeRequest(request: ApiRequest, plan: ThinkingPlan): Promise<TurnsBody> {
  const { model, system } = request;
  const { temperature, top_p: topP, stop_sequences: stopSequences, ...others } = model.samplingParams ?? {};
  const additional = { ...thinkingFields(model, plan), ...others };
  const tools = toolsOf(request);
  const fields: Omit<ConverseStreamRequest, "modelId" | "messages"> = {
    toolConfig: tools.length > 0 ? { tools } : undefined,
    system: /\S/.test(system) ? [{ text: system }, ...cacheMarks(model)] : undefined,
    inferenceConfig: {
      maxTokens: isClaude(model) ? maxTokensOf(model) : model.maxTokens,
      temperature: temperature as number | undefined,
      topP: topP as number | undefined,
      stopSequences: stopSequences as string[] | undefined,
    },
    additionalModelRequestFields: Object.keys(additional).length > 0 ? (additional as Document) : undefined,
  };
  return turnsBody(request, plan.replayFrom, formatFor(model), fields);
}

/** Converse passes these on to the model, so each family has its own. */
function thinkingFields(model: Model, plan: ThinkingPlan): object {
  if (isClaude(model)) return plan.fields;
  return model.id.includes("gpt-oss") ? { reasoning_effort: effortOf(model) } : {};
}

function toolsOf({ tools, messages }: ApiRequest): Tool[] {
  const declared = tools.length === 0 && messages.some(({ role }) => role === "toolResult") ? [STAND_IN] : tools;
  return declared.map(({ name, description, parameters }) => ({
    toolSpec: { name, description: description || undefined, inputSchema: { json: parameters as Document } },
  }));
}

function formatFor(model: Model): TurnFormat<Block> {
  return {
    input: encodeInput,
    result: (message) => encodeResult(message, model),
    reply: (blocks) => blocks.flatMap(encodeReplyBlock),
    finish: (content, isMarked) => [
      ...content.filter((block) => block.toolResult),
      ...content.filter((block) => !block.toolResult),
      ...(isMarked ? cacheMarks(model) : []),
    ],
  };
}

function encodeInput(block: InputBlock): { text: string } | { image: OnWire<ImageBlock> } {
  if (block.type === "text") return { text: block.text };
  return { image: { format: block.mimeType.replace("image/", "") as ImageFormat, source: { bytes: block.data } } };
}

/** Only Claude and Nova take a status or an image in a result. Other models get the image beside it. */
function encodeResult({ toolCallId, content, isError }: ToolResultMessage, model: Model): Block[] {
  const [toolUseId, blocks] = [idFor(toolCallId), content.map(encodeInput)];
  const images = blocks.filter((block) => "image" in block);
  if (isClaude(model) || model.id.includes("nova")) {
    // A result that is flagged as an error may hold only text.
    return [
      { toolResult: { toolUseId, content: blocks, status: isError && images.length === 0 ? "error" : undefined } },
    ];
  }
  const texts = blocks.map((block) => ("image" in block ? { text: "[An image follows the results.]" } : block));
  return [{ toolResult: { toolUseId, content: texts } }, ...images];
}

function encodeReplyBlock(block: ReplyBlock): Block[] {
  if (block.type === "text") return [{ text: block.text }];
  if (block.type === "toolCall") {
    const input = block.arguments as Document;
    return [{ toolUse: { toolUseId: idFor(block.id), name: wireToolName(block.name), input } }];
  }
  const { thinking: text, thinkingSignature: signature, redacted } = block;
  // Some of the models that do not sign their thinking reject it when it comes back.
  if (!signature) return [];
  return [{ reasoningContent: redacted ? { redactedContent: signature } : { reasoningText: { text, signature } } }];
}
