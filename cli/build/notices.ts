import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./source-tree.ts";

/** Collects the licences of the packages whose code is in the bundle. */
export function writeNotices(bundledFiles: readonly string[], target: string): void {
  const packages = new Set(
    bundledFiles.flatMap((file) => /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const notices = [...packages].toSorted().flatMap((directory) =>
    readdirSync(join(ROOT, directory))
      .filter((name) => /^licen[cs]e/i.test(name))
      .map(
        (name) =>
          `${directory.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(ROOT, directory, name), "utf8")}`,
      ),
  );
  writeFileSync(target, notices.join(`\n${"-".repeat(80)}\n`));
}
