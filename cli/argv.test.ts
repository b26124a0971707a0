import fc from "fast-check";
import { expect, test } from "vitest";
import { checkFlags, parseArgs } from "./argv.ts";

const table = new Map([
  ["no-note", { type: "string", short: "nn", repeat: true }],
  ["on", { type: "boolean", short: "n" }],
  ["colours", { type: "list", choices: ["red", "blue"] }],
  ["maybe", { type: "string", optionalValue: true, choices: ["yes"] }],
]);
const awkward = fc.constantFrom("007", "1e3", "0x10", "", " ", "true", "false", "-", "-1", "-x", "--x", "a=b", "a\nb");
const value = fc.oneof(
  awkward,
  fc.string({ unit: "grapheme" }).filter((text) => !/^-(-|n)|\0/.test(text)),
);
const word = value.filter((text) => !/^--?[a-z]/i.test(text));

test("values, words and literals arrive as typed", () => {
  fc.assert(
    fc.property(value, value, fc.array(word), fc.array(value), (spaced, inline, words, literals) => {
      const args = parseArgs(["-nn", spaced, `--no-note=${inline}`, "--on", ...words, "--", ...literals], table);
      expect(args.strings("no-note")).toEqual([spaced, inline]);
      expect(args).toMatchObject({ positionals: words, literals, misused: [], unknown: [] });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("choices bind every item of a list, but not an optional value that is left out", () => {
  const check = (...argv) => checkFlags(parseArgs(argv, table), table);
  expect(() => check("--maybe", "--colours", "red, blue")).not.toThrow();
  expect(() => check("--colours", "green,red")).toThrow(`--colours cannot be "green"`);
});
