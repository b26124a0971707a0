// A module named `*.bundle.ts` is built into a file of its own, which is read only when `import()` asks for it.
import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import { DIST, script, UNREACHED } from "./options.ts";
import { ROOT } from "./source-tree.ts";

/** Required from node_modules: packages that need their own files on disk, and the whole of undici, which SDKs ask for. */
const UNBUNDLED = /^(@vscode\/ripgrep|@temporalio\/.*|better-sqlite3|isolated-vm.*|jiti|open|undici$|sharp)(\/|$)/;

/** After a path, it makes a side bundle of a module with any name. */
export const APART = "?apart";

/** `plugins/frontends/tui/app.bundle.ts` is `tui-app`. */
const nameOf = (file: string): string =>
  relative(ROOT, file)
    .replace(/(\.bundle)?\.tsx?$/, "")
    .split(/[\\/]/)
    .slice(2)
    .join("-");

/** Turns the import of a side bundle into a call of the launcher, and adds its source to `found`. */
export function splitOff(found: Set<string>): Plugin {
  return {
    name: "split-off",
    setup(bundler) {
      bundler.onResolve({ filter: /\.bundle\.tsx?$|\?apart$/ }, ({ path, resolveDir, kind, importer }) => {
        if (importer === "<stdin>" && kind === "import-statement") return undefined;
        if (kind !== "dynamic-import") return { errors: [{ text: `Load ${path} with import().` }] };
        const file = resolve(resolveDir, path.replace(APART, ""));
        found.add(file);
        return { path: nameOf(file), namespace: "side" };
      });
      // import() waits for a module that has `then`, and yields what that resolves to.
      bundler.onLoad({ filter: /./, namespace: "side" }, ({ path }) => ({
        contents: `exports.then = (done, failed) => Promise.resolve().then(() => __loadBundle(${JSON.stringify(path)}, __api)).then(done, failed);`,
      }));
    },
  };
}

/** The output is the body of a function, so it can hold no import statement. */
const requireOutside: Plugin = {
  name: "require-outside",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path }) => {
      const isOutside = isBuiltin(path) || UNBUNDLED.test(path) || UNREACHED.includes(path);
      return isOutside || path.startsWith("tenon/") ? { path, namespace: "outside" } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "outside" }, ({ path }) => {
      const name = JSON.stringify(path);
      return { contents: `module.exports = ${path.startsWith("tenon/") ? `__api[${name}]()` : `__outside(${name})`};` };
    });
  },
};

/** A plugin may adjust its libraries with the esbuild plugins that its `bundling.ts` exports. */
async function pluginsBeside(file: string): Promise<Plugin[]> {
  const path = join(dirname(file), "bundling.ts");
  return existsSync(path) ? (await import(path)).plugins : [];
}

/** Builds each of `found`, and those that they import in turn. Returns the files that went into them. */
export async function buildSideBundles(found: Set<string>): Promise<string[]> {
  const inputs: string[] = [];
  for (const file of found) {
    const { metafile } = await build({
      ...script,
      // Unlike CommonJS, this allows top-level await.
      format: "esm",
      stdin: { contents: `import * as all from ${JSON.stringify(file)}; __exports = all;`, resolveDir: ROOT },
      outfile: join(DIST, `${nameOf(file)}.js`),
      plugins: [...(await pluginsBeside(file)), splitOff(found), requireOutside],
      define: {
        "import.meta.filename": "__filename",
        "import.meta.url": "__url",
        "process.env.NODE_ENV": '"production"',
      },
      banner: {
        js: `(async function (__outside, __filename, __loadBundle, __api) { "use strict"; let __exports;
const require = __outside, __url = require("node:url").pathToFileURL(__filename).href;`,
      },
      footer: { js: "return __exports; })" },
    });
    inputs.push(...Object.keys(metafile.inputs));
  }
  return inputs;
}
