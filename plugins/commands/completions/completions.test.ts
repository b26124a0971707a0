import { execFileSync } from "node:child_process";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { expect, test } from "vitest";
import { tenon, withTenonOnPath } from "../../../fixtures/cli.ts";
import { Project } from "../../../fixtures/project.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";

const MODELS = [{ id: "quick:8b" }, { id: "quiet$(touch x)" }];

function withTenon() {
  const provider = { baseUrl: "https://models.invalid/v1", api: "openai-completions", apiKey: "none", models: MODELS };
  return withTenonOnPath(
    new Project({ "../home/models.json": { providers: { mine: provider } }, "only-file.txt": "" }),
  );
}

test.each([
  ["tenon --yolo --model x sessions se", ["search"]],
  ["tenon cron add --on", ["--once"]],
  ["tenon --permission-mode ", ["plan", "ask", "auto", "dont-ask"]],
  ["tenon --planner-model=qui", ["--planner-model=quick:8b"]],
  ["tenon config get retry.maxR", ["retry.maxRetries"]],
  ["tenon -- dae", []],
])("%s", async (line, words) => {
  const { stdout } = await tenon(withTenon(), ["completions", `--line=${line}`]);
  expect(stdout.match(/^\S+/gm) ?? []).toEqual(words);
});

test.each([
  [["bash", "--norc"], "source <(tenon completions bash)"],
  [["zsh", "-f"], "autoload compinit; compinit -u; source <(tenon completions zsh)"],
  [["fish", "--no-config", "--private"], "tenon completions fish | source"],
  [["elvish", "-norc", "-db", "/dev/null/db", "-sock", "/dev/null/sock"], "eval (tenon completions elvish | slurp)"],
])("%j completes commands, models and files", async (command, load) => {
  const terminal = openTerminal(withTenon(), [], { command, columns: 160 });
  terminal.submit(`${load}; echo loa''ded`);
  await terminal.shows(/^loaded/m);
  for (const [typed, whole] of [
    ["tenon daem", "tenon daemon"],
    [" --model mine/quick:", "--model mine/quick:8b"],
    [" --add-dir only", "--add-dir only-file.txt"],
  ]) {
    terminal.type(`${typed}\t`);
    await expect.poll(() => terminal.screen().replace(/ +/g, " ")).toContain(whole);
  }
});

const PWSH = process.env.PWSH ?? findProgram("pwsh", process.env);

test.skipIf(!PWSH)("PowerShell completes commands and models", () => {
  const { cwd, env } = withTenon();
  const script = `tenon completions powershell | Out-String | Invoke-Expression
    'tenon daem', 'tenon cron ', 'tenon --model mine/' | % { (TabExpansion2 $_).CompletionMatches[0].CompletionText }`;
  const quiet = {
    ...env,
    POWERSHELL_TELEMETRY_OPTOUT: "1",
    POWERSHELL_UPDATECHECK: "Off",
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
  };
  expect(execFileSync(PWSH, ["-NoProfile", "-Command", script], { cwd, env: quiet, encoding: "utf8" })).toBe(
    "daemon\nadd\nmine/quick:8b\n",
  );
});
