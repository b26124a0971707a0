import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { aliasesOf } from "./lists.ts";
import { portableInput } from "./schema.ts";

const RUNS = { seed: 8, numRuns: 300 };

test("aliases are legal, distinct, and the same in any order", () => {
  const name = fc.oneof(fc.stringMatching(/^[a._/é]{1,3}$/), fc.stringMatching(/^a{70}[bc.]{1,2}$/));
  fc.assert(
    fc.property(fc.uniqueArray(name), (names) => {
      const aliases = aliasesOf("a-b", names);
      for (const alias of aliases.values()) expect(alias).toMatch(/^mcp__a_b__\w{1,54}$/);
      expect(new Set(aliases.values()).size).toBe(names.length);
      expect(aliasesOf("a-b", names.toReversed())).toEqual(aliases);
    }),
    RUNS,
  );
});

test("any schema of an object becomes valid JSON Schema with a plain root", () => {
  const junk = fc.constantFrom(
    true,
    null,
    1,
    -1,
    "any",
    "array",
    "(",
    "#",
    "#/$defs/a",
    "#/properties/a",
    [],
    ["a", "a"],
    ["null", "null"],
  );
  const plain = fc.constantFrom(
    "type",
    "required",
    "pattern",
    "$ref",
    "enum",
    "minimum",
    "maxItems",
    "nullable",
    "items",
  );
  const { schema } = fc.letrec((tie) => ({
    inner: fc.oneof({ maxDepth: 3 }, fc.dictionary(plain, junk), tie("schema")),
    map: fc.dictionary(fc.constantFrom("a", "$a", "_a", "a[]"), tie("inner"), { maxKeys: 3 }),
    schema: fc.record(
      {
        properties: tie("map"),
        $defs: tie("map"),
        items: tie("inner"),
        oneOf: fc.array(tie("inner"), { maxLength: 2 }),
      },
      { requiredKeys: [] },
    ),
  }));
  const ajv = new Ajv2020({ strict: false });
  fc.assert(
    fc.property(schema, (given) => {
      const { input } = portableInput(given);
      expect(ajv.validateSchema(input) || ajv.errorsText()).toBe(true);
      expect(input).not.toHaveProperty("anyOf");
      for (const key of Object.keys(input.properties)) expect(key).toMatch(/^[\w.-]{1,64}$/);
    }),
    RUNS,
  );
});
