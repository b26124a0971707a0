import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const numbered = (count, width = 0) =>
  Array.from({ length: count }, (_, index) => `${index + 1}`.padEnd(width, "é") + "\n").join("");

async function read(content, args = {}) {
  return (await bootFixture({ files: { f: content } })).call("read", { path: "f", ...args });
}

test.each([
  ["a BOM and CRLF", "\ufeffa\r\nb\r\n", {}, "a\nb\n"],
  ["nothing", "", {}, "(The file is empty.)"],
  ["no last line feed", "a\nb", { offset: 2 }, "b"],
  [
    "more than was asked for",
    "a\nb\nc\n",
    { offset: 2, limit: 1 },
    "b\n\n[Lines 2-2 are shown. Continue with offset=3.]",
  ],
  ["too few lines", "a\nb\n", { offset: 3 }, "Line 3 is past the end: the file has 2 lines."],
  ["Latin-1", Buffer.from("caf\xe9", "latin1"), {}, expect.stringMatching(/^caf\ufffd\n.*not UTF-8/)],
  ["UTF-16", Buffer.from("\ufeffa", "utf16le"), {}, expect.stringMatching(/not UTF-8 text.*iconv/)],
])("reads a file with %s", async (_, content, args, text) => {
  expect((await read(content, args)).text).toEqual(text);
});

test.each([
  ["lines", numbered(4500)],
  ["bytes", numbered(700, 100)],
])("following the offsets gives each line once when the limit is in %s", async (_, content) => {
  const app = await bootFixture({ files: { f: content } });
  const pages = [];
  for (let offset = 1; offset;) {
    const { text } = await app.call("read", { path: "f", offset });
    const [page, next] = text.split(/\n\[Lines .* offset=(\d+)\.\]$/);
    pages.push(page);
    offset = Number(next);
  }
  expect(pages).toHaveLength(3);
  expect(pages.join("")).toBe(content);
});

test.each([
  ["fifo", /pipe, socket or device.*Use bash/],
  ["d", /is a directory. List it/],
  ["absent", /does not exist.*List its directory/],
])("says how to go on from %s", async (path, message) => {
  const app = await bootFixture({ files: { "d/f": "" } });
  execFileSync("mkfifo", [app.project.path("fifo")]);
  expect(await app.call("read", { path })).toMatchObject({ isError: true, text: expect.stringMatching(message) });
});

test("reads both ends of a 2 GB log", async () => {
  const app = await bootFixture({ files: { log: numbered(20_000) } });
  truncateSync(app.project.path("log"), 2 ** 31 + 1);
  appendFileSync(app.project.path("log"), "\nthe end\n");

  expect((await app.call("read", { path: "log" })).text).toMatch(/\n2000\n\n.*offset=2001\.\]$/);
  expect((await app.call("read", { path: "log", offset: 20_002 })).text).toBe("the end\n");
});

test("shows the start of a 5 MB line, and two ways to go on that work", async () => {
  const app = await bootFixture({ files: { FILE: `${"a".repeat(8192)}${"b".repeat(5e6)}\nnext\n` }, args: ["--yes"] });

  const { text } = await app.call("read", { path: "FILE" });

  expect(text).toMatch(/^a{8192}\n\[Line 1 is over 50 KB.*offset=2\.\]$/);
  expect((await app.call("bash", { command: /bash: (.*?)\. For/.exec(text)[1] })).text).toMatch(/^b+$/);
  expect((await app.call("read", { path: "FILE", offset: 2 })).text).toBe("next\n");
});
