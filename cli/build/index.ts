// `npm run build`: writes dist/main.js (the kernel, the CLI and the built-ins) and its launcher, dist/tenon.js.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { generateEntry } from "./entry.ts";
import { writeNotices } from "./notices.ts";
import { packageJson, readBuiltins, ROOT } from "./source-tree.ts";

const DIST = join(ROOT, "dist");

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

/** What bundled libraries require only on paths that tenon never takes. */
const UNREACHED = ["bindings", "import-fresh", "js-yaml", "parse-json", "typescript"];

const common: BuildOptions = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  // A script that is run from a code cache has no import(), so it becomes require().
  supported: { "dynamic-import": false },
  logLevel: "warning",
};

function generatedModule(name: string, contents: string): Plugin {
  return {
    name,
    setup(bundler) {
      bundler.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path: name, namespace: "generated" }));
      bundler.onLoad({ filter: /./, namespace: "generated" }, () => ({ contents, resolveDir: ROOT }));
    },
  };
}

/** undici loads node:http2 with its HTTP/2 client, which costs 3 ms of every start and is rarely used. */
const lazyHttp2: Plugin = {
  name: "lazy-http2",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/client-h2\.js$/ }, ({ resolveDir }) => ({
      path: relative(ROOT, join(resolveDir, "client-h2.js")),
      namespace: "lazy",
    }));
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `module.exports = (...args) => require(${JSON.stringify(`./${path}`)})(...args);`,
      resolveDir: ROOT,
    }));
  },
};

// A plugin that needs generated source makes it in its own build.ts.
for (const { source } of await readBuiltins()) {
  if (existsSync(join(source, "build.ts"))) await import(join(source, "build.ts"));
}
const entry = await generateEntry();
rmSync(DIST, { recursive: true, force: true });
mkdirSync(DIST);
// CommonJS starts faster than the module loader does.
writeFileSync(join(DIST, "package.json"), '{ "type": "commonjs" }\n');

const { metafile } = await build({
  ...common,
  stdin: { contents: entry.code, resolveDir: ROOT },
  outfile: join(DIST, "main.js"),
  plugins: [generatedModule("generated:validators", entry.validators), lazyHttp2],
  external: [...Object.keys(packageJson.dependencies).filter((name) => !BUNDLED.has(name)), ...UNREACHED],
  mainFields: ["module", "main"],
  define: { "import.meta.filename": "__filename" },
  banner: { js: '(function (require, __filename) { "use strict"; const module = {};' },
  footer: { js: "return module.exports.default; })" },
  // Names and short lines are kept, so that stack traces can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
});
writeNotices(Object.keys(metafile.inputs), join(DIST, "THIRD-PARTY-LICENSES.txt"));

const bundle = readFileSync(join(DIST, "main.js"));
if (bundle.some((byte) => byte > 0x7f))
  throw new Error("dist/main.js must be ASCII: the launcher reads it as Latin-1.");

await build({
  ...common,
  entryPoints: [join(ROOT, "cli/launcher.ts")],
  outfile: join(DIST, "tenon.js"),
  define: { BUILD_ID: JSON.stringify(createHash("sha256").update(bundle).digest("hex").slice(0, 16)) },
});
