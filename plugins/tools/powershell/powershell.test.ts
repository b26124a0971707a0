import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { Project } from "../../../fixtures/project.ts";

const onPath = (process.env.PATH ?? "").split(delimiter).map((directory) => join(directory, "pwsh"));
const pwsh = process.env.PWSH ?? onPath.find((path) => existsSync(path));
const args = ["--yes", "--tools", "powershell"];

describe.skipIf(!pwsh)("with PowerShell installed", () => {
  test.each([
    [`$a = 'it''s "中"'\nWrite-Output "$a $(1 + 1)" # a comment`, `it's "中" 2`, false],
    ["sh -c 'echo out; exit 7'", "out\nExit code 7.", true],
    ["sh -c 'exit 7'; 'recovered'", "recovered", false],
    ["Get-Item absent", expect.stringMatching(/^Get-Item: Cannot find path[^]*\nExit code 1\.$/), true],
    ["[pscustomobject]@{ Name = 'row' }; sh -c 'exit 7'", expect.stringMatching(/Name\n-+\nrow\s+Exit code 7/), true],
    ["[pscustomobject]@{ Name = 'row' }", expect.stringMatching(/Name\n-+\nrow$/), false],
    ["Read-Host Password", expect.stringContaining("NonInteractive"), true],
    ["$null; 1 / 0; 'goes on'", expect.stringMatching(/divide by zero[^]*goes on$/), false],
    ["'a', 'b' | Select-String b | Format-List Line", expect.stringMatching(/Line : b$/), false],
    ["if (", expect.stringContaining("Missing"), true],
    ["[pscustomobject]@{ Name = 'row' }; exit 3", expect.stringMatching(/row\s+Exit code 3/), true],
    ["'before'; throw 'boom'", expect.stringMatching(/^before\n[^]*boom[^]*Exit code 1/), true],
    ["using namespace System.IO; [Path]::GetExtension(‘a.txt’)", ".txt", false],
  ])("%s", async (command, text, isError) => {
    const project = new Project();
    const env = { PATH: `${dirname(pwsh)}:${project.env.PATH}`, DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1" };
    const app = await bootFixture({ project, args, env });
    expect(await app.call("powershell", { command })).toMatchObject({ text, isError });
  });
});

test("says so when PowerShell is not installed", async () => {
  const project = new Project();
  const app = await bootFixture({ project, args, env: { PATH: project.cwd } });
  expect((await app.call("powershell", { command: "1" })).text).toMatch(/Cannot start pwsh.*not installed/);
});
