import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { tenon } from "../../../fixtures/cli.ts";
import { Project } from "../../../fixtures/project.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";

test("in a pipe the tour says what it is, really fixes the bug, and leaves nothing behind", async () => {
  const project = new Project();
  const { code, stdout } = await tenon(project, ["demo"], { stdin: { open: true } });
  expect(stdout).toMatch(/model is a recording[^]*FAIL .* pay 999[^]*\+ {2}const left[^]*pass .* pay 1000[^]*Fixed/);
  const left = readdirSync(project.env.TMPDIR).filter((name) => name.includes("demo"));
  expect([code, readdirSync(project.cwd), left]).toEqual([0, [".git"], []]);
});

test("on a terminal it asks, and claims no fix once the edit is refused", async () => {
  const terminal = openTerminal(new Project(), ["demo", "--frontend", "minimal"]);
  await terminal.shows("Choose 1 to 2");
  terminal.submit("2");
  await terminal.shows(/tour stops[^]*\n>/);
  terminal.submit("/reload");
  await terminal.shows("scratch session");
  terminal.submit("/diff");
  await terminal.shows("changed nothing");
  expect(terminal.history()).not.toContain("Fixed");
});
