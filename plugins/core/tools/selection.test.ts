import fc from "fast-check";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { selectTools } from "./selection.ts";

const NAMES = ["read", "read_all", "bash", "a-b", "x"];
const PLAIN = { exclude: [], builtin: true, defaults: true };
const RUNS = { seed: 7, numRuns: 300 };

const candidates = fc.tuple(
  ...NAMES.map((name) => fc.record({ name: fc.constant(name), builtin: fc.boolean(), defaultActive: fc.boolean() })),
);
const names = fc.shuffledSubarray(NAMES, { minLength: 1 });
const adjustments = fc.array(
  fc.tuple(fc.constantFrom("+", "-"), fc.constantFrom(...NAMES)).map((pair) => pair.join("")),
  { minLength: 1 },
);
const defaultTools = fc.option(fc.oneof(names, adjustments), { nil: undefined });
const declared = (...args) => [...selectTools(...args).declared];
const switches = fc.record({ builtin: fc.boolean(), defaults: fc.boolean() });

test("a list of names gives exactly those that are not excluded, in a fixed order", () => {
  fc.assert(
    fc.property(
      candidates,
      defaultTools,
      switches,
      names,
      fc.subarray(NAMES),
      (all, defaults, flags, select, exclude) => {
        expect(declared(all, defaults, { ...flags, select, exclude })).toEqual(
          NAMES.filter((name) => select.includes(name) && !exclude.includes(name)),
        );
      },
    ),
    RUNS,
  );
});

test("the last adjustment of a tool decides, and the other tools keep their default", () => {
  fc.assert(
    fc.property(candidates, defaultTools, switches, adjustments, (all, defaults, flags, select) => {
      const before = declared(all, defaults, { ...PLAIN, ...flags });
      const isOn = (name) =>
        select.findLast((entry) => entry.slice(1) === name)?.startsWith("+") ?? before.includes(name);
      expect(declared(all, defaults, { ...PLAIN, ...flags, select })).toEqual(NAMES.filter(isOn));
    }),
    RUNS,
  );
});

const extra = `export default (ctx) => void ctx.contribute({ kind: "point", name: "tools" }, "extra",
  { description: "More.", input: { type: "object" }, run: () => ({ text: "" }) });`;

async function offered(args) {
  const app = await bootFixture({
    files: { "extra.ts": extra },
    model: [reply("ok")],
    args: ["-e", "./extra.ts", ...args],
  });
  const { error } = await app.prompt();
  return error ?? (app.model.requests[0].body.tools ?? []).map((tool) => tool.function.name).toSorted();
}

test.each([
  ["--tools read,ls", ["ls", "read"]],
  ["-t e*", ["edit", "extra"]],
  ["-t e* -xt edit", ["extra"]],
  ["--no-builtin-tools", ["extra"]],
  ["-nbt -t +grep,-extra", ["grep"]],
  ["--no-tools", []],
  ["-nt -t +read", ["read"]],
  ['--set defaultTools=["ls"]', ["extra", "ls"]],
])("%s offers %j", async (args, expected) => {
  expect(await offered(args.split(" "))).toEqual(expected);
});

test.each(["-t raed", "-xt raed", "-t read,+ls", "-t +r*"])("%s is a usage error", async (args) => {
  expect(await offered(args.split(" "))).toMatchObject({ code: "bad_tools", exitCode: 2 });
});
