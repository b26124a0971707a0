import type { Model } from "tenon/plugin-api/models";

/** The ways in which servers depart from OpenAI's format. docs/providers.md describes each. */
export interface Compat {
  readonly maxTokensField?: "max_tokens" | "max_completion_tokens";
  readonly thinkingFormat?: "openai" | "openrouter" | "deepseek" | "chat-template";
  readonly supportsReasoningEffort?: boolean;
  readonly supportsUsageInStreaming?: boolean;
  readonly promptCacheKey?: boolean;
  readonly shortCallIds?: boolean;
  readonly requiresAssistantAfterToolResult?: boolean;
  readonly requiresReasoningContent?: boolean;
  readonly replayThinking?: boolean;
  readonly azure?: boolean;
}

export const compatOf = (model: Model): Compat => model.compat ?? {};
