import { Settings, type Scope } from "tenon/plugin-api";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { Budget, DOLLAR_CAPS, dollars } from "./caps.ts";
import type { Ledger } from "./ledger.ts";

export function showStatus(scope: Scope, ledger: Ledger): void {
  const caps = scope.use(Settings).get(Budget);
  const spending = ledger.spending();
  const periods = DOLLAR_CAPS.filter(({ period }) => period !== "run").map(({ key, period }) => ({
    period,
    cap: caps[key] ?? null,
    ...spending[period],
  }));
  const rows = periods.map(({ period, cap, spent, held }) => [
    `this ${period}`,
    cap === null ? "none" : dollars(cap),
    dollars(spent),
    dollars(held),
  ]);
  const perRun = [
    caps.maxCost !== undefined && dollars(caps.maxCost),
    caps.maxTurns && `${caps.maxTurns} turns`,
  ].filter(Boolean);
  const text = `${columns([["PERIOD", "CAP", "SPENT", "RESERVED"], ...rows])}Each run: ${perRun.join(", ") || "no cap"}. Only runs with a cap in dollars are counted.\n`;
  printReport(scope, { maxCost: caps.maxCost ?? null, maxTurns: caps.maxTurns ?? null, periods }, text);
}
