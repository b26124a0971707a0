import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { expect, test } from "vitest";
import { ROOT } from "../../../cli/build/source-tree.ts";
import { bootFixture } from "../../../fixtures/boot.ts";
import { processesOf, runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { newErrors } from "./new-errors.ts";

const SLOW = { timeout: 120_000 };
const POLL = { timeout: 60_000 };
const FILES = {
  "tsconfig.json": { compilerOptions: { strict: true, module: "preserve", types: [] } },
  "a.ts": `export const old: number = "old";\nexport function add(x: number) {\n  return x;\n}\n`,
  "b.ts": `\ufeffimport { add } from "./a";\r\nexport const face = ["😀", add(1)];\r\n`,
};
const ADD = { path: "b.ts", line: 2, symbol: "add" };

/** LSP_PATH puts another TypeScript server in the place of the repository's own. */
const PROGRAMS = realpathSync(process.env.LSP_PATH ?? join(ROOT, "node_modules/.bin"));
/** The sandbox has a /tmp of its own, so it cannot run a server from a checkout there. */
const REAL = PROGRAMS.startsWith("/tmp/") ? ["--yolo"] : [];

async function boot(args = REAL, files = {}) {
  const env = { PATH: `${PROGRAMS}:${process.env.PATH}`, TENON_LSP_DIAGNOSTICS: "true", TENON_LSP_WAIT_MS: "60000" };
  const flags = ["--tools", "+lsp", "--allow", "lsp", ...args];
  const app = await bootFixture({ files: { ...FILES, ...files }, args: flags, env });
  const edit = async (path, oldText, newText) => (await app.call("edit", { path, oldText, newText })).text;
  return { ...app, edit, read: (path) => readFileSync(app.project.path(path), "utf8") };
}

/** A server that only marks that it ran, and exits. */
const marking = [
  "--set",
  `lsp.servers=${JSON.stringify({ mark: { command: ["touch", "ran"], languages: { ".ts": "ts" } } })}`,
];

test("an edit carries the errors that it caused, in other edited files too, and no old one", SLOW, async () => {
  const app = await boot();
  expect(await app.edit("a.ts", "export const", "// Moved.\nexport const")).toBe("Replaced 1 place in a.ts.");
  expect(await app.edit("b.ts", "add(1)", `add("1")`)).toMatch(
    /new errors:\nb\.ts:2:32: Argument of type 'string'[^\n]*$/,
  );
  expect(await app.edit("b.ts", `add("1")`, "add(2)")).toBe("Replaced 1 place in b.ts.");
  expect(await app.edit("a.ts", "x: number", "x: string")).toMatch(/new errors:\nb\.ts:2:32: [^\n]*$/);
  expect((await app.call("write", { path: "c.ts", content: "export const c = nowhere;\n" })).text).toContain(
    "c.ts:1:18: Cannot find name",
  );
  await (await app.session()).close();
  await expect.poll(() => processesOf(app.project), POLL).toEqual([]);
});

test("errors that come late are a notice", SLOW, async () => {
  const app = await boot([...REAL, "--set", "lsp.waitMs=0"]);
  expect(await app.edit("a.ts", "return x", "return y")).toBe("Replaced 1 place in a.ts.");
  const told = async () => {
    await app.call("read", { path: "a.ts" });
    return app.model.requests.at(-1).raw.match(/The earlier change[^"]*/)?.[0] ?? "";
  };
  await expect.poll(told, { ...POLL, interval: 300 }).toContain("caused new errors:\\na.ts:3:10: Cannot find name 'y'");
});

test("definition, references and a rename that can be undone, with files that a command made", SLOW, async () => {
  const app = await boot();
  expect((await app.call("lsp", { action: "definition", ...ADD })).text).toBe(
    "a.ts:2: export function add(x: number) {",
  );
  app.project.write({ "c.ts": `import * as a from "./a";\na.add(3);\n` });
  const references = async () => (await app.call("lsp", { action: "references", ...ADD })).text;
  await expect.poll(references, POLL).toContain("c.ts:2: a.add(3);");
  expect((await app.call("lsp", { action: "references", ...ADD, line: 3 })).text).toContain("add is not on line 3");

  const renamed = await app.call("lsp", { action: "rename", path: "a.ts", line: 2, symbol: "add", newName: "plus" });
  expect(renamed.details.written).toHaveLength(3);
  expect([app.read("b.ts"), app.read("c.ts")]).toEqual([
    FILES["b.ts"].replaceAll("add", "plus"),
    expect.stringContaining("a.plus(3)"),
  ]);
  await (await app.scope.load(Checkpoints)).restore(await app.session(), {});
  expect([app.read("a.ts"), app.read("b.ts")]).toEqual([FILES["a.ts"], FILES["b.ts"]]);
});

test("a rename that may not write one file writes none", SLOW, async () => {
  const app = await boot([...REAL, "--deny", "write(./b.ts)"]);
  const result = await app.call("lsp", { action: "rename", path: "a.ts", line: 2, symbol: "add", newName: "plus" });
  expect(result.details.refused.reason).toContain("b.ts");
  expect(app.read("a.ts")).toBe(FILES["a.ts"]);
});

test("a server that dies fails no edit, and is named", SLOW, async () => {
  const app = await boot(marking);
  expect(await app.edit("a.ts", "return x", "return y")).toBe("Replaced 1 place in a.ts.");
  expect(existsSync(app.project.path("ran"))).toBe(true);
  await expect.poll(() => app.warnings.join(), POLL).toContain("The language server mark exited");
});

test.each([
  ["its .tenon is not trusted", [], { ".tenon/settings.json": {} }],
  ["-na is given", ["-na"], {}],
  ["a command would need approval", ["--set", 'permissions.ask=["bash"]'], {}],
])("no server starts where %s", async (_, args, files) => {
  const app = await boot([...marking, ...args], files);
  expect(await app.edit("a.ts", "return x", "return y")).toBe("Replaced 1 place in a.ts.");
  expect((await app.call("lsp", { action: "definition", ...ADD })).isError).toBe(true);
  expect(existsSync(app.project.path("ran"))).toBe(false);
});

test("only a run that writes activates the plugin", async () => {
  const activates = async (step) => {
    const { stderr } = await runScripted(new Project(), [step, reply("Done.")], ["--debug", "-p", "Go."]);
    return stderr.includes("activated builtin:lsp");
  };
  expect(await activates(callTool("read", { path: "a.txt" }))).toBe(false);
  expect(await activates(callTool("write", { path: "a.txt", content: "" }))).toBe(true);
});

test("moving old errors makes none new, and each added one is reported once", () => {
  const finding = fc.record({
    path: fc.constantFrom("a", "b"),
    message: fc.constantFrom("x", "y"),
    source: fc.constantFrom("1", "2"),
    line: fc.nat(),
  });
  const holds = (old, added) => {
    const moved = old.map((error) => ({ ...error, line: error.line + 1 }));
    expect(newErrors(old, [...added, ...moved])).toHaveLength(added.length);
  };
  fc.assert(fc.property(fc.array(finding), fc.array(finding), holds), { seed: 8 });
});
