import type { Content, GenerationConfig, ThinkingConfig, ThinkingLevel, Tool } from "@google/genai";
import { budgetOf, effortOf } from "tenon/plugin-api/kit/thinking";
import type { Model } from "tenon/plugin-api/models";
import type { ApiRequest } from "tenon/plugin-api/providers";

interface Options {
  readonly systemInstruction?: Content;
  readonly tools?: Tool[];
  readonly generationConfig: GenerationConfig;
}

export function optionsOf({ model, system, tools, webSearch }: ApiRequest): Options {
  // `parameters` would take only a subset of JSON Schema.
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
  }));
  return {
    systemInstruction: system ? { parts: [{ text: system }] } : undefined,
    tools: webSearch ? [{ googleSearch: {} }] : tools.length > 0 ? [{ functionDeclarations }] : undefined,
    generationConfig: { maxOutputTokens: model.maxTokens, thinkingConfig: thinkingOf(model), ...model.samplingParams },
  };
}

/** A model takes a budget or a level, never both. */
function thinkingOf(model: Model): ThinkingConfig | undefined {
  if (!model.reasoning) return undefined;
  const effort = effortOf(model);
  const includeThoughts = model.thinkingLevel !== "off";
  if (model.compat?.["thinkingBudget"] || effort === undefined)
    return { includeThoughts, thinkingBudget: budgetOf(model) };
  return { includeThoughts, thinkingLevel: effort.toUpperCase() as ThinkingLevel };
}
