import type { Awaitable, Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export interface PromptSection {
  /** Lower comes first. The base prompt is 0 and the default is 50. */
  readonly order?: number;
  /** Asked at the start of each run, with the session's scope. Nothing leaves the section out. */
  text(scope: Scope): Awaitable<string | undefined>;
}

export const PromptSections = definePoint<PromptSection>("promptSections");

export interface Prompt {
  /** The system prompt's sections by name, in order. */
  sections(scope: Scope): Promise<ReadonlyMap<string, string>>;
}

export const Prompt = defineService<Prompt>("prompt");
