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
  // Short names make each start faster. TENON_BUILD_NAMES=1 keeps them, for stack traces and profiles.
  minifyIdentifiers: !process.env["TENON_BUILD_NAMES"],
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
} satisfies BuildOptions;
