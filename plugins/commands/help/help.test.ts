import { spawnSync } from "node:child_process";
import { Commands } from "tenon/plugin-api/cli";
import { commandHelp } from "tenon/plugin-api/kit/help-text";
import { manualPages } from "tenon/plugin-api/kit/plugin-paths";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { pluginFiles } from "../../../fixtures/plugin-files.ts";
import { Project } from "../../../fixtures/project.ts";
import { pageText } from "./pages.ts";

/** Every command but these must take --json. */
const NO_REPORT = [
  // They talk with the user, or run until they are stopped.
  "acp, agent attach, config edit, demo, gateway run, mcp serve, onboard autonomy, onboard channel, onboard identity, worker",
  // They print one thing, in a format of its own.
  "a2a card, auth print-api-key, auth print-bearer-token, completions, config schema, help, man, squash-message, trajectories export",
  // They do one thing, and their exit code says whether it worked.
  "gateway pairing approve, gateway pairing revoke, plan check-page, plugin disable, plugin enable, plugin link, plugin new, remote off",
].flatMap((names) => names.split(", "));

test("every command has help of its own, and every report takes --json", async () => {
  const { scope } = await bootFixture();
  const commands = [...scope.list(Commands).values()];
  expect(commands.length).toBeGreaterThan(120);

  for (const { name, data } of commands) {
    const flags = Object.entries(data.flags ?? {});
    expect(
      [name, data.description, ...flags.map(([, flag]) => flag.description)].every((text) => text?.length > 2) || name,
    ).toBe(true);
    for (const part of [`Usage: tenon ${name}`, data.description, ...flags.map(([flag]) => `--${flag}`)])
      expect(commandHelp(scope, name)).toContain(part);
  }
  expect(commands.flatMap(({ name, data }) => (data.flags?.json ? [] : [name])).toSorted()).toEqual(
    NO_REPORT.toSorted(),
  );
});

test("help knows commands, groups and pages, even over broken settings", async () => {
  const project = new Project({ "../home/settings.json": "{" });
  const help = (...words) => tenon(project, ["help", ...words]);

  expect((await help("cron", "add")).stdout).toBe((await tenon(project, ["cron", "add", "--help"])).stdout);
  expect((await help("Sessions")).stdout).toMatch(/^SESSIONS\n[^]*\n {2}sessions list /);
  expect((await help("topics")).stdout).toMatch(/^sandbox +\w/m);
  expect(await help("sandbx")).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean sandbox?") });
  expect((await help("me", "fix", "this")).stderr).toContain("add -p");
});

test("a page keeps its words, and loses its markup", () => {
  const text = pageText(manualPages().get("settings"));
  expect(text).toContain('"plugins": ["./review.ts", "-builtin:powershell"]');
  expect(text).toMatch(/^ {2}Defaults\n {6}The manifest of the plugin/m);
  expect(text).not.toMatch(/\]\(|^\|/m);
});

test("the man page is sound roff, with a plugin's odd words kept as text", async () => {
  const commands = { odd: { description: ".SH not a \\fBheading" } };
  const { stdout: input } = await tenon(new Project(pluginFiles("odd", { contributes: { commands } })), ["man"]);
  const mandoc = (...args) => spawnSync("mandoc", args, { input, encoding: "utf8" }).stdout;

  expect(mandoc("-Tlint", "-Wwarning").replace(/.*missing date.*\n/, "")).toBe("");
  expect(mandoc("-Tutf8")).toContain(".SH not a \\fBheading");
});
