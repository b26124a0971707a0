import type { ModelInfo } from "./models.ts";
import type { ProviderData } from "./providers.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

/** A contributed provider with `models.json` and its base URL's variable applied, or one from that file. */
export interface ProviderEntry extends ProviderData {
  readonly id: string;
}

/** What is known of providers and their models, without asking any server. */
export interface Catalog {
  providers(scope: Scope): ReadonlyMap<string, ProviderEntry>;
  /** The models to offer in lists and to match names against. */
  models(provider: ProviderEntry): Promise<readonly ModelInfo[]>;
  /**
   * The traits of any id, listed or not. `reported` is what the model's server says of it, which beats
   * the catalog and yields to `models.json`.
   */
  describe(provider: ProviderEntry, id: string, reported?: ModelInfo): Promise<ModelInfo>;
}

export const Catalog = defineService<Catalog>("catalog");
