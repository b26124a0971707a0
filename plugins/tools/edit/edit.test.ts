import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, TENON } from "../../../fixtures/cli.ts";
import { callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { applyEdits } from "./apply.ts";

const change = (oldText, newText, replaceAll = false) => ({ oldText, newText, replaceAll });

async function edit(content, ...edits) {
  const app = await bootFixture({ files: { f: content } });
  const result = await app.call("edit", { path: "f", edits });
  return { ...result, bytes: readFileSync(app.project.path("f")) };
}

test.each([
  ["CRLF", "a\r\nb\r\n", change("a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\n"],
  ["CRLF, everywhere", "a\r\nb\r\na\r\nb\r\n", change("a\nb", "x\ny", true), "x\r\ny\r\nx\r\ny\r\n"],
  ["CRLF, a line split in two", "ab\r\nc\r\n", change("ab", "a\nb"), "a\r\nb\r\nc\r\n"],
  ["CRLF quoted for an LF file", "a\nb\n", change("a\r\nb", "x\r\ny"), "x\ny\n"],
  ["mixed endings", "a\nb\r\nc\nd\r\n", change("c", "x"), "a\nb\r\nx\nd\r\n"],
  ["mixed endings inside the match", "a\nb\r\nc\nd\r\n", change("a\nb\nc\nd", "a\nb\nx\nd"), "a\nb\r\nx\nd\r\n"],
  ["a BOM", "\ufeffa\nb\n", change("a", "x"), "\ufeffx\nb\n"],
  ["a BOM in the old text", "\ufeffa\n", change("\ufeffa", "x"), "\ufeffx\n"],
  ["a BOM in the new text", "\ufeffa\n", change("a", "\ufeffx"), "\ufeffx\n"],
  ["replacement patterns", "a b c", change("b", "$& $$ $' $` $1"), "a $& $$ $' $` $1 c"],
  ["new text that holds the old", "a a", change("a", "aa$&", true), "aa$& aa$&"],
  ["an exact match beside a loose one", '“a” "a"', change('"a"', "x"), "“a” x"],
  ["decomposed accents", "cafe\u0301 the\u0301", change("caf\u00e9", "x"), "x the\u0301"],
  ["odd spaces, dashes and widths", "é\u00a0–\u2212Ａ…中", change("é --A...中", "x"), "x"],
  ["blanks at line ends", "a  \nb\t\nc \n", change("a\nb\nc", "a\nx\nc"), "a  \nx\nc \n"],
])("edits a file with %s", async (_, before, one, after) => {
  expect((await edit(before, one)).bytes.toString()).toBe(after);
});

test("a loose match changes only its own span, and the diff is against the real bytes", async () => {
  const before = "“top”  \r\nsay(“hi”) // it’s – so  \r\nend\u00a0 \r\n";

  const { bytes, details } = await edit(before, change('say("hi")', "say(1)"));

  expect(bytes.toString()).toBe("“top”  \r\nsay(1) // it’s – so  \r\nend\u00a0 \r\n");
  expect(details.diff).toContain("-say(“hi”) // it’s – so  \r\n");
  expect(applyPatch(before, details.diff)).toBe(bytes.toString());
});

test.each([
  ["Latin-1", Buffer.from("x=1\n//caf\xe9\n", "latin1")],
  ["UTF-16", Buffer.from("\ufeffx=1\n", "utf16le")],
  ["UTF-16 without a mark", Buffer.from("x=1\n", "utf16le")],
  ["GBK", Buffer.from("x=1\n//\xd6\xd0\xce\xc4\n", "latin1")],
])("refuses a %s file and leaves its bytes", async (_, bytes) => {
  expect(await edit(bytes, change("x=1", "x=2"))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/not UTF-8.*Use a command/),
    bytes,
  });
});

test.each([
  ["empty old text", [change("", "x")], /oldText is empty.*use write/],
  ["absent text", [change("zzzzzz", "x")], /not found. Read the file again/],
  ["nearly right text", [change("const total = 2;", "x")], /starts at line 2:\nconst total = 1;/],
  ["text found twice", [change("twice", "x")], /found 2 times \(lines 1, 3\).*replaceAll/],
  ["text that overlaps itself", [change("oo", "x")], /found 2 times/],
  ["one bad edit in a batch", [change("total", "sum"), change("absent", "x")], /edits\[1\].oldText was not found/],
  ["overlapping edits", [change("const total", "x"), change("total = 1", "y")], /overlap. Merge/],
  ["no change", [change("total", "total")], /change nothing/],
])("writes nothing for %s", async (_, edits, message) => {
  const before = "twice\nconst total = 1;\ntwice ooo\n";
  expect(await edit(before, ...edits)).toMatchObject({
    isError: true,
    text: expect.stringMatching(message),
    bytes: Buffer.from(before),
  });
});

test("an edit cannot cut a character in half", async () => {
  expect(await edit("a😀", change("\ud83d", "x"))).toMatchObject({ isError: true, bytes: Buffer.from("a😀") });
});

test.each([
  ["a JSON string", { edits: JSON.stringify([change("a", "b", true)]) }],
  ["one object", { edits: change("a", "b", true) }],
  ["arguments beside the path", change("a", "b", true)],
  ["a list, with replaceAll beside the path", { edits: [{ oldText: "a", newText: "b" }], replaceAll: true }],
])("takes edits as %s", async (_, args) => {
  const app = await bootFixture({ files: { f: "a a" } });
  expect((await app.call("edit", { path: "f", ...args })).text).toBe("Replaced 2 places in f.");
  expect(app.project.read("f")).toBe("b b");
});

test("a missing file is not created", async () => {
  const app = await bootFixture();
  expect((await app.call("edit", { path: "d/f", ...change("a", "b") })).text).toMatch(/does not exist.*use write/);
  expect(app.project.exists("d")).toBe(false);
});

test("two edits in one reply both land, one of them through a link", async () => {
  const calls = callTools(
    ["edit", { path: "f", ...change("a", "x") }],
    ["edit", { path: "link", ...change("b", "y") }],
  );
  const app = await bootFixture({ files: { f: "a b" }, model: [callTool("read", { path: "f" }), calls, reply("ok")] });
  symlinkSync("f", app.project.path("link"));

  await app.prompt();

  expect(app.project.read("f")).toBe("x y");
  expect(lstatSync(app.project.path("link")).isSymbolicLink()).toBe(true);
});

test.each([
  ["edit", change("a", "x")],
  ["write", { content: "x" }],
])("%s refuses a file that the user saved after the model read it, until it is read again", async (tool, args) => {
  const app = await bootFixture({ files: { f: "a 1", saved: "a 2" } });
  // The size and the time are the same, as after two saves in one tick of the clock.
  for (const name of ["f", "saved"]) utimesSync(app.project.path(name), 1000, 1000);
  await app.call("read", { path: "f" });
  renameSync(app.project.path("saved"), app.project.path("f"));

  expect((await app.call(tool, { path: "f", ...args })).text).toMatch(/has changed.*Read it again/);
  expect(app.project.read("f")).toBe("a 2");

  await app.call("read", { path: "f" });
  app.project.write({ f: "a, typed over" });
  expect((await app.call(tool, { path: "f", ...args })).isError).toBe(true);

  await app.call("read", { path: "f" });
  expect((await app.call(tool, { path: "f", ...args })).isError).toBe(false);
});

test.each(["755", "600"])("mode %s survives", async (mode) => {
  const app = await bootFixture({ files: { f: "a" } });
  chmodSync(app.project.path("f"), mode);

  await app.call("edit", { path: "f", ...change("a", "b") });

  expect(app.project.read("f")).toBe("b");
  expect((statSync(app.project.path("f")).mode & 0o777).toString(8)).toBe(mode);
});

test("a write that runs out of room leaves the old file whole, and nothing beside it", async () => {
  const before = `first\n${"filler\n".repeat(600_000)}`;
  const project = new Project({ f: before });
  const command = ["bash", "-c", 'ulimit -f 2048; exec "$@"', "-", process.execPath, TENON];

  const script = [callTool("edit", { path: "f", ...change("first", "second") }), reply("ok")];
  // A checkpoint would run out of room first.
  const { requests } = await runScripted(project, script, ["--no-session", "-p", "go"], { command });

  expect(requests[1].messages.at(-1).content).toMatch(/Cannot write .*EFBIG.*It is as it was/);
  expect(project.read("f") === before).toBe(true);
  expect(readdirSync(project.cwd)).toEqual([".git", "f"]);
});

test("any edit changes its span as asked, keeps every other byte, and has a diff that applies", async () => {
  const app = await bootFixture();
  const text = (...units) =>
    fc.string({
      unit: fc.constantFrom("a", "b", " ", "\n", "$&", "“", "…", "😀", ...units),
      maxLength: 40,
      size: "max",
    });
  const around = text("\r\n", "\t", "e\u0301", "\n");
  let serial = 0;

  const property = fc.asyncProperty(
    fc.record({
      mark: fc.constantFrom("", "\ufeff"),
      head: around,
      inner: around,
      tail: around,
      newText: text(),
      loose: fc.boolean(),
    }),
    async ({ mark, head, inner, tail, newText, loose }) => {
      const [path, before] = [`f${serial++}`, `${mark}${head}<${inner}>${tail}`];
      const quoted = `<${inner}>`.replaceAll("\r\n", "\n");
      const oldText = loose ? quoted.replaceAll("“", '"').replace(/[ \t]+\n/g, "\n") : quoted;
      app.project.write({ [path]: before });

      const { details } = await app.call("edit", { path, edits: [{ oldText, newText: `[${newText}]` }] });

      const after = app.project.read(path);
      const [, start, middle, end] = /^([^]*)\[([^]*)\]([^]*)$/.exec(after);
      const plain = (value) =>
        loose ? value.replaceAll("“", '"').replace(/[ \t]*\r?\n/g, "\n") : value.replaceAll("\r\n", "\n");
      expect([start, plain(middle), end]).toEqual([mark + head, plain(newText), tail]);
      expect(applyPatch(before, details.diff, { autoConvertLineEndings: false })).toBe(after);
    },
  );
  await fc.assert(property, { seed: 20, numRuns: 100 });
});

test("the diff of an edit deep in a large file has the right line numbers", async () => {
  const before = Array.from({ length: 300_000 }, (_, index) => `line ${index + 1}\n`).join("");

  const { details } = await edit(before, change("line 200000\n", "x\n"));

  expect(details.diff).toContain("@@ -199997,7 +199997,7 @@\n line 199997\n");
});

test.each([
  ['s = "x²…"; a = 1\n', 's = "x2..."; a = 1', 's = "x2..."; a = 2', 's = "x²…"; a = 2\n'],
  ["say “hi” – now", 'say "hi" - now', 'say "bye" - now', "say “bye” – now"],
  ["“a” 1\r\n“b” 2\r\n", '"a" 1\n"b" 2\n', '"a" 3\n"b" 4\n', "“a” 3\r\n“b” 4\r\n"],
  ["“a” 1 “b”\r\n", '"a" 1 "b"', '"a" 2\n3 "b"', "“a” 2\r\n3 “b”\r\n"],
  ["wait… 1", "wait... 1", "wait. 1", "wait. 1"],
])("a loose match in %j keeps the characters that the edit only quotes", (source, oldText, newText, expected) => {
  expect(applyEdits(source, [{ oldText, newText }]).text).toBe(expected);
});
