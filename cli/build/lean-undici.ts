// undici loads parts of Node that tenon's requests hardly ever use, and each costs every start up to 3 ms.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { OnResolveArgs, Plugin } from "esbuild";
import { ROOT } from "./source-tree.ts";

const LAZY_ASSERT = 'module.exports = (value, message) => void (value || require("node:assert")(value, message));';

/** Its client reads only this limit. Its other use of the module is for bodies that are streams, which ours never are. */
const HTTP_LIMITS = `module.exports = /max.http.header.size/.test(process.env.NODE_OPTIONS + process.execArgv)
  ? require("node:http") : { maxHeaderSize: 16384 };`;

/** The source of the module that takes the place of an import, if any. */
function standInFor({ path, importer, resolveDir }: OnResolveArgs): string | undefined {
  if (!importer.includes("/undici/lib/")) return undefined;
  if (path === "node:assert") return /\bassert\.\w/.test(readFileSync(importer, "utf8")) ? undefined : LAZY_ASSERT;
  if (path === "node:http") return /\/(core\/util|dispatcher\/client)\.js$/.test(importer) ? HTTP_LIMITS : undefined;
  const http2 = JSON.stringify(`./${relative(ROOT, join(resolveDir, path))}`);
  return `module.exports = (...args) => require(${http2})(...args);`;
}

export const leanUndici: Plugin = {
  name: "lean-undici",
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:assert|node:http|\.\/client-h2\.js)$/ }, (args) => {
      const contents = standInFor(args);
      return contents === undefined ? undefined : { path: args.path, namespace: "lean", pluginData: contents };
    });
    bundler.onLoad({ filter: /./, namespace: "lean" }, ({ pluginData }) => ({
      contents: pluginData,
      resolveDir: ROOT,
    }));
  },
};
