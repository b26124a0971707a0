// Run by the build: bundles the page into page.generated.ts.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  absWorkingDir: join(import.meta.dirname, "../../.."),
  entryPoints: ["index.html", "icon.svg", "app.tsx", "style.css"].map((name) =>
    join(import.meta.dirname, "page", name),
  ),
  outdir: "page",
  loader: { ".html": "copy", ".svg": "copy" },
  conditions: ["tenon-source"],
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
  bundle: true,
  minify: true,
  legalComments: "none",
  metafile: true,
  write: false,
  logLevel: "warning",
});

const files = outputFiles.map(({ path, contents }) => [
  basename(path),
  gzipSync(contents, { level: 9 }).toString("base64"),
]);
writeFileSync(
  join(import.meta.dirname, "page.generated.ts"),
  `// Made by build.ts from page/.\nexport const GZIPPED = new Map<string, string>(${JSON.stringify(files)});\n`,
);

export const inputs = Object.keys(metafile.inputs);
