import { definePlugin, Host, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { checkPlugins, checkSandbox, checkSettings, checkTransport } from "./configuration.ts";
import { checkModes } from "./modes.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "security audit", { run: audit });
});

async function audit(scope: Scope): Promise<number> {
  const found = [
    ...checkModes(scope.use(Host).home),
    ...checkSettings(scope),
    ...checkPlugins(scope),
    ...(await checkTransport(scope)),
    ...(await checkSandbox(scope)),
  ];
  const findings = found.map(({ fix, ...finding }) => {
    const fixed = fix !== undefined && scope.use(Args).has("fix");
    if (fixed) fix();
    return { ...finding, fixed };
  });
  const lines = findings.map(({ severity, problem, remedy, fixed }) =>
    fixed ? `fixed: ${problem}\n` : `${severity}: ${problem}\n${remedy.replace(/^/gm, "  ")}\n`,
  );
  printReport(
    scope,
    { findings },
    lines.join("") || "Nothing found in the file modes, settings, plugins, provider addresses or sandbox.\n",
  );
  return findings.some(({ severity, fixed }) => severity === "critical" && !fixed) ? 1 : 0;
}
