// Run by the build: bundles the gh wrapper, which runs as a program of its own, into a string.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: [join(import.meta.dirname, "restraint/wrapper.ts")],
  bundle: true,
  minify: true,
  drop: ["console"],
  platform: "node",
  target: "node20",
  write: false,
});
const code = outputFiles.map(({ text }) => text).join("");

writeFileSync(
  join(import.meta.dirname, "restraint/wrapper.generated.ts"),
  `// Made by build.ts from wrapper.ts.
export const WRAPPER_ID = "${createHash("sha256").update(code).digest("hex").slice(0, 12)}";
export const WRAPPER_CODE: string = ${JSON.stringify(code)};
`,
);
