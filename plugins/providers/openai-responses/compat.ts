import type { Model } from "tenon/plugin-api/models";

/** The ways in which servers differ. docs/providers.md describes each. */
interface Compat {
  readonly promptCacheKey?: boolean;
  readonly azure?: boolean;
  readonly supportsToolResultImages?: boolean;
  readonly thinkingFormat?: string;
}

export const compatOf = (model: Model): Compat => model.compat ?? {};
