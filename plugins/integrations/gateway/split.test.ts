import fc from "fast-check";
import { expect, test } from "vitest";
import { split } from "./split.ts";

test("each piece fits once escaped, no character is halved, and nothing but blanks is lost", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", " ", "\n", "&", "😀"), maxLength: 400, size: "max" });
  const escape = (text) => text.replaceAll("&", "&amp;");
  fc.assert(
    fc.property(texts, fc.integer({ min: 10, max: 80 }), (text, maxLength) => {
      const pieces = split(text, { maxLength, escape });
      expect(pieces.filter((piece) => piece.length > maxLength || !piece.isWellFormed() || !piece.trim())).toEqual([]);
      expect(pieces.map((piece) => piece.replaceAll("&amp;", "&").replace(/\s/g, "")).join("")).toBe(
        text.replace(/\s/g, ""),
      );
    }),
    { seed: 1 },
  );
});

test("a piece ends at a paragraph if one is near", () => {
  expect(split("one two three\n\nfour five six", { maxLength: 22 })).toEqual(["one two three\n\n", "four five six"]);
});
