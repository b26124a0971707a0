import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { Project } from "../../../fixtures/project.ts";

const args = ["--tools", "grep"];
const files = {
  ".gitignore": "ignored.ts\n",
  "ignored.ts": "needle\n",
  ".git/note": "needle\n",
  ".hidden": "needle\n",
  "src/a.ts": "one\nneedle\nthree\n",
  "src/b.md": "\ufeffNeedle\r\nf(x) --flag\r\n",
};

test.each([
  [{ pattern: "needle" }, ".hidden:1:needle\nsrc/a.ts:2:needle"],
  [{ pattern: "^needle$", ignoreCase: true, path: "src" }, "src/a.ts:2:needle\nsrc/b.md:1:Needle"],
  [{ pattern: "needle", glob: "*.{ts,js}" }, "src/a.ts:2:needle"],
  [{ pattern: "needle", glob: "**/*.ts" }, "src/a.ts:2:needle"],
  [{ pattern: "needle", glob: "!src/**" }, ".hidden:1:needle"],
  [{ pattern: "needle", glob: "!src/**", path: "src" }, "No matches."],
  [{ pattern: "needle", glob: "*.rs" }, "No matches."],
  [{ pattern: "needle", path: "ignored.ts" }, "ignored.ts:1:needle"],
  [{ pattern: "needle", context: 1 }, ".hidden:1:needle\nsrc/a.ts-1-one\nsrc/a.ts:2:needle\nsrc/a.ts-3-three"],
  [{ pattern: "f(x", literal: true }, "src/b.md:2:f(x) --flag"],
  [{ pattern: "--flag" }, "src/b.md:2:f(x) --flag"],
  [{ pattern: "f(x" }, expect.stringMatching(/unclosed group[^]*set literal/)],
  [{ pattern: "a\\nb" }, expect.stringMatching(/not allowed in a regex\nA pattern matches within one line/)],
  [{ pattern: "a", path: "absent" }, expect.stringContaining("does not exist")],
])("%j", async (input, text) => {
  expect((await (await bootFixture({ files, args })).call("grep", input)).text).toEqual(text);
});

test("stops at the limit, and cuts long lines", async () => {
  const app = await bootFixture({ files: { many: "hit\n".repeat(100_000), long: `far${"x".repeat(1e6)}\n` }, args });

  const lines = (await app.call("grep", { pattern: "hit" })).text.split("\n");
  expect(lines.slice(99)).toEqual(["many:100:hit", expect.stringContaining("raise limit")]);
  expect((await app.call("grep", { pattern: "far" })).text).toMatch(/^long:1:farx{497} \[.*\]$/);
});

test("reports odd names and binary files as what they are", async () => {
  const app = await bootFixture({
    files: { "-a:1\nb": "hit\n", bin: "hit\0", late: `late\n${"x\n".repeat(1e5)}\0`, z: "late\n" },
    args,
  });

  expect((await app.call("grep", { pattern: "hit" })).text).toBe("-a:1\nb:1:hit");
  expect((await app.call("grep", { pattern: "hit", path: "bin" })).text).toMatch(/^bin: binary file matches/);
  expect((await app.call("grep", { pattern: "late" })).text).toMatch(/^late:1:late\nlate: .*binary.*\nz:1:late$/);
});

test("a .gitignore above the repository hides nothing, and one outside git counts", async () => {
  const app = await bootFixture({ files: { ...files, "../.gitignore": "*.ts\n" }, args });
  expect((await app.call("grep", { pattern: "needle", glob: "*.ts" })).text).toBe("src/a.ts:2:needle");

  for (const path of [".git", "../.gitignore"]) rmSync(app.project.path(path), { recursive: true });
  expect((await app.call("grep", { pattern: "needle", glob: "*.ts" })).text).toBe("src/a.ts:2:needle");
});

test("a search does not enter tenon's own directory", async () => {
  const project = new Project({ "my [state]/keys.txt": "needle", "src/my [state]/f": "needle" });
  const app = await bootFixture({ project, args, env: { TENON_HOME: project.path("my [state]") } });
  expect((await app.call("grep", { pattern: "^needle" })).text).toBe("src/my [state]/f:1:needle");
});
