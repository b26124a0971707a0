import type { TokenCounts } from "../messages.ts";
import type { UsageRow } from "../session-library.ts";

export interface UsageTotal extends TokenCounts {
  readonly name: string;
  readonly requests: number;
  readonly cost: number;
  /** The share of prompt tokens that were read from a provider's cache. */
  readonly cacheHitRate: number;
}

export type UsageTotals = { readonly total: UsageTotal } & Readonly<
  Record<"byDay" | "byModel" | "byProject", UsageTotal[]>
>;

export const tokensOf = ({ input, output, cacheRead, cacheWrite }: TokenCounts): number =>
  input + output + cacheRead + cacheWrite;

export const compact = (count: number): string =>
  count.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;

function totalOf(name: string, rows: readonly UsageRow[]): UsageTotal {
  const sum = (key: keyof TokenCounts | "requests" | "cost"): number => rows.reduce((all, row) => all + row[key], 0);
  const [input, cacheRead, cacheWrite] = [sum("input"), sum("cacheRead"), sum("cacheWrite")];
  const cacheHitRate = cacheRead / (input + cacheRead + cacheWrite) || 0;
  return {
    name,
    requests: sum("requests"),
    input,
    output: sum("output"),
    cacheRead,
    cacheWrite,
    cost: sum("cost"),
    cacheHitRate,
  };
}

function totalsBy(rows: readonly UsageRow[], nameOf: (row: UsageRow) => string): UsageTotal[] {
  const groups = new Map(rows.map((row): [string, UsageRow[]] => [nameOf(row), []]));
  for (const row of rows) groups.get(nameOf(row))?.push(row);
  return [...groups].map(([name, group]) => totalOf(name, group));
}

const dearestFirst = (a: UsageTotal, b: UsageTotal): number => b.cost - a.cost || b.requests - a.requests;

export function usageTotals(rows: readonly UsageRow[]): UsageTotals {
  return {
    total: totalOf("total", rows),
    byDay: totalsBy(rows, ({ day }) => day).toSorted((a, b) => a.name.localeCompare(b.name)),
    byModel: totalsBy(rows, ({ provider, model }) => `${provider}/${model}`).toSorted(dearestFirst),
    byProject: totalsBy(rows, ({ project }) => project).toSorted(dearestFirst),
  };
}
