// The files that users write, as they really save them.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { parseBound } from "tenon/plugin-api/kit/time-range";
import { readUserFile } from "tenon/plugin-api/kit/user-files";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { tenon } from "../fixtures/cli.ts";
import { Project } from "../fixtures/project.ts";
import { parseSettings } from "../kernel/settings/formats.ts";
import { readThemeFile } from "../plugins/resources/themes/theme-file.ts";

const saved = (content) => (path: string) => writeFileSync(path, content);
const pipe = (path: string) => execFileSync("mkfifo", [path]);
const brokenLink = (path: string) => symlinkSync("nowhere", path);
const latin1 = (text: string) => saved(Buffer.from(text, "latin1"));
const huge = (path: string) => (writeFileSync(path, ""), truncateSync(path, 2 ** 30));

function inHome(name: string, make: (path: string) => void) {
  const project = new Project();
  const path = join(project.home, name);
  mkdirSync(dirname(path), { recursive: true });
  make(path);
  return { project, path };
}

describe("the one reader", () => {
  test.each(["\ufeffé\nb", "é\r\nb", "é\rb"])("reads %j as the clean text", (text) => {
    expect(readUserFile(inHome("f", saved(text)).path)).toBe("é\nb");
  });

  test.each([
    ["UTF-16", saved(Buffer.from("\ufeffa", "utf16le")), "f is not UTF-8 text"],
    ["Latin-1", latin1("a\ncafé"), "f:2:4: this is not UTF-8"],
    ["a directory", mkdirSync, "f: it is a directory"],
    ["a pipe", pipe, "f: it is a pipe"],
    ["a broken link", brokenLink, "f: it is a link to nothing"],
    ["a gigabyte", huge, "f is over 16 MB"],
  ])("refuses %s", (_, make, message) => {
    expect(() => readUserFile(inHome("f", make).path)).toThrow(message);
  });

  test("takes /dev/null as empty, and stops at the limit in an endless stream", () => {
    expect(readUserFile("/dev/null")).toBe("");
    expect(() => readUserFile("/dev/zero", { mayBePipe: true })).toThrow("over 16 MB");
  });
});

test.each([
  ["settings.json", pipe, ["providers"], "it is a pipe"],
  ["settings.yaml", latin1("permissions:\n  deny: [read(café)]"), ["providers"], ":2:18: this is not UTF-8"],
  ["models.json", brokenLink, ["models", "list"], "a link to nothing"],
  ["auth.json", pipe, ["auth", "list"], "it is a pipe"],
  ["mcp.json", pipe, ["mcp", "list"], "it is a pipe"],
  ["plugins/a/plugin.json", huge, ["providers"], "over 16 MB"],
  ["skills/a/SKILL.md", pipe, ["skills", "list"], "it is a pipe"],
  ["Models.JSON", saved('{"providers":{"mine":{"baseUrl":1}}}'), ["models", "list"], "baseUrl must be"],
  ["plugins/a/Plugin.json", saved('{"id":"mine","apiVersion":1}'), ["plugin", "info", "mine"], "plugins/a"],
])("%s goes through it", async (name, make, args, message) => {
  const { stdout, stderr } = await tenon(inHome(name, make).project, args);

  expect(stdout + stderr).toContain(message);
});

test("a file is changed under the name that it has, and never when that would lose bytes", async () => {
  const other = inHome("MCP.json", saved('{"mcpServers":{"a":{"command":"a"}}}'));
  const old = inHome("mcp.json", latin1('{"mcpServers":{"a":{"command":"é"}}}'));

  for (const { project } of [other, old]) await tenon(project, ["mcp", "add", "b", "--", "b"]);

  expect(Object.keys(JSON.parse(readFileSync(other.path, "utf8")).mcpServers)).toEqual(["a", "b"]);
  expect(readFileSync(old.path, "latin1")).toBe('{"mcpServers":{"a":{"command":"é"}}}');
});

test("instructions with a byte that is not UTF-8 are still sent, with a warning", async () => {
  const app = await bootFixture({ files: { "AGENTS.md": Buffer.from("RULE_a café\rRULE_b", "latin1") } });

  await app.call("ls", {});

  expect(JSON.stringify(app.model.requests[0].body)).toContain("RULE_a caf\ufffd\\nRULE_b");
  expect(app.warnings.join()).toContain("AGENTS.md:1:11: this is not UTF-8");
});

test.each([
  ["```json\n{}\n```", "f:1:1: this is a Markdown code fence"],
  ["{\u201ca\u201d: 1}", "f:1:2: JSON takes only straight double quotes"],
  ['{\n\u00a0"a": 1}', "f:2:1: there is a no-break or wide space"],
])("JSON pasted as %j gets the cause named", (text, message) => {
  expect(() => parseJsonc(text, "f")).toThrow(message);
});

test("a theme is known by its name as one would type it", async () => {
  const { scope } = await bootFixture();
  const { path } = inHome("a.json", saved('{"name":" cafe\u0301 ","colors":{}}'));

  expect((await readThemeFile(path, scope)).name).toBe("caf\u00e9");
});

describe("limits", () => {
  const nest = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  const lines = (count: number, line: (at: number) => string) => Array.from({ length: count }, (_, at) => line(at));
  const laughs = lines(30, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`);

  test.each(["f.json", "f.yaml"])("%s may be 200 levels deep, and no more", (file) => {
    expect(parseSettings(file, `{"a": ${nest(199)},}`)).toEqual({ a: JSON.parse(nest(199)) });
    expect(() => parseSettings(file, `{"a": ${nest(200)},}`)).toThrow("nested more than 200 levels");
    expect(() => parseJsonc(nest(201), file)).toThrow("nested more than 200 levels");
  });

  test.each([
    ["aliases that multiply", ["a0: &a0 [x]", ...laughs].join("\n"), "over 1000 copies"],
    ["an alias in itself", "a: &a [*a, *a]", "nested more than 200 levels"],
    ["too many aliases", `a: &a x\nb: [${"*a, ".repeat(1001)}]`, "over 1000 aliases"],
    ["too much text", "#".repeat(2 ** 20 + 1), "over 1 MB"],
    ["a repeated key", "a: 1\nb: 2\na: 3", 'f.yaml:3:1: the key "a" appears twice'],
    ["a tab", "a:\n\tb: 1", "f.yaml:2:1: this line is indented with a tab"],
    ["a command that reads as a tag", "a: !cat key", "must be in quotes"],
  ])("YAML with %s is refused", (_, text, message) => {
    expect(() => parseSettings("f.yaml", text)).toThrow(message);
  });

  test("YAML may use one anchor a thousand times", () => {
    expect(parseSettings("f.yaml", `a: &a x\nb: [${"*a, ".repeat(1000)}]`).b).toEqual(lines(1000, () => "x"));
  });

  test("a call whose arguments are too deep is not run, and the model is told why", async () => {
    const app = await bootFixture();

    const result = await app.call("read", { path: "a", more: JSON.parse(nest(300)) });

    expect(result).toMatchObject({ isError: true, text: expect.stringContaining("nested more than 200 levels") });
  });

  test.each([
    ["a key", ["--set", `retry${".a".repeat(20_000)}=1`], "nested more than 200 levels"],
    ["a rule", ["--deny", `read(${"a".repeat(70_000)})`], "over 10000 characters"],
  ])("%s on the command line has one too", async (_, args, message) => {
    const run = await tenon(new Project(), [...args, "permissions", "list"]);

    expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });

  test.each(["2027-02-31", "999999y"])("%s is not a time", (text) => {
    expect(() => parseBound(text, "since")).toThrow("is not a time");
  });
});
