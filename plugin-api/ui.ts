import { defineService } from "./tokens.ts";

export interface Question {
  readonly title: string;
  /** What is being decided, such as a command. It may hold any characters. */
  readonly detail?: string;
  readonly options: readonly string[];
  readonly signal?: AbortSignal;
}

/** A way to ask the user. A frontend provides it in a session's scope; headless runs have none. */
export interface Ui {
  /** Resolves to the chosen option, or to nothing if the question was dismissed. */
  select(question: Question): Promise<string | undefined>;
}

export const Ui = defineService<Ui>("ui");
