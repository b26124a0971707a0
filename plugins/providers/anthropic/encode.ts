import type {
  Base64ImageSource,
  ImageBlockParam,
  MessageCreateParamsBase,
  RedactedThinkingBlockParam,
  TextBlockParam,
  ThinkingBlockParam,
  Tool,
  ToolResultBlockParam,
  ToolUseBlockParam,
} from "@anthropic-ai/sdk/resources/messages";
import { maxTokensOf, type ThinkingPlan } from "tenon/plugin-api/kit/claude";
import { turnsBody, type TurnFormat } from "tenon/plugin-api/kit/claude-turns";
import { wireCallId, wireToolName } from "tenon/plugin-api/kit/wire-names";
import type { InputBlock, ReplyBlock, ToolResultMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";

type Input = TextBlockParam | ImageBlockParam;
type Block = Input | ToolResultBlockParam | ToolUseBlockParam | ThinkingBlockParam | RedactedThinkingBlockParam;

const idFor = (id: string): string => wireCallId(id, /^[\w-]{1,64}$/);

const cacheMark = (model: Model): Pick<TextBlockParam, "cache_control"> =>
  compatOf(model).promptCaching === false ? {} : { cache_control: { type: "ephemeral" } };

export async function encodeRequest(request: ApiRequest, plan: ThinkingPlan): Promise<Buffer> {
  const { model, system, stream } = request;
  const fields: Omit<MessageCreateParamsBase, "messages"> = {
    model: model.id,
    max_tokens: maxTokensOf(model),
    stream,
    tools: request.webSearch ? [{ type: "web_search_20250305", name: "web_search", max_uses: 3 }] : toolsOf(request),
    // Tools come first in the prompt, so this mark lets other sessions reuse them too.
    system: /\S/.test(system) ? [{ type: "text", text: system, ...cacheMark(model) }] : undefined,
    ...plan.fields,
  };
  return (await turnsBody(request, plan.replayFrom, formatFor(model), { ...fields, ...model.samplingParams })).bytes;
}

function toolsOf({ tools, model, stream }: ApiRequest): Tool[] | undefined {
  if (tools.length === 0) return undefined;
  // Otherwise the server holds each argument back until it is whole, and a long file looks like a stall.
  const isEager = compatOf(model).eagerToolInput ?? new URL(model.baseUrl).hostname === "api.anthropic.com";
  return tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...parameters, type: "object" },
    eager_input_streaming: (stream && isEager) || undefined,
  }));
}

function formatFor(model: Model): TurnFormat<Block> {
  return {
    input: encodeInput,
    result: (message) => [encodeResult(message)],
    reply(blocks) {
      const content = blocks.map(encodeReplyBlock);
      const lacksThinking = compatOf(model).requiresReasoningContent && !blocks.some(({ type }) => type === "thinking");
      return lacksThinking ? [{ type: "thinking", thinking: "", signature: "" }, ...content] : content;
    },
    finish: (content, isMarked) =>
      content.map((block, index) =>
        isMarked && index === content.length - 1 ? { ...block, ...cacheMark(model) } : block,
      ),
  };
}

function encodeInput(block: InputBlock): Input {
  if (block.type === "text") return { type: "text", text: block.text };
  const mediaType = block.mimeType as Base64ImageSource["media_type"];
  return { type: "image", source: { type: "base64", media_type: mediaType, data: block.data } };
}

function encodeResult({ toolCallId, content, isError }: ToolResultMessage): ToolResultBlockParam {
  return {
    type: "tool_result",
    tool_use_id: idFor(toolCallId),
    content: content.map(encodeInput),
    // A result that is flagged as an error may hold only text.
    is_error: (isError && content.every(({ type }) => type === "text")) || undefined,
  };
}

function encodeReplyBlock(block: ReplyBlock): Block {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "toolCall")
    return { type: "tool_use", id: idFor(block.id), name: wireToolName(block.name), input: block.arguments };
  const { thinking, thinkingSignature: signature = "", redacted } = block;
  return redacted ? { type: "redacted_thinking", data: signature } : { type: "thinking", thinking, signature };
}
