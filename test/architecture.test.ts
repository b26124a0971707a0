import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { packageJson, readBuiltins, ROOT } from "../cli/build/source-tree.ts";

const MAY_IMPORT = {
  cli: ["cli", "kernel", "plugin-api"],
  kernel: ["kernel", "plugin-api"],
  "plugin-api": ["plugin-api"],
};
const PACKAGES = { ...packageJson.dependencies, ...packageJson.optionalDependencies, ...packageJson.devDependencies };
// Read from the text, since a compiler drops the imports of types.
const IMPORT = /(?:\bfrom |^import |\b(?:import|require)\(|createRequire\(.*?\)\()\s*"([^"]+)"(?=\s*[;),]| with )/gm;
const PROCESS_WIDE = /\bprocess\.(?:cwd|chdir|exit)\b|\bconsole\.\w+/g;

const modules = ["cli", "kernel", "plugin-api", "plugins"].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.test)\.tsx?$/.test(file))
    .map((file) => ({ path: join(top, file), text: readFileSync(join(ROOT, top, file), "utf8") })),
);

const importsOf = (text: string) => [...text.matchAll(IMPORT)].map(([, specifier]) => specifier);

function isAllowed(path: string, specifier: string): boolean {
  const [top, group, id] = path.split("/");
  if (specifier.startsWith(".")) {
    const allowed = MAY_IMPORT[top] ?? [`plugins/${group}/${id}`];
    return allowed.some((directory) => join(dirname(path), specifier).startsWith(`${directory}/`));
  }
  if (/^tenon\/plugin-api(\/[\w/-]+)?$/.test(specifier) || isBuiltin(specifier)) return true;
  // The build writes an entry module as text, with imports that it supplies itself.
  if (path.startsWith("cli/build/") && specifier.startsWith("generated:")) return true;
  // Temporal's workflows are text too, and are bundled among the libraries that the plugin installs.
  if (path.endsWith("temporal/coordinator/workflows.ts") && specifier === "@temporalio/workflow") return true;
  const name = /^(@[^/]+\/)?[^/]*/.exec(specifier)[0];
  return name in PACKAGES;
}

const violations = ({ path, text }) =>
  importsOf(text)
    .filter((specifier) => !isAllowed(path, specifier))
    .map((specifier) => `${path} -> ${specifier}`);

test("every module keeps to the import rules", async () => {
  const paths = modules.map(({ path }) => join(ROOT, path));
  expect(paths).toEqual(expect.arrayContaining((await readBuiltins()).flatMap(({ main }) => main ?? [])));
  expect(modules.length).toBeGreaterThan(150);
  expect(modules.flatMap(({ text }) => importsOf(text)).length).toBeGreaterThan(600);
  expect(modules.flatMap(violations)).toEqual([]);
});

test.each([
  ["plugins/tools/a/index.ts", `import type { Layer } from "../../../kernel/layer.ts";`],
  ["plugins/tools/a/index.ts", `export {\n  b,\n} from "../ab/index.ts";`],
  ["plugins/tools/a/index.ts", `import "tenon/kernel/boot.ts";`],
  ["kernel/a.ts", `type A = typeof import("../cli/main.ts");`],
  ["plugin-api/a.ts", `await import("../kernel/boot.ts");`],
  ["cli/a.ts", `import read from "../plugins/tools/read/index.ts";`],
])("the rules refuse, in %s: %s", (path, text) => {
  expect(violations({ path, text })).toHaveLength(1);
});

test("plugins and their kit leave the process's directory, exit and console alone", () => {
  const uses = modules
    .filter(({ path }) => path.startsWith("plugin"))
    .flatMap(({ path, text }) => {
      const { code } = transformSync(text, { loader: path.endsWith("x") ? "tsx" : "ts", minifyWhitespace: true });
      return (code.match(PROCESS_WIDE) ?? []).map((use) => `${path}: ${use}`);
    });
  expect(uses).toEqual([]);
});
