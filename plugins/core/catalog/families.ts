import type { ModelTraits } from "tenon/plugin-api/models";

const SEES: ModelTraits = { input: ["text", "image"] };
const BLIND: ModelTraits = { input: ["text"] };

const thinks = (
  thinkingLevelMap: ModelTraits["thinkingLevelMap"] = {},
  compat: ModelTraits["compat"] = {},
): ModelTraits => ({
  reasoning: true,
  thinkingLevelMap,
  compat,
});

/**
 * What the price data does not say, by the look of an id, whoever hosts the model. Every rule that
 * matches applies, later ones on top, so a family's newest rule also covers models not yet released.
 */
const FAMILIES: readonly (readonly [RegExp, ModelTraits])[] = [
  [/claude/, { ...SEES, contextWindow: 200_000, maxTokens: 4096 }],
  [/claude-3[-.]5/, { maxTokens: 8192 }],
  [/claude-(3[-.]7|4|[a-z]+-[4-9])/, { ...thinks(), maxTokens: 32_000 }],
  [
    /claude-[a-z]+-(4[-.]6\b)/,
    { ...thinks({ minimal: null, max: "max" }, { adaptiveThinking: true }), maxTokens: 64_000 },
  ],
  [
    /claude-[a-z]+-(4[-.][7-9]\b|[5-9])/,
    { ...thinks({ minimal: null, xhigh: "xhigh", max: "max" }, { adaptiveThinking: true }), maxTokens: 64_000 },
  ],
  [/claude-(fable|mythos|opus-(5[-.][5-9]\b|[6-9]))/, { thinkingLevelMap: { off: null } }],

  [/(^|[/.])(gpt-(3|4$|4-(32k|0))|o[13]-mini|o1-preview)/, BLIND],
  [/(^|[/.])o[134](?!-mini-2024|-preview)\b/, thinks({ off: null, minimal: null })],
  [/gpt-5(?!.*chat)/, thinks({ off: null })],
  [/gpt-5\.1(?!.*chat)/, thinks({ off: "none", minimal: null })],
  [/gpt-(5\.[2-9]|[6-9])(?!.*chat)/, thinks({ off: "none", minimal: null, xhigh: "xhigh" })],
  [/gpt-(5\.[6-9]|[6-9])(?!.*chat)/, { thinkingLevelMap: { max: "max" } }],
  [/gpt-[5-9].*-(codex|pro)/, { thinkingLevelMap: { off: null, minimal: null } }],
  [/gpt-[5-9].*-pro/, { thinkingLevelMap: { low: null } }],
  [/gpt-oss/, { ...BLIND, ...thinks({ off: null, minimal: null }) }],

  [/gemini-([2-9])/, { contextWindow: 1_000_000 }],
  [/gemini-2\.5/, thinks({}, { thinkingBudget: true })],
  [/gemini-2\.5-pro/, { thinkingLevelMap: { off: null } }],
  [/gemini-[3-9]/, thinks({ off: null })],
  [/gemini-[3-9].*pro/, { thinkingLevelMap: { minimal: null } }],
  [/gemini-(3\.[7-9]|[4-9])(?!.*lite)/, { thinkingLevelMap: { minimal: null } }],
  [/gemini-3-pro/, { thinkingLevelMap: { medium: null } }],

  [/grok-3-mini/, { ...BLIND, ...thinks({ off: null, minimal: null, medium: null }) }],
  [/grok-4\.3\b/, thinks({ off: "none", minimal: null })],
  [/grok-4\.5\b/, thinks({ off: null, minimal: null })],
  [/grok-(4\.[6-9]\b|[5-9])/, thinks({ off: null, minimal: null, xhigh: "xhigh" })],

  [/deepseek|minimax-m2|codestral|llama-?3[-.][13]/, BLIND],
  [/deepseek-(v[4-9]|flash)/, thinks({ minimal: null, medium: null, max: "max" })],

  [/-image\b|dall-e|imagen|flux/, { type: "image", reasoning: false }],
];

export function familyTraits(id: string): ModelTraits[] {
  return FAMILIES.filter(([pattern]) => pattern.test(id.toLowerCase())).map(([, traits]) => traits);
}
