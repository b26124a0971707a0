import type { ChatRequest, Tool } from "ollama";
import { isRecord } from "tenon/plugin-api/kit/records";
import { effortOf } from "tenon/plugin-api/kit/thinking";
import type { ToolDeclaration } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";

/** The server has these two fields, though its client's types lack them. */
type Options = Omit<ChatRequest, "messages"> & { readonly truncate: boolean; readonly shift: boolean };

export function optionsOf({ model, tools, stream }: ApiRequest): Options {
  return {
    model: model.id,
    stream,
    // Otherwise what does not fit, before or during the reply, is dropped without a word.
    truncate: false,
    shift: false,
    think: thinkOf(model),
    tools: tools.length > 0 ? tools.map(encodeTool) : undefined,
    options: { num_predict: model.maxTokens, ...model.samplingParams, num_ctx: model.contextWindow },
  };
}

function thinkOf(model: Model): Options["think"] {
  if (!model.reasoning) return undefined;
  const effort = model.compat?.["thinkingEffort"] ? (effortOf(model) as Options["think"]) : undefined;
  return effort ?? model.thinkingLevel !== "off";
}

function encodeTool({ name, description, parameters }: ToolDeclaration): Tool {
  return { type: "function", function: { name, description, parameters: asObjectSchema(parameters) } };
}

/** Ollama refuses the whole request if a property's schema is a bare `true` or `false`. */
function asObjectSchema(schema: unknown): Record<string, unknown> {
  if (!isRecord(schema)) return {};
  const { properties, anyOf } = schema;
  const entries = isRecord(properties) ? Object.entries(properties).filter(([, value]) => value !== false) : undefined;
  return {
    ...schema,
    properties: entries && Object.fromEntries(entries.map(([key, value]) => [key, asObjectSchema(value)])),
    anyOf: Array.isArray(anyOf) ? anyOf.filter(Boolean).map(asObjectSchema) : undefined,
  };
}
