// Large modules that few runs need. Each gets a file of its own, which is read when the module is first required.
import { basename, join } from "node:path";
import { build, type Plugin } from "esbuild";
import { DIST, script } from "./options.ts";

const RARELY_NEEDED = /^(ajv\/dist\/20\d\d\.js|unbash)$|\/llhttp-wasm\.js$|\/table\.generated\.ts$/;

const nameOf = (path: string): string => `lib-${basename(path).replace(/\..*/, "")}`;

/** `found` maps each file's name to what it is built from. */
export function splitLibraries(found: Map<string, { path: string; resolveDir: string }>): Plugin {
  return {
    name: "split-libraries",
    setup(bundler) {
      bundler.onResolve({ filter: RARELY_NEEDED }, ({ path, resolveDir }) => {
        found.set(nameOf(path), { path, resolveDir });
        return { path: nameOf(path), namespace: "library" };
      });
      bundler.onLoad({ filter: /./, namespace: "library" }, ({ path }) => ({
        contents: `module.exports = __loadBundle(${JSON.stringify(path)});`,
      }));
    },
  };
}

/** Returns the files that went into them. */
export async function buildLibraries(found: Parameters<typeof splitLibraries>[0]): Promise<string[]> {
  const builds = [...found].map(([name, { path, resolveDir }]) =>
    build({
      ...script,
      stdin: { contents: `module.exports = require(${JSON.stringify(path)});`, resolveDir },
      outfile: join(DIST, `${name}.js`),
      banner: { js: '(function (require) { "use strict"; const module = {};' },
      footer: { js: "return module.exports; })" },
    }),
  );
  return (await Promise.all(builds)).flatMap(({ metafile }) => Object.keys(metafile.inputs));
}
