import type { Usage } from "./messages.ts";
import type { Model } from "./models.ts";
import type { Endpoint } from "./providers.ts";
import type { Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export type DecisionQuestion = {
  readonly instructions: string;
  /** The confidence that an answer needs. `decision.thresholds["<name>.<question>"]` overrides it. */
  readonly threshold: number;
} & (
  | { readonly type: "choice"; /** Each label's meaning. */ readonly criteria: Readonly<Record<string, string>> }
  | { readonly type: "score"; /** The levels, lowest first. */ readonly criteria: readonly string[] }
  | { readonly type: "bool"; readonly criteria: { readonly true: string; readonly false: string } }
);

export type DecisionQuestions = Readonly<Record<string, DecisionQuestion>>;

/** `confidence` is the likeliest option's probability. Below the threshold, or in a tie, that option is unset. */
export type Answer<Question extends DecisionQuestion = DecisionQuestion> = {
  readonly confidence: number;
} & (Question extends { type: "choice" }
  ? {
      readonly choice: keyof Question["criteria"] | undefined;
      readonly probabilities: Readonly<Record<keyof Question["criteria"], number>>;
    }
  : Question extends { type: "score" }
    ? { readonly level: number | undefined; /** The expected index. */ readonly score: number }
    : { readonly value: boolean | undefined; /** Of `true`. */ readonly probability: number });

export interface DecisionRequest<Questions extends DecisionQuestions = DecisionQuestions> {
  /** Names the decision in the settings and the session's log. */
  readonly name: string;
  /** What the questions are about, as JSON data. */
  readonly state: unknown;
  readonly questions: Questions;
  readonly signal?: AbortSignal | undefined;
  /** In place of `decision.timeoutMs`, if it is longer. */
  readonly timeoutMs?: number;
  /** In place of `decision.model`. */
  readonly model?: Model;
  /** Told what the answer cost, unless it came from the cache. */
  readonly onUsage?: (usage: Usage) => void;
}

export type Decision<Questions extends DecisionQuestions = DecisionQuestions> =
  | { readonly status: "decided"; readonly answers: { readonly [Name in keyof Questions]: Answer<Questions[Name]> } }
  | { readonly status: "undecided"; readonly reason: string };

/** Puts small, closed questions to a cheap model. */
export interface Decide {
  /** Never rejects. In a session's scope, the outcome is logged as a custom entry of type `decision`. */
  ask<const Questions extends DecisionQuestions>(
    scope: Scope,
    request: DecisionRequest<Questions>,
  ): Promise<Decision<Questions>>;
}

export const Decide = defineService<Decide>("decide");

/** A question of any type, as a model is asked it. */
export interface MultipleChoice {
  readonly name: string;
  readonly instructions: string;
  readonly options: readonly { readonly label: string; readonly meaning: string }[];
}

export interface ClassifyRequest extends Endpoint {
  readonly model: Model;
  /** JSON. */
  readonly state: string;
  readonly questions: readonly MultipleChoice[];
}

export interface Classification {
  /** For each question, the probability of each option, in order. They must add up to about 1. */
  readonly probabilities: readonly (readonly number[])[];
  readonly usage: Usage;
}

/** How models of type `classifier` are asked. An entry is named after the `api` of the models that it serves. */
export const Classifiers = definePoint<(request: ClassifyRequest) => Promise<Classification>>("classifiers");
