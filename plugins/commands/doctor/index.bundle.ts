import { definePlugin } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { SlashCommands } from "tenon/plugin-api/slash";
import { git, home, install, plugins, settings } from "./basics.ts";
import { examine, type Result } from "./examine.ts";

function rowsOf(result: Result): string[][] {
  const lines = [...result.text.split("\n"), ...(result.status === "ok" ? [] : `Fix: ${result.fix}`.split("\n"))];
  return lines.map((line, index) => (index === 0 ? [result.status, result.check, line] : ["", "", line]));
}

export default definePlugin((ctx) => {
  for (const [name, check] of Object.entries({ install, home, git, settings, plugins }))
    ctx.contribute(DoctorChecks, name, check);
  ctx.contribute(Commands, "doctor", {
    async run(scope) {
      const checks = await examine(scope, scope.use(Args).has("network"), scope.use(Terminal).signal);
      const ok = checks.every(({ status }) => status !== "fail");
      printReport(scope, { ok, checks }, columns(checks.flatMap(rowsOf)));
      return ok ? 0 : 1;
    },
  });
  ctx.contribute(SlashCommands, "doctor", {
    run: async (_, { scope, signal }) => ({
      view: { type: "table", rows: (await examine(scope, false, signal)).flatMap(rowsOf) },
    }),
  });
});
