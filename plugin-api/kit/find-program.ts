import { statSync } from "node:fs";
import { delimiter, isAbsolute, resolve } from "node:path";
import type { Environment } from "../host.ts";

function isProgram(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats !== undefined && stats.isFile() && (stats.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}

/** Where a program is installed: in one of `first`, or else on the PATH. */
export function findProgram(name: string, env: Environment, first: readonly string[] = []): string | undefined {
  const directories = [...first, ...(env["PATH"] ?? "").split(delimiter).filter((path) => isAbsolute(path))];
  return directories.map((directory) => resolve(directory, name)).find(isProgram);
}
