import type { Scope } from "tenon/plugin-api";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { isFilter, listPackages, summaryOf } from "./listed.ts";
import { withoutSecrets } from "./source.ts";

export async function listCommand(scope: Scope): Promise<void> {
  const all = await listPackages(scope);
  const listed = all.filter((entry) => !isFilter(entry, all));
  const rows = listed.map(({ name, found, locked, origin, options }) =>
    [name, (found ?? locked)?.version ?? "", origin, options.source].map(withoutSecrets),
  );
  const problems = listed.flatMap(({ name, problem }) => (problem ? withoutSecrets(`\n${name}: ${problem}\n`) : []));
  printReport(
    scope,
    listed.map((entry) => ({ ...summaryOf(entry, entry.found, entry.locked), problem: entry.problem })),
    rows.length > 0
      ? columns([["PACKAGE", "VERSION", "FROM", "SOURCE"], ...rows]) + problems.join("")
      : "No packages. Add one with `tenon install <source>`.\n",
  );
}
