import type { ChatCompletionCreateParamsBase } from "openai/resources/chat/completions";
import type { ReasoningEffort } from "openai/resources/shared";
import { effortOf } from "tenon/plugin-api/kit/thinking";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";

type Options = Omit<ChatCompletionCreateParamsBase, "messages">;

/** As few fields as possible: compatible servers reject those that they do not know. */
export function optionsOf({ model, tools, stream, thread }: ApiRequest): Options {
  const { maxTokensField, supportsUsageInStreaming = true, promptCacheKey, thinkingFormat } = compatOf(model);
  const standard: Options = {
    model: model.id,
    stream,
    stream_options: stream && supportsUsageInStreaming ? { include_usage: true } : undefined,
    ...(maxTokensField === "max_completion_tokens"
      ? { max_completion_tokens: model.maxTokens }
      : { max_tokens: model.maxTokens }),
    prompt_cache_key: promptCacheKey ? thread?.id.slice(0, 64) : undefined,
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", function: tool })) : undefined,
  };
  // Claude caches only when asked to. At the top level, the mark moves forward with the conversation.
  const caching = thinkingFormat === "openrouter" &&
    model.id.includes("claude") && { cache_control: { type: "ephemeral" } };
  return { ...standard, ...thinkingOptions(model), ...caching, ...model.samplingParams };
}

function thinkingOptions(model: Model): object {
  if (!model.reasoning) return {};
  const isOn = model.thinkingLevel !== "off";
  const { thinkingFormat, supportsReasoningEffort = true } = compatOf(model);
  const standard: Partial<Options> = supportsReasoningEffort
    ? { reasoning_effort: effortOf(model) as ReasoningEffort | undefined }
    : {};
  switch (thinkingFormat) {
    case "openrouter":
      return { reasoning: { effort: isOn ? effortOf(model) : "none" } };
    case "deepseek":
      return { thinking: { type: isOn ? "enabled" : "disabled" }, ...standard };
    case "chat-template":
      return { chat_template_kwargs: { enable_thinking: isOn } };
    default:
      return standard;
  }
}
