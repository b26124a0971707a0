import type { Prices } from "tenon/plugin-api/models";

/** Prices that apply from a date, or each day between two times (UTC). The last that applies wins. */
export interface PriceRule extends Prices {
  readonly from?: string;
  readonly daily?: readonly [start: string, end: string];
}

export interface Row {
  readonly id: string;
  readonly name?: string;
  /** A regular expression for the other ids of this model, such as dated ones, in lower case. */
  readonly match: string;
  readonly contextWindow?: number;
  readonly prices: readonly PriceRule[];
  /** It prices ids that users name, but is not offered: it is retired, or its id is not one to call. */
  readonly unlisted?: boolean;
}

export interface Table {
  /** The release of the source that tenon was built with. A download made by another build is ignored. */
  readonly basis: string;
  /** Each provider's rows as JSON, so that only those in use are parsed. */
  readonly rows: Readonly<Record<string, string>>;
}

export function findRow(rows: readonly Row[], id: string): Row | undefined {
  const lower = id.toLowerCase();
  return rows.find((row) => row.id.toLowerCase() === lower) ?? rows.find((row) => new RegExp(row.match).test(lower));
}

export function pricesAt({ prices }: Row, when: Date): Prices | undefined {
  const [date = "", time = ""] = when.toISOString().split("T");
  const isWithin = ([start, end]: readonly [string, string]): boolean =>
    start <= end ? time >= start && time < end : time >= start || time < end;
  const rule = prices.findLast(({ from = "", daily }) => from <= date && (!daily || isWithin(daily)));
  if (!rule) return undefined;
  const { from: _from, daily: _daily, ...current } = rule;
  return current;
}
