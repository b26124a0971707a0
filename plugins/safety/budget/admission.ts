import { priceUsage } from "tenon/plugin-api/kit/usage";
import type { Model } from "tenon/plugin-api/models";
import { DOLLAR_CAPS, dollars, type Caps, type Spending } from "./caps.ts";

/** A reply with less room than this would only be cut off. */
const LEAST_OUTPUT = 1024;
/** No model writes more in one reply. */
const MOST_OUTPUT = 128_000;
/** Limits that any model of each kind accepts, for those whose own is not known. */
const SAFE_OUTPUT = { reasoning: 65_536, plain: 8192 };

export type Admission =
  | { readonly kind: "admit"; readonly hold: number; readonly maxTokens: number | undefined }
  /** There is enough, once other calls have settled. */
  | { readonly kind: "wait" }
  | { readonly kind: "refuse"; readonly reason: string };

/** The most that a call can cost: nothing read from the cache, and all of the prompt written to it. */
export function worstCost({ cost }: Pick<Model, "cost">, input: number, output: number): number {
  const none = { input: 0, cacheRead: 0, cacheWrite: 0, output };
  return Math.max(
    priceUsage({ ...none, input }, cost).cost.total,
    priceUsage({ ...none, cacheWrite: input }, cost).cost.total,
  );
}

/** Where little is left, the reply's limit is lowered so that the call still cannot pass a cap. */
export function admit(
  model: Pick<Model, "cost" | "maxTokens" | "reasoning">,
  inputTokens: number,
  caps: Caps,
  spending: Spending,
  fees = 0,
): Admission {
  const costOf = (output: number): number => fees + worstCost(model, inputTokens, output);
  const least = costOf(Math.min(LEAST_OUTPUT, model.maxTokens ?? Infinity));
  let [free, isContended] = [Infinity, false];
  for (const { key, period, name } of DOLLAR_CAPS) {
    const cap = caps[key] ?? Infinity;
    const { spent, held } = spending[period];
    if (least > 0 && spent + least > cap) {
      const reason = `The budget is used up: ${name} is ${dollars(cap)}, ${dollars(spent)} is spent, and the next request could cost ${dollars(least)}.`;
      return { kind: "refuse", reason };
    }
    free = Math.min(free, cap - spent - held);
    isContended ||= held > 0 && spent + held + costOf(model.maxTokens ?? MOST_OUTPUT) > cap;
  }
  const full = costOf(model.maxTokens ?? MOST_OUTPUT);
  if (full === 0 || full <= free) return { kind: "admit", hold: full, maxTokens: model.maxTokens };
  if (isContended) return { kind: "wait" };
  const affordable = Math.floor((free - costOf(0)) / (costOf(1) - costOf(0)));
  const maxTokens = Math.min(affordable, model.maxTokens ?? SAFE_OUTPUT[model.reasoning ? "reasoning" : "plain"]);
  return { kind: "admit", hold: costOf(maxTokens), maxTokens };
}
