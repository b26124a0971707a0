import type { Origin } from "./plugins.ts";
import type { Scope } from "./scope.ts";
import { definePoint } from "./tokens.ts";

export type ResourceKind = "skills" | "prompts" | "themes" | "roles" | "workflows" | "profiles";

export interface ResourcePath {
  /** An absolute path: one resource, or a directory of them. */
  readonly path: string;
  /** For one file of a tree: the directories that lead to it, which are part of a template's name. */
  readonly folders?: readonly string[] | undefined;
  readonly origin: Origin;
  /** Where it comes from, for the user: a package's name, for example. */
  readonly source: string;
}

/** Adds to the places where the owner of a kind looks by itself. Those places win a clash of names. */
export const ResourceSources =
  definePoint<(kind: ResourceKind, scope: Scope) => Promise<readonly ResourcePath[]>>("resourceSources");
