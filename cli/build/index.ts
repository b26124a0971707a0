// `npm run build`: writes dist/main.js (the kernel, the CLI and the built-ins), its side bundles
// and their two launchers, dist/tenon.js and dist/sdk.js.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { VALIDATORS_FILE } from "../validators.ts";
import { generateEntry } from "./entry.ts";
import { leanUndici } from "./lean-undici.ts";
import { buildLibraries, splitLibraries } from "./libraries.ts";
import { writeNotices } from "./notices.ts";
import { common, DIST, script, UNREACHED } from "./options.ts";
import { writeOrigin } from "./origin.ts";
import { buildSideBundles, splitOff } from "./side-bundles.ts";
import { packageJson, readBuiltins, ROOT } from "./source-tree.ts";
import { buildTestKit } from "./test-kit.ts";
import { warmUp } from "./warm-up.ts";

/** The libraries that ordinary runs load. They are bundled; the rest are required when first used. */
const BUNDLED = new Set([
  "ajv",
  "better-sqlite3",
  "cac",
  "cosmiconfig",
  "diff",
  "eventsource-parser",
  "fastest-levenshtein",
  "jsonc-parser",
  "ms",
  "picomatch",
  "tapable",
  "unbash",
  "undici",
]);

// A plugin that needs generated source makes it in its own build.ts, which exports the `inputs` that it bundled, if any.
const generatedFrom: string[] = [];
for (const { source } of await readBuiltins()) {
  if (existsSync(join(source, "build.ts")))
    generatedFrom.push(...((await import(join(source, "build.ts"))).inputs ?? []));
}
const entry = await generateEntry();
rmSync(DIST, { recursive: true, force: true });
mkdirSync(DIST);
// CommonJS starts faster than the module loader does.
writeFileSync(join(DIST, "package.json"), '{ "type": "commonjs" }\n');

writeFileSync(join(DIST, VALIDATORS_FILE), entry.validators);

const [sideBundles, libraries] = [new Set<string>(), new Map()];
const { metafile } = await build({
  ...script,
  stdin: { contents: entry.code, resolveDir: ROOT },
  outfile: join(DIST, "main.js"),
  plugins: [splitLibraries(libraries), leanUndici, splitOff(sideBundles)],
  external: [...Object.keys(packageJson.dependencies).filter((name) => !BUNDLED.has(name)), ...UNREACHED],
  define: { "import.meta.filename": "__filename" },
  banner: {
    js: '(function (require, __filename, __loadBundle) { "use strict"; const module = {}, __api = { __proto__: null };',
  },
  footer: { js: "return module.exports.default; })" },
});
const inputs = [
  ...generatedFrom,
  ...Object.keys(metafile.inputs),
  ...(await buildSideBundles(sideBundles)),
  ...(await buildLibraries(libraries)),
];
writeNotices(inputs, join(DIST, "THIRD-PARTY-LICENSES.txt"));

if (readFileSync(join(DIST, "main.js")).some((byte) => byte > 0x7f))
  throw new Error("dist/main.js must be ASCII: the launcher reads it as Latin-1.");

const hash = createHash("sha256");
for (const name of readdirSync(DIST).toSorted()) hash.update(readFileSync(join(DIST, name)));
await build({
  ...common,
  entryPoints: { tenon: join(ROOT, "cli/launcher.ts"), sdk: join(ROOT, "cli/sdk/index.ts") },
  outdir: DIST,
  define: { BUILD_ID: JSON.stringify(hash.digest("hex").slice(0, 16)) },
});
writeOrigin(join(DIST, "origin.json"));
await buildTestKit();
await warmUp();

const sums = readdirSync(DIST).map(
  (name) =>
    `${createHash("sha256")
      .update(readFileSync(join(DIST, name)))
      .digest("hex")}  ${name}\n`,
);
writeFileSync(join(DIST, "SHA256SUMS"), sums.join(""));
