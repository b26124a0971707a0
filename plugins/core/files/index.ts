// The calls here are synchronous: each is short, a trip to the thread pool costs more than the call,
// and it means that no two changes to a file can interleave.
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { definePlugin, messageOf } from "tenon/plugin-api";
import { Files, type FileInfo, type FileState } from "tenon/plugin-api/files";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { realPath } from "./real-path.ts";

const MAX_UPDATE_MB = 256;

export default definePlugin((ctx) => {
  ctx.provide(Files, {
    resolve: async (path, cwd) => realPath(resolveTyped(path, cwd)),
    stat: async (path) => stat(path),
    read: async (path, start, length) => read(path, start, length),
    list: async (path) =>
      readdirSync(path, { withFileTypes: true }).map((entry) => ({
        name: entry.name,
        isDirectory: entry.isDirectory() || (entry.isSymbolicLink() && leadsToDirectory(join(path, entry.name))),
      })),
    async update(path, change) {
      const target = realPath(path);
      const content = change(stateOf(target));
      save(target, content);
      return stat(target)?.version ?? "";
    },
  });
});

function stat(path: string): FileInfo | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const kind = stats.isFile() ? "file" : stats.isDirectory() ? "directory" : "other";
  return { kind, size: stats.size, version: `${stats.ino}:${stats.size}:${stats.mtimeMs}` };
}

function leadsToDirectory(link: string): boolean {
  try {
    return statSync(link).isDirectory();
  } catch {
    return false;
  }
}

function read(path: string, start: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    let filled = 0;
    for (let count = 1; count > 0 && filled < length; filled += count) {
      count = readSync(fd, buffer, filled, length - filled, start + filled);
    }
    return buffer.subarray(0, filled);
  } finally {
    closeSync(fd);
  }
}

function save(path: string, content: Buffer): void {
  try {
    // Replacing by rename would otherwise get round a read-only mode.
    if (existsSync(path)) accessSync(path, constants.W_OK);
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, content);
  } catch (cause) {
    const advice = "It is as it was. Tell the user if you cannot remove the cause.";
    throw new Error(`Cannot write ${path} (${messageOf(cause)}). ${advice}`, { cause });
  }
}

function stateOf(path: string): FileState | undefined {
  const info = stat(path);
  if (!info) return undefined;
  if (info.kind !== "file") throw new Error(`${path} is not a regular file. Give the path of a file.`);
  if (info.size > MAX_UPDATE_MB * 1024 * 1024)
    throw new Error(`${path} is over ${MAX_UPDATE_MB} MB. Change it with a command.`);
  return { bytes: readFileSync(path), version: info.version };
}
