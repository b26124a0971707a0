import type { AssistantMessage } from "../messages.ts";
import { THINKING_LEVELS, type Model, type ModelTraits, type ThinkingLevel } from "../models.ts";

const BUDGETS = { off: 0, minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, max: 32_768 };

export const isThinkingLevel = (word: unknown): word is ThinkingLevel =>
  THINKING_LEVELS.some((level) => level === word);

export function levelsOf({ reasoning, thinkingLevelMap: map = {} }: ModelTraits): ThinkingLevel[] {
  if (!reasoning) return ["off"];
  return THINKING_LEVELS.filter((level) =>
    level === "xhigh" || level === "max" ? Boolean(map[level]) : map[level] !== null,
  );
}

/** The wanted level if the model has it, or else the next one up, or else its highest. */
export function clampLevel(wanted: ThinkingLevel, model: ModelTraits): ThinkingLevel {
  const levels = levelsOf(model);
  return (
    levels.find((level) => THINKING_LEVELS.indexOf(level) >= THINKING_LEVELS.indexOf(wanted)) ?? levels.at(-1) ?? "off"
  );
}

/** The vendor's word for the model's level. For `off` there is one only if the model maps it. */
export function effortOf({ reasoning, thinkingLevel, thinkingLevelMap }: Model): string | undefined {
  if (!reasoning) return undefined;
  return thinkingLevelMap?.[thinkingLevel] ?? (thinkingLevel === "off" ? undefined : thinkingLevel);
}

/** The level as a number of tokens, for models that take a budget. */
export const budgetOf = ({ thinkingLevel }: Model): number => BUDGETS[thinkingLevel];

/** Signatures and encrypted thinking go back only to the model that made them. */
export function isOwnReply({ api, provider, model: id }: AssistantMessage, model: Model): boolean {
  return api === model.api && provider === model.provider && id === model.id;
}
