import { join } from "node:path";
import type { BuildOptions } from "esbuild";
import { ROOT } from "./source-tree.ts";

export const DIST = join(ROOT, "dist");

/** What bundled libraries require only on paths that tenon never takes. */
export const UNREACHED = ["bindings", "import-fresh", "js-yaml", "parse-json", "typescript"];

export const common: BuildOptions = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  // A script that is run from a code cache has no import(), so it becomes require().
  supported: { "dynamic-import": false },
  logLevel: "warning",
};

/** For the files that the launcher runs. */
export const script = {
  ...common,
  mainFields: ["module", "main"],
  // Names and short lines are kept, so that stack traces can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
} satisfies BuildOptions;
