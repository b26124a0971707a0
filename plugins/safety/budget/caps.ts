import { defineSetting } from "tenon/plugin-api";

export interface Caps {
  readonly maxCost?: number;
  readonly maxTurns?: number;
  readonly dailyUsd?: number;
  readonly monthlyUsd?: number;
}

export const Budget = defineSetting<Caps>("budget");

/** The caps in dollars, each with the period that it covers and the way that users name it. */
export const DOLLAR_CAPS = [
  { key: "maxCost", period: "run", name: "--max-cost" },
  { key: "dailyUsd", period: "day", name: "budget.dailyUsd" },
  { key: "monthlyUsd", period: "month", name: "budget.monthlyUsd" },
] as const;

export type Period = (typeof DOLLAR_CAPS)[number]["period"];

/** `held` is reserved for calls that are under way. */
export type Spending = Readonly<Record<Period, { readonly spent: number; readonly held: number }>>;

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
