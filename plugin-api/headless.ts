import type { Session } from "./agent.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export interface HeadlessOutput {
  /** Called before the first prompt. */
  start?(session: Session): void;
  /** Gets the final answer, unless `--summary-json` takes its place. */
  answer?(text: string): void;
  /** Gets the `--summary-json` record as one line, without its line feed. */
  summary(line: string): void;
}

/** Runs the command line's prompts with nobody to ask, for frontends that only differ in their stdout. */
export interface Headless {
  /** Rejects with the reason if the run did not succeed. */
  run(scope: Scope, output: HeadlessOutput): Promise<void>;
}

export const Headless = defineService<Headless>("headless");
