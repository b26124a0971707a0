import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { Ui } from "tenon/plugin-api/ui";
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

/** Gives the session a user who answers every question alike. */
async function answering(app, answer) {
  const questions = [];
  (await app.session()).scope.provide(Ui, { select: async (question) => (questions.push(question), answer) });
  return questions;
}

test("a rename is one question, with the diff of every file", SLOW, async () => {
  const app = await boot(["--disable", "sandbox", "--permission-mode", "ask", "--set", 'permissions.ask=["write"]']);
  const questions = await answering(app, "Allow once");
  await app.call("lsp", { action: "rename", path: "a.ts", line: 2, symbol: "add", newName: "plus" });
  expect(questions).toMatchObject([
    { view: { type: "diff", text: expect.stringMatching(/^(?=[^]*function plus)(?=[^]*plus\(1\))/) } },
  ]);
  expect(app.read("a.ts")).toContain("function plus");
});

test.each([
  ["trusted, the user is asked once", { ".tenon/settings.json": {} }, 1],
  ["without a .tenon, nobody is asked", {}, 0],
])("with no sandbox in a project that is %s", async (_, files, count) => {
  const app = await bootFixture({
    files: { ...FILES, ...files },
    args: ["-a", "--disable", "sandbox", ...marking],
    env: { TENON_LSP_DIAGNOSTICS: "true" },
  });
  const questions = await answering(app, "Refuse");
  for (const content of ["one", "two"]) await app.call("write", { path: "c.ts", content });
  expect([questions.length, existsSync(app.project.path("ran"))]).toEqual([count, false]);
});

/** Publishes an error for each line that says "bad", after a stale publication that must be passed over. */
const PUBLISHER = `
const rpc = require(${JSON.stringify(realpathSync(join(ROOT, "node_modules/vscode-jsonrpc/node.js")))});
const link = rpc.createMessageConnection(process.stdin, process.stdout);
const error = (message, line) => ({ message, range: { start: { line, character: 0 } } });
link.onRequest("initialize", () => ({ capabilities: {} }));
link.onNotification((_, { textDocument, contentChanges }) => {
  if (!textDocument) return;
  const { uri, version, text = contentChanges[0].text } = textDocument;
  const diagnostics = text.split("\\n").map(error).filter(({ message }) => message.includes("bad"));
  link.sendNotification("textDocument/publishDiagnostics", { uri, version: version - 1, diagnostics: [error("stale", 0)] });
  setTimeout(() => link.sendNotification("textDocument/publishDiagnostics", { uri, version, diagnostics }), 400);
});
link.listen();`;

test("a server from the settings, which only publishes its errors, works too", SLOW, async () => {
  const servers = { notes: { command: ["node", "server.cjs"], languages: { ".txt": "text" } } };
  const app = await boot(["--yolo", "--set", `lsp.servers=${JSON.stringify(servers)}`], {
    "server.cjs": PUBLISHER,
    "a.txt": "bad one\ngood",
  });
  expect(await app.edit("a.txt", "good", "bad two")).toMatch(/new errors:\na\.txt:2:1: bad two$/);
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
