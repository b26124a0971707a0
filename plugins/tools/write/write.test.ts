import { readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

test("creates a file and its directories", async () => {
  const app = await bootFixture();
  const { details } = await app.call("write", { path: "a/b/f", content: "one\n$&\n" });
  expect(app.project.read("a/b/f")).toBe("one\n$&\n");
  expect(details.diff).toContain("@@ -0,0 +1,2 @@\n+one\n");
});

test.each([{}, { content: null }, { contents: "x" }])("%j is an error, not an empty file", async (args) => {
  const app = await bootFixture({ files: { old: "kept" } });
  for (const path of ["old", "new"]) {
    expect(await app.call("write", { path, ...args })).toMatchObject({
      isError: true,
      text: expect.stringContaining("content"),
    });
  }
  expect([app.project.read("old"), app.project.exists("new")]).toEqual(["kept", false]);
});

test("empty content empties a file", async () => {
  const app = await bootFixture({ files: { f: "old" } });
  await app.call("write", { path: "f", content: "" });
  expect(app.project.read("f")).toBe("");
});

test("keeps a byte order mark and CRLF, and says so", async () => {
  const app = await bootFixture({ files: { f: "\ufeffa\r\nb\r\n" } });
  expect((await app.call("write", { path: "f", content: "x\ny\n" })).text).toContain("were kept");
  expect(app.project.read("f")).toBe("\ufeffx\r\ny\r\n");
});

test("does not write back the U+FFFD that read showed for other encodings", async () => {
  const bytes = Buffer.from("caf\xe9\n", "latin1");
  const app = await bootFixture({ files: { f: bytes } });
  expect((await app.call("write", { path: "f", content: "caf\ufffd!\n" })).isError).toBe(true);
  expect(readFileSync(app.project.path("f"))).toEqual(bytes);
});

test("a dangling link stays, and its target is created", async () => {
  const app = await bootFixture();
  symlinkSync("d/target", app.project.path("link"));
  await app.call("write", { path: "link", content: "x" });
  expect([app.project.read("d/target"), app.project.read("link")]).toEqual(["x", "x"]);
});

test.each([
  ["d", /not a regular file/],
  ["new/", /names a directory/],
  ["d/f/x", /a part of it is a file/],
  ["loop", /links lead in a circle/],
])("names the cause when %s cannot be a file", async (path, message) => {
  const app = await bootFixture({ files: { "d/f": "kept" } });
  symlinkSync("loop", app.project.path("loop"));
  expect(await app.call("write", { path, content: "x" })).toMatchObject({
    isError: true,
    text: expect.stringMatching(message),
  });
});
