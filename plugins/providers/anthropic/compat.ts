import type { Model } from "tenon/plugin-api/models";

/** The ways in which servers depart from Anthropic's format, besides the thinking keys that kit/claude.ts reads. */
interface Compat {
  readonly bearerAuth?: boolean;
  readonly promptCaching?: boolean;
  readonly eagerToolInput?: boolean;
  readonly requiresReasoningContent?: boolean;
}

export const compatOf = (model: Model): Compat => model.compat ?? {};
