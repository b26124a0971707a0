import { join } from "node:path";
import { build } from "esbuild";
import { DIST } from "./options.ts";
import { packageJson, ROOT } from "./source-tree.ts";

/** Writes `tenon/testing`. Its types, and those of the plugin API, come from `npm run build:types`. */
export async function buildTestKit(): Promise<void> {
  await build({
    absWorkingDir: ROOT,
    entryPoints: ["fixtures/testing.ts"],
    outfile: join(DIST, "testing.mjs"),
    bundle: true,
    platform: "node",
    format: "esm",
    alias: { vitest: "./fixtures/clean-ups.ts" },
    external: Object.keys(packageJson.dependencies),
    logLevel: "warning",
  });
}
