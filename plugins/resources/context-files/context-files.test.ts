import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { processesOf, runScripted } from "../../../fixtures/cli.ts";
import { callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

/** Each file in these tests holds a word such as RULE_root. */
const rulesIn = (body) => [...JSON.stringify(body).matchAll(/RULE_([a-z]+)/g)].map(([, name]) => name);
const read = (path) => callTool("read", { path });

async function start(files, { links = {}, args = [], cwd = "." } = {}) {
  const app = await bootFixture({ files, args, model: [reply("ok")] });
  for (const [path, target] of Object.entries<string>(links)) symlinkSync(target, app.project.path(path));
  await (await app.open({ cwd })).prompt("go");
  const { body } = app.model.requests[0];
  return { rules: rulesIn(body), system: body.messages[0].content, warnings: app.warnings };
}

const tree = {
  "../home/AGENTS.md": "RULE_user",
  "../AGENTS.md": "RULE_above",
  "AGENTS.md": "RULE_root",
  "a/CLAUDE.md": "RULE_cwd",
  "a/b/AGENTS.md": "RULE_below",
};

test("the user's file comes first, then one from each directory down to the working one", async () => {
  expect((await start(tree, { cwd: "a" })).rules).toEqual(["user", "above", "root", "cwd"]);
});

test("-nc leaves out all of them, those of subdirectories too", async () => {
  const app = await bootFixture({ files: { ...tree, "a/f": "" }, args: ["-nc"] });
  await app.call("read", { path: "a/f" });
  expect(rulesIn(app.model.requests[1].body)).toEqual([]);
});

test.each([
  ["AGENTS.md before CLAUDE.md", { "AGENTS.md": "RULE_a", "CLAUDE.md": "RULE_b", ".cursorrules": "RULE_c" }, ["a"]],
  ["an override before both", { "AGENTS.override.md": "RULE_a", "AGENTS.md": "RULE_b" }, ["a"]],
  ["a name in another case", { "Agents.MD": "RULE_a" }, ["a"]],
  ["a file before a directory", { "agents.md/x": "RULE_a", "CLAUDE.md": "RULE_b" }, ["b"]],
  [
    "files that import each other once",
    { "AGENTS.md": "RULE_a @d/b.md", "d/b.md": "RULE_b @../AGENTS.md @b.md" },
    ["a", "b"],
  ],
  ["no import from code or an address", { "AGENTS.md": "`x @b.md y` me@b.md\n```\n@b.md\n```", "b.md": "RULE_b" }, []],
  [
    "other agents' rules that always apply",
    {
      "../home/AGENTS.md": "RULE_user",
      "GEMINI.md": "RULE_gemini",
      ".github/copilot-instructions.md": "RULE_copilot",
      ".cursor/rules/a.mdc": "\ufeff---\r\nalwaysApply: true\r\n---\r\nRULE_cursor",
      ".cursor/rules/b.mdc": "---\nglobs: *.py\nalwaysApply: false\n---\nRULE_python",
      ".windsurf/rules/a.md": "---\ntrigger: always_on\n---\nRULE_windsurf",
      ".clinerules/a.md": "RULE_cline",
    },
    ["user", "gemini", "copilot", "cursor", "windsurf", "cline"],
  ],
])("takes %s", async (_, files, rules) => {
  expect(await start(files)).toMatchObject({ rules, warnings: [] });
});

test("one file under several names is loaded once", async () => {
  const links = { "CLAUDE.md": "AGENTS.md", "a/AGENTS.md": "../AGENTS.md" };
  expect((await start({ "AGENTS.md": "RULE_a @CLAUDE.md", "a/f": "" }, { links, cwd: "a" })).rules).toEqual(["a"]);
});

test("a BOM and CRLF make no difference", async () => {
  const { system } = await start({ "AGENTS.md": "\ufeff@b.md\r\ntwo\r\n", "b.md": "RULE_b" });
  expect(system).toMatch(/">\n@b.md\ntwo\n<[^]*RULE_b/);
});

test.each([
  ["a link out of the project", {}, { "AGENTS.md": "../private.md" }, "leads outside"],
  ["an import from outside", { "AGENTS.md": "@../private.md" }, {}, "leads outside"],
  ["an import through a link", { "AGENTS.md": "@up/private.md" }, { up: ".." }, "leads outside"],
  ["another agent's link", {}, { ".cursorrules": "../private.md" }, "leads outside"],
  ["a link to a file of another kind", { ".env": "RULE_secret" }, { "AGENTS.md": ".env" }, "leads to"],
  ["a broken link", {}, { "AGENTS.md": "moved.md" }, "a link to nothing"],
  ["a huge file", { "AGENTS.md": "RULE_a ".repeat(50_000) }, {}, "over 256 KB"],
  ["UTF-16", { "AGENTS.md": Buffer.from("\ufeffRULE_a", "utf16le") }, {}, "save it as UTF-8"],
])("leaves out %s, with a warning", async (_, files, links, why) => {
  expect(await start({ "../private.md": "RULE_private", ...files }, { links })).toMatchObject({
    rules: [],
    warnings: [expect.stringContaining(why)],
  });
});

test("the user's own file may import from anywhere", async () => {
  expect((await start({ "../home/AGENTS.md": "@../notes.md", "../notes.md": "RULE_a" })).rules).toEqual(["a"]);
});

const nested = { "a/AGENTS.md": "RULE_a", "a/b/AGENTS.md": "RULE_b", "a/b/f": "x", f: "y" };

test("a subdirectory's file joins once, after all the results, and not again on resume", async () => {
  const project = new Project(nested);
  const calls = callTools(["read", { path: "a/b/f" }], ["read", { path: "f" }]);

  const { requests } = await runScripted(project, [calls, read("a/b/f"), reply("ok")], ["-p", "go"]);
  const resumed = await runScripted(project, [read("a/b/f"), reply("ok")], ["-c", "-p", "again"]);

  expect(requests[1].messages.slice(3).map((message) => [message.role, rulesIn(message)])).toEqual([
    ["tool", []],
    ["tool", []],
    ["user", ["a", "b"]],
  ]);
  expect([...requests, ...resumed.requests].map(rulesIn)).toEqual([[], ...Array(4).fill(["a", "b"])]);
});

test("it joins once even if the run that found it was aborted", async () => {
  const calls = callTools(["read", { path: "a/b/f" }], ["bash", { command: "sleep 300" }]);
  const app = await bootFixture({ files: nested, args: ["--yes"], model: [calls] });
  const running = app.prompt();
  await expect.poll(() => processesOf(app.project)).toContain("sleep 300");
  await (await app.session()).abort();
  await running;

  await app.call("read", { path: "a/b/f" });

  expect(rulesIn(app.model.requests.at(-1).body)).toEqual(["a", "b"]);
});

test.each(["node_modules/x", "../elsewhere"])("the file in %s does not join", async (directory) => {
  const files = { [`${directory}/AGENTS.md`]: "RULE_a", [`${directory}/f`]: "x" };
  const app = await bootFixture({ files, args: ["--yes"] });
  expect((await app.call("read", { path: `${directory}/f` })).text).toBe("x");
  expect(rulesIn(app.model.requests[1].body)).toEqual([]);
});
