// Adjusts Ink and its libraries as they are bundled.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "esbuild";

const WIDTH = join(import.meta.dirname, "draw/width.ts");

/** Ink would otherwise change its ways when `DEV` or `CI` is set, which says nothing about the user's terminal. */
const STAND_INS: [file: RegExp, contents: string][] = [
  [/[\\/]ink[\\/]build[\\/]utils\.js$/, "export const isDev = () => false;"],
  [/[\\/]ink[\\/]build[\\/]devtools\.js$/, ""],
  [/[\\/]is-in-ci[\\/]index\.js$/, "export default false;"],
  // tenon ends in its own way on a signal.
  [/[\\/]signal-exit[\\/]index\.js$/, "export default () => () => {};"],
];

export const plugins: Plugin[] = [
  {
    name: "ink",
    setup(bundler) {
      for (const [filter, contents] of STAND_INS) bundler.onLoad({ filter }, () => ({ contents }));
      // Yoga would fetch its WebAssembly from a data URL, and loading Node's fetch costs 25 ms.
      bundler.onLoad({ filter: /yoga-wasm-base64-esm\.js$/ }, ({ path }) => ({
        contents: `const fetch = undefined;${readFileSync(path, "utf8")}`,
      }));
      bundler.onResolve({ filter: /^string-width$/ }, ({ importer }) =>
        importer === WIDTH ? undefined : { path: WIDTH },
      );
    },
  },
];
