import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host, type Scope } from "tenon/plugin-api";
import { Args, Commands } from "tenon/plugin-api/cli";
import { Evidence } from "tenon/plugin-api/evidence";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { printReport } from "tenon/plugin-api/kit/report";
import { seal, verify } from "./chain.ts";

export default definePlugin((ctx) => {
  ctx.provide(Evidence, { seal, verify });
  ctx.contribute(Commands, "run verify", { run: verifyBundle });
});

function verifyBundle(scope: Scope): number {
  const args = scope.use(Args);
  const directory = resolveTyped(args.positionals[0] ?? ".", scope.use(Host).cwd);
  const found = verify(directory);
  const wanted = args
    .string("seal")
    ?.toLowerCase()
    .replace(/^(sha256:)?/, "sha256:");
  const isOther = wanted !== undefined && found.seal !== undefined && wanted !== found.seal;
  const problems = [...found.problems, ...(isOther ? [`The seal is ${found.seal}, not the one given.`] : [])];
  const [isIntact, result] = [problems.length === 0, join(directory, "result.json")];
  const status =
    isIntact && existsSync(result) ? valueAt(tryParseJson(readFileSync(result, "utf8")), ["status"]) : undefined;
  const text = isIntact
    ? `The evidence is intact, and the run's status is ${String(status)}.\n${found.seal}`
    : problems.join("\n");
  printReport(scope, { intact: isIntact, status, seal: found.seal, problems }, `${text}\n`);
  return isIntact ? 0 : 1;
}
