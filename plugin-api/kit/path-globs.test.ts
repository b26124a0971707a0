import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { pathMatcher } from "./path-globs.ts";
import { NOT_SECRET, SECRET_FILES } from "./secret-files.ts";

const NAMES = "a .env .ENV x.env .env.example k.pem .ssh .config gh node_modules testdata id_rsa (b) a\nb".split(" ");
const GLOBS = [...SECRET_FILES, ...NOT_SECRET, "/**/*", "/**/**/a", "/**/a/**", "/a/(b)", "/**/{a,gh/**}", "/**/a|gh"];

test("it matches what picomatch does", () => {
  const paths = fc
    .array(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 4 })
    .map((parts) => `/${parts.join("/")}`);
  const samples = fc.sample(paths, { seed: 1, numRuns: 2000 });
  for (const glob of GLOBS) {
    const expected = picomatch(glob, { dot: true, flags: "is" });
    expect([glob, samples.filter(pathMatcher([glob]))]).toEqual([glob, samples.filter((path) => expected(path))]);
  }
  expect(samples.filter(pathMatcher([]))).toEqual([]);
});
