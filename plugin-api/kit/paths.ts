import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { UsageError } from "../errors.ts";

/** Whether `path` is `directory` or lies under it. Both must be absolute and normalised. */
export function isInside(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** `directory`, then each of its parents. */
export function ancestors(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [directory] : [directory, ...ancestors(parent)];
}

/** Resolves a path as a user types it, where `~` is the home directory. */
export function resolveTyped(path: string, base: string): string {
  return path === "~" || path.startsWith("~/") ? resolve(homedir(), path.slice(2)) : resolve(base, path);
}

/** The root of the repository that holds `cwd` or, outside git, `cwd` itself. */
export function projectRoot(cwd: string): string {
  return ancestors(cwd).find((directory) => existsSync(join(directory, ".git"))) ?? cwd;
}

/** The real path of a directory that the user wants to work in. */
export function workingDirectory(path: string): string {
  if (existsSync(path) && statSync(path).isDirectory()) return realpathSync.native(path);
  throw new UsageError(`Cannot work in ${path}: it is not a directory.`, {
    code: "bad_directory",
    remedy: "Name a directory that exists.",
  });
}
