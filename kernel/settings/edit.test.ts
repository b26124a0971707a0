import fc from "fast-check";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import { expect, test } from "vitest";
import { editSettings } from "./edit.ts";
import { parseSettings } from "./formats.ts";

const list = fc.array(fc.constantFrom("a", "-b", "c, d", "007", "#e"), { maxLength: 4 });
const quoted = (items) => items.map((item) => JSON.stringify(item));
const notesIn = (text) => text.split("note").length - 1;
const styleOf = (file, text) => ({
  isStrictJson: file === "s.json" && tryParseJson(text) !== undefined,
  isCrlf: text.includes("\r\n") && !/[^\r]\n/.test(text),
  hasMark: text.startsWith("\ufeff"),
});

test.each([
  ["one-line JSON", "s.json", (items) => JSON.stringify({ list: items, other: 1 })],
  ["indented JSON", "s.json", (items) => JSON.stringify({ other: 1, list: items }, null, "\t")],
  [
    "JSON with comments",
    "s.jsonc",
    (items) =>
      `\ufeff{"other": 1, // note\r\n"list": [\r\n${quoted(items)
        .map((item) => `${item}, // note\r\n`)
        .join("")}],}`,
  ],
  ["YAML", "s.yaml", (items) => `# note\r\nother: 1 # note\r\nlist: [${quoted(items).join()}]\r\n`],
])("any change to a list in %s gives that list and keeps the rest", (_, file, write) => {
  fc.assert(
    fc.property(list, fc.option(list, { nil: undefined }), (before, after) => {
      const text = write(before);
      const edited = editSettings(file, text, ["list"], () => after);
      expect(parseSettings(file, edited)).toEqual({ other: 1, list: after });
      expect(styleOf(file, edited)).toEqual(styleOf(file, text));
      // Comments inside the list go only with the list itself.
      expect(notesIn(edited)).toBeGreaterThanOrEqual(after ? notesIn(text) : Math.min(1, notesIn(text)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("comments inside a YAML list survive an addition", () => {
  const text = "list:\n  # first\n  - a # why\n";
  expect(editSettings("s.yml", text, ["list"], (items) => [...items, "b"])).toBe(`${text}  - b\n`);
});

test.each([
  ["s.json", ""],
  ["s.json", "// note"],
  ["s.yaml", ""],
  ["s.yaml", "# note"],
])("%s holding only %j takes a nested key", (file, text) => {
  const edited = editSettings(file, text, ["a", "b"], () => 1);
  expect(parseSettings(file, edited)).toEqual({ a: { b: 1 } });
  expect(edited).toContain(text);
});

test.each([
  ["s.yaml", "a: # note\n"],
  ["s.json", '{ "a": 3 } // note'],
])("%s holding %j takes a key where there is no object yet", (file, text) => {
  const edited = editSettings(file, text, ["a", "b"], () => 1);
  expect([parseSettings(file, edited), notesIn(edited)]).toEqual([{ a: { b: 1 } }, 1]);
});

test("removing what is not there changes nothing", () => {
  expect(editSettings("s.yaml", "# note\n", ["a"], () => undefined)).toBe("# note\n");
});
