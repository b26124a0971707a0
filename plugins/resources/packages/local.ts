import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Plugins, type Scope } from "tenon/plugin-api";
import { readContents } from "./contents.ts";
import type { Package } from "./package.ts";

/** A file or directory that is used in place. If it is pinned, changed bytes are refused at once. */
export async function openLocal(scope: Scope, path: string, name?: string): Promise<Package> {
  const contents = await readContents(scope, path, name);
  // This throws, with the reason for which the path is no plugin either.
  if (contents.parts.length === 0) await scope.use(Plugins).read(path);
  const directory = realpathSync(path);
  if (existsSync(join(directory, "pack.sha256"))) {
    const { demandHash, hashDirectory, readPin } = await import("./hash.ts");
    const remedy = `If the change is meant, run: tenon plugin pin --force ${directory}`;
    demandHash(directory, readPin(directory) ?? "", hashDirectory(directory, { inPlace: true }), remedy);
  }
  return { ...contents, directory };
}
