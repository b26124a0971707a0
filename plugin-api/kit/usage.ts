import type { TokenCounts, Usage } from "../messages.ts";
import type { Prices } from "../models.ts";
import type { Entry } from "../sessions.ts";

const NONE: TokenCounts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const total = ({ input, output, cacheRead, cacheWrite }: TokenCounts): number =>
  input + output + cacheRead + cacheWrite;

function combine(a: TokenCounts, b: TokenCounts, each: (a: number, b: number) => number): TokenCounts {
  return {
    input: each(a.input, b.input),
    output: each(a.output, b.output),
    cacheRead: each(a.cacheRead, b.cacheRead),
    cacheWrite: each(a.cacheWrite, b.cacheWrite),
  };
}

export function priceUsage(counts: TokenCounts & { reasoning?: number }, prices: Prices = NONE): Usage {
  const prompt = total(counts) - counts.output;
  const tier = prices.tiers?.findLast(({ inputTokensAbove }) => prompt > inputTokensAbove);
  const cost = combine(counts, tier ?? prices, (tokens, price) => (tokens * price) / 1e6);
  return { ...counts, totalTokens: total(counts), cost: { ...cost, total: total(cost) } };
}

export const NO_USAGE: Usage = priceUsage(NONE);

export function addUsage(a: Usage, b: Usage): Usage {
  const [counts, cost] = [combine(a, b, (x, y) => x + y), combine(a.cost, b.cost, (x, y) => x + y)];
  return { ...counts, totalTokens: total(counts), cost: { ...cost, total: total(cost) } };
}

/** In US dollars. */
export function costOf(entry: Entry): number {
  const spender = entry.type === "message" ? entry.message : entry;
  return ("usage" in spender && spender.usage?.cost.total) || 0;
}
