import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Scope } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { BOM } from "tenon/plugin-api/kit/file-text";
import { Workspace } from "tenon/plugin-api/workspace";

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_ENTRIES = 50_000;
const UNWALKED = /^(\..*|node_modules|target|venv|__pycache__)$/;

export const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);

export const linesOf = (text: string): string[] => text.split(/\r\n|\r|\n/);

/** A file as a server should see it. Nothing if it is missing, too large, or not UTF-8. */
export async function sourceOf(path: string, scope: Scope): Promise<string | undefined> {
  const files = scope.use(Files);
  const info = await files.stat(path);
  if (info?.kind !== "file" || info.size > MAX_BYTES) return undefined;
  const bytes = await files.read(path, 0, info.size);
  return isUtf8(bytes) ? withoutBom(bytes.toString()) : undefined;
}

/** The version of each of the workspace's files that `matters`, nearest to the root first. */
export async function survey(scope: Scope, matters: (name: string) => boolean): Promise<Map<string, string>> {
  const [files, directories] = [scope.use(Files).saved ?? scope.use(Files), [scope.use(Workspace).root]];
  const versions = new Map<string, string>();
  let count = 0;
  for (const directory of directories) {
    for (const { name, isDirectory } of await files.list(directory).catch(() => [])) {
      if (++count > MAX_ENTRIES) return versions;
      // Local files are read without a pause, which would freeze the screen in a large project.
      if (count % 500 === 0) await breathe();
      if (UNWALKED.test(name)) continue;
      const path = join(directory, name);
      if (isDirectory) {
        if ((await files.resolve(path, directory)) === path) directories.push(path);
      } else if (matters(name)) {
        versions.set(path, (await files.stat(path).catch(() => {}))?.version ?? "");
      }
    }
  }
  return versions;
}
