import fc from "fast-check";
import { expect, test } from "vitest";
import { BUILT_IN } from "../../resources/themes/built-in.ts";
import { highlight } from "./draw/highlight.bundle.ts";
import { markdownRows, settledLength } from "./draw/markdown.ts";
import { paletteOf, setColourDepth } from "./draw/palette.ts";
import { clean } from "./draw/rows.ts";
import { viewRows } from "./draw/views.ts";
import widthOf, { unstyled } from "./draw/width.ts";
import { TextBuffer } from "./editor/buffer.ts";
import { graphemesOf } from "./editor/graphemes.ts";
import { layOut, shown } from "./editor/layout.ts";
import { InputDecoder } from "./terminal/input.ts";

const RUNS = { seed: 6, numRuns: 150 };
setColourDepth(24);
const lookOf = (width) => ({
  width,
  clean,
  paint: paletteOf(BUILT_IN.dark()),
  assets: { misses: 0, highlighter: { highlight } },
});
const textOf = (pieces, maxLength = 40) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((chosen) => chosen.join(""));
const WORDS = ["word ", "漢字", "👨‍👩‍👧", "e\u0301", "x".repeat(30), " ", "\t", "\n"];
const BLOCKS = [
  "# Title\n",
  "Some **bold** text\n",
  "\n",
  "- item\n",
  "  - inner 漢字\n",
  "1. first\n",
  "> quote\n",
  "```js\nconst a = 1;\n\nb();\n```\n",
  "| a | b |\n| - | - |\n| 1 | 2 |\n",
  "---\n",
];

function decoded(...chunks) {
  const events = [];
  const decoder = new InputDecoder((event) => events.push(event));
  for (const chunk of chunks) decoder.write(chunk);
  return events;
}

test.each([
  ["\x1b[13;2u", "shift+enter"],
  ["\x1b[27;2;13~", "shift+enter"],
  ["\x1b[99;133u", "ctrl+c"],
  ["\x1b[112;6u", "ctrl+shift+p"],
  ["\x1b[1;5H", "ctrl+home"],
  ["\x1bOA", "up"],
  ["\x1b\x7f", "alt+backspace"],
  ["\x1f", "ctrl+-"],
  ["\n", "ctrl+j"],
])("%j is %s", (bytes, key) => {
  expect(decoded(bytes)).toEqual([{ type: "key", key }]);
});

test("input means the same wherever it is cut into chunks", () => {
  const pieces = [
    "a",
    "漢",
    "\r",
    "\x1b[A",
    "\x1b[99;5u",
    "\x1bb",
    "\x1b[<64;3;4M",
    "\x1b[200~x\r\x1b[A\x1b[201~",
    "\x1b]11;rgb:ffff/0000/1010\x1b\\",
  ];
  const property = fc.property(textOf(pieces, 8), fc.integer({ min: 1, max: 9 }), (bytes, size) => {
    expect(decoded(...(bytes.match(new RegExp(`[^]{1,${size}}`, "g")) ?? []))).toEqual(decoded(bytes));
  });
  fc.assert(property, RUNS);
});

test("the editor's rows hold all the text, fit their width, and split no grapheme", () => {
  const property = fc.property(textOf(WORDS, 80), fc.integer({ min: 4, max: 50 }), (text, width) => {
    const rows = layOut(text, width);
    const graphemes = [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);
    expect(graphemesOf(text)).toEqual(graphemes);
    expect(rows.flatMap((row) => graphemesOf(row.text))).toEqual(graphemes.filter((each) => each !== "\n"));
    expect(rows.filter((row) => widthOf(shown(row.text)) > width || !text.startsWith(row.text, row.start))).toEqual([]);
  });
  fc.assert(property, RUNS);
});

test("cuts in a row are put back together, and undo takes back a word at a time", () => {
  const buffer = new TextBuffer();
  const after = (...actions) => (actions.forEach((action) => buffer.perform(`tui.editor.${action}`)), buffer.text);
  for (const character of "one two three") buffer.type(character);
  expect(after("deleteWordBackward", "deleteWordBackward")).toBe("one ");
  expect(after("cursorLineStart", "deleteWordForward", "cursorLineEnd", "yank")).toBe(" one");
  expect(after("yankPop")).toBe(" two three");
  expect(after("undo", "undo", "undo", "undo", "undo")).toBe("one two three");
  expect(after("undo")).toBe("one two");
});

test("whatever a view holds, its rows fit the width and hold no control but styles", () => {
  const text = textOf([...WORDS, ...BLOCKS, "\x1b[2J", "\r", "\x9b", "&#27;", "@@ -1,9 +1,9 @@\n+", "[a](b)"]);
  const property = fc.property(text, fc.integer({ min: 30, max: 90 }), (source, width) => {
    const views = [
      ...["text", "markdown", "code", "diff"].map((type) => ({ type, text: source, language: "js" })),
      { type: "table", head: ["a", "b"], rows: [[source, "short"]] },
      { type: "list", items: [{ text: source, depth: 2 }] },
    ];
    const rows = views.flatMap((view) => viewRows(view, lookOf(width)));
    expect(rows.filter((row) => widthOf(row) > width || /\p{Cc}|cannot be drawn/u.test(unstyled(row)))).toEqual([]);
  });
  fc.assert(property, { ...RUNS, numRuns: 60 });
});

test("Markdown that is drawn as it streams ends up as it would be drawn whole", () => {
  const property = fc.property(textOf(BLOCKS, 12), fc.integer({ min: 1, max: 20 }), (source, size) => {
    const parts = [""];
    for (const delta of source.match(new RegExp(`[^]{1,${size}}`, "g")) ?? []) {
      const open = parts.pop() + delta;
      const length = settledLength(open);
      parts.push(open.slice(0, length), open.slice(length));
    }
    const drawn = (text) => markdownRows(text, lookOf(60)).join("\n");
    expect(parts.map(drawn).filter(Boolean).join("\n\n")).toBe(drawn(source));
  });
  fc.assert(property, RUNS);
  expect(settledLength("One.\n\nTwo.\n")).toBe(6);
});

test("a diff shows every changed line, those that look like headings too", () => {
  const text = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n--- old comment\n+++ new\n same\n";
  const rows = viewRows({ type: "diff", text }, lookOf(40)).map((row) => unstyled(row).trimEnd());
  expect(rows).toEqual(["q.sql", "  9 - -- old comment", "  9 + ++ new", " 10   same"]);
});
