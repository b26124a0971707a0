import type { Session } from "./agent.ts";
import type { TenonError } from "./errors.ts";
import type { Scope } from "./scope.ts";
import { defineService, defineTransform } from "./tokens.ts";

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

export interface Finishing {
  readonly signal: AbortSignal;
  /** Writes a line to stderr. */
  readonly progress: (line: string) => void;
  /** Set by a listener that has kept the session working, so that its last reply is the answer. */
  readonly hasContinued?: boolean;
  readonly failure?: TenonError | undefined;
}

/** Fires in a headless run's session after its last prompt. The run ends when the listeners have. */
export const HeadlessFinishing = defineTransform<Finishing>("headless.finishing");
