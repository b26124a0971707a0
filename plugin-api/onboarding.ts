import type { Scope } from "./scope.ts";
import type { SettingValues } from "./settings.ts";
import { defineService } from "./tokens.ts";

export interface Onboarding {
  /** Whether the user has asked to see it at the next start. */
  isDue(): boolean;
  /** Sets up a model through the scope's `Ui`. Resolves to the settings that it saved, or to nothing if the user left. */
  run(scope: Scope): Promise<SettingValues | undefined>;
}

export const Onboarding = defineService<Onboarding>("onboarding");
