import type { Scope } from "./scope.ts";
import type { SettingValues } from "./settings.ts";
import { defineService } from "./tokens.ts";
import type { Ui } from "./ui.ts";

export interface Onboarding {
  /** Whether the user has asked to see it at the next start. */
  isDue(): boolean;
  /** Sets up a model, asking through `ui`. Resolves to the settings that it saved, or to nothing if the user left. */
  run(scope: Scope, ui: Ui): Promise<SettingValues | undefined>;
}

export const Onboarding = defineService<Onboarding>("onboarding");
