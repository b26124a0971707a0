import type { Answer, DecisionQuestion, MultipleChoice } from "tenon/plugin-api/decide";

/** Models round, so their probabilities seldom add up exactly. */
const SUM_TOLERANCE = 0.11;

export function asMultipleChoice(name: string, question: DecisionQuestion): MultipleChoice {
  const { criteria } = question;
  const entries =
    question.type === "bool"
      ? Object.entries({ true: question.criteria.true, false: question.criteria.false })
      : Object.entries<string>({ ...(criteria as Readonly<Record<string, string>>) });
  if (entries.length < 2) throw new Error(`The question "${name}" needs at least two criteria.`);
  return {
    name,
    instructions: question.instructions,
    options: entries.map(([label, meaning]) => ({ label, meaning })),
  };
}

/** Makes probabilities add up to exactly 1. Throws for any that are not close to that already. */
export function normalised({ name, options }: MultipleChoice, given: readonly number[] = []): number[] {
  const sum = given.reduce((total, value) => total + value, 0);
  if (given.length === options.length && given.every((value) => value >= 0) && Math.abs(sum - 1) <= SUM_TOLERANCE)
    return given.map((value) => Number((value / sum).toFixed(9)));
  throw new Error(`The model gave no valid probabilities for "${name}".`);
}

export function answerOf(question: DecisionQuestion, probabilities: readonly number[], threshold: number): Answer {
  const confidence = Math.max(...probabilities);
  const best = probabilities.indexOf(confidence);
  const isSure = confidence >= threshold && best === probabilities.lastIndexOf(confidence);
  if (question.type === "bool")
    return { confidence, value: isSure ? best === 0 : undefined, probability: probabilities[0] ?? 0 };
  if (question.type === "score") {
    const score = probabilities.reduce((total, probability, level) => total + probability * level, 0);
    return { confidence, level: isSure ? best : undefined, score };
  }
  const labels = Object.keys(question.criteria);
  return {
    confidence,
    choice: isSure ? labels[best] : undefined,
    probabilities: Object.fromEntries(labels.map((label, index) => [label, probabilities[index] ?? 0])),
  };
}
