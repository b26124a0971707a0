import { definePlugin, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { wholeNumber } from "tenon/plugin-api/kit/http-routes";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import {
  compact,
  dollars,
  tokensOf,
  usageTotals,
  type UsageTotal,
  type UsageTotals,
} from "tenon/plugin-api/kit/usage-totals";
import { Routes } from "tenon/plugin-api/serve";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { serveCharts, USAGE_ROUTE } from "./web.ts";

const MAX_DAYS = 36_500;
const BAR_WIDTH = 20;
const HEADS = ["Requests", "Input", "Output", "Cache hits", "Cost", ""];

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "stats", { run: report });
  ctx.contribute(Routes, USAGE_ROUTE, {
    async handle(request, { scope }) {
      const flags = flagsOf(scope);
      const [days, here] = [
        wholeNumber(request, "days") ?? flags.days,
        Boolean(wholeNumber(request, "here") ?? flags.here),
      ];
      return Response.json({ days, here, ...(await totalsOf(days, here, scope)) });
    },
  });
});

function flagsOf(scope: Scope): { readonly days: number; readonly here: boolean } {
  const args = scope.use(Args);
  const days = Number(args.string("days") ?? 30);
  if (!Number.isInteger(days) || days < 0 || days > MAX_DAYS)
    throw new UsageError("--days takes a whole number of days, or 0 for all.", { code: "bad_value" });
  return { days, here: args.has("here") };
}

async function totalsOf(days: number, here: boolean, scope: Scope): Promise<UsageTotals> {
  const [library, today] = [scope.use(SessionLibrary), new Date()];
  const first = today.getDate() - Math.min(days, MAX_DAYS) + 1;
  const since = days > 0 ? +new Date(today.getFullYear(), today.getMonth(), first) : undefined;
  const project = here ? library.projectOf(projectRoot(scope.use(Host).cwd)) : undefined;
  return usageTotals(await library.usage({ since, project }));
}

async function report(scope: Scope): Promise<void> {
  const { days, here } = flagsOf(scope);
  if (scope.use(Args).has("web")) return serveCharts(scope);
  const totals = await totalsOf(days, here, scope);
  const { total, byDay, byModel, byProject } = totals;
  const period = days > 0 ? `the last ${days} days` : "all time";
  const rows = [
    ...table("Day", byDay),
    ...table("Model", byModel),
    ...table("Project", byProject),
    cells({ ...total, name: `Total, ${period}` }),
  ];
  printReport(scope, totals, total.requests > 0 ? columns(rows) : `No requests in ${period}.\n`);
}

function cells(total: UsageTotal): string[] {
  const { name, requests, output, cacheHitRate, cost } = total;
  const counts = [requests, tokensOf(total) - output, output].map(compact);
  const numbers = [...counts, `${Math.round(cacheHitRate * 100)}%`, dollars(cost)];
  return [name, ...numbers.map((text, column) => text.padStart(Math.max(9, HEADS[column]?.length ?? 0)))];
}

function table(title: string, totals: readonly UsageTotal[]): string[][] {
  const most = Math.max(1, ...totals.map(tokensOf));
  const bar = (total: UsageTotal): string => "■".repeat(Math.ceil((tokensOf(total) / most) * BAR_WIDTH));
  return [
    [title, ...HEADS.map((head) => head.padStart(9))],
    ...totals.map((total) => [...cells(total), bar(total)]),
    [],
  ];
}
