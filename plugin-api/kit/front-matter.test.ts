import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { FrontMatter } from "./front-matter.ts";

const words = fc.array(
  fc.constantFrom("use", "a:", "it's", '"x"', "#", "#1", "é", "-", "[b]", "\\", "---", "\n", "true", "|"),
  { minLength: 1, maxLength: 40 },
);
const styles = fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE", "BLOCK_FOLDED", "BLOCK_LITERAL");

test("whatever the YAML library writes is read back", () => {
  const property = fc.property(words, styles, fc.boolean(), (parts, defaultStringType, indentSeq) => {
    const description = `A ${parts.join(" ")} z`;
    const header = stringify(
      { metadata: { description: "inner" }, description, tools: ["read", "*"] },
      { defaultStringType, defaultKeyType: "PLAIN", indentSeq },
    );
    const matter = new FrontMatter(`---\n${header}---\nBody\n---\nmore`);
    expect([matter.text("description"), matter.list("tools"), matter.body]).toEqual([
      description.replace(/\s+/g, " "),
      ["read", "*"],
      "Body\n---\nmore",
    ]);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test("what is nearly YAML is read as it was meant", () => {
  const matter = new FrontMatter(
    '\n--- \n# note\nDescription: "Fast" mode: on\nread_only: Yes # safe\ntools: read,  bash\n---',
  );
  expect([matter.text("description"), matter.flag("read-only"), matter.list("tools")]).toEqual([
    '"Fast" mode: on',
    true,
    ["read", "bash"],
  ]);
  expect(new FrontMatter("---\rtools: read\r---\rText").list("tools")).toEqual(["read"]);
  expect(() => new FrontMatter("---\na: 1\na: 2\n---")).toThrow("twice");
  expect(() => new FrontMatter("---\ntools read\n---")).toThrow('"key:"');
});
