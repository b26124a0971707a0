import type { ResponseCreateParamsBase } from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import { effortOf } from "tenon/plugin-api/kit/thinking";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";

type Options = Omit<ResponseCreateParamsBase, "input">;

export function optionsOf(
  { model, system, tools, stream, thread, webSearch }: ApiRequest,
  summarise: boolean,
): Options {
  const standard: Options = {
    model: model.id,
    instructions: system || undefined,
    stream,
    store: false,
    max_output_tokens: model.maxTokens,
    prompt_cache_key: compatOf(model).promptCacheKey ? thread?.id.slice(0, 64) : undefined,
    // Strict tools have no optional parameters, and strict is the default.
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", ...tool, strict: false })) : undefined,
    ...(webSearch && { tools: [{ type: "web_search" }], max_tool_calls: 3 }),
  };
  return { ...standard, ...thinkingOptions(model, summarise), ...model.samplingParams };
}

function thinkingOptions(model: Model, summarise: boolean): Options | { chat_template_kwargs: object } {
  if (!model.reasoning) return {};
  const isOn = model.thinkingLevel !== "off";
  if (compatOf(model).thinkingFormat === "chat-template") return { chat_template_kwargs: { enable_thinking: isOn } };
  const effort = effortOf(model) as ReasoningEffort | undefined;
  return {
    reasoning: effort && { effort, summary: isOn && summarise ? "auto" : undefined },
    include: ["reasoning.encrypted_content"],
  };
}
