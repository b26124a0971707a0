import { definePlugin, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { usageTotals, type UsageTotal } from "tenon/plugin-api/kit/usage-totals";
import { SessionLibrary } from "tenon/plugin-api/session-library";

const BAR_WIDTH = 20;
const HEADS = ["Requests", "Input", "Output", "Cache hits", "Cost", ""];

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "stats", { run: report });
});

async function report(scope: Scope): Promise<void> {
  const [args, library] = [scope.use(Args), scope.use(SessionLibrary)];
  const days = Number(args.string("days") ?? 30);
  if (!Number.isInteger(days) || days < 0 || days > 36_500)
    throw new UsageError("--days takes a whole number of days, or 0 for all.", { code: "bad_value" });
  const today = new Date();
  const since = days > 0 ? +new Date(today.getFullYear(), today.getMonth(), today.getDate() - days + 1) : undefined;
  const project = args.has("here") ? library.projectOf(projectRoot(scope.use(Host).cwd)) : undefined;
  const totals = usageTotals(await library.usage({ since, project }));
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

const count = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

const tokensOf = ({ input, output, cacheRead, cacheWrite }: UsageTotal): number =>
  input + output + cacheRead + cacheWrite;

function cells(total: UsageTotal): string[] {
  const { name, requests, output, cacheHitRate, cost } = total;
  const counts = [requests, tokensOf(total) - output, output].map((value) => count.format(value));
  const numbers = [...counts, `${Math.round(cacheHitRate * 100)}%`, `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`];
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
