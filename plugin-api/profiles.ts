import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

/** A kind of project: how to plan for it, and what proves that it works. */
export interface Profile {
  readonly name: string;
  readonly guidance: string;
  /** The usual order of a plan's parts. */
  readonly shape: readonly string[];
  /** For a run that names the profile, or has no checks of its own. */
  readonly defaultChecks: readonly string[];
  /** What files and packages have added to a profile. Every run under it must pass these. */
  readonly requiredChecks: readonly string[];
  readonly wasNamed: boolean;
}

export interface Profiles {
  /** The one named here, by `/profile` or by `--profile`; or else the one that fits the directory or the goal. */
  choose(
    scope: Scope,
    hints: { readonly name?: string | undefined; readonly directory: string; readonly goal: string },
  ): Promise<Profile>;
}

export const Profiles = defineService<Profiles>("profiles");
