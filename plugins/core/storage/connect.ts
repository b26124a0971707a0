import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import Sqlite, { type Database } from "better-sqlite3";
import { codeOf, messageOf, TenonError } from "tenon/plugin-api";
import { IN_MEMORY } from "tenon/plugin-api/storage";

export const isBusy = (error: unknown): boolean => codeOf(error)?.startsWith("SQLITE_BUSY") === true;

/** better-sqlite3 finds its addon by searching from its own directory, which a bundle does not have. */
function loadAddon(): string {
  try {
    return createRequire(import.meta.filename)("better-sqlite3/build/Release/better_sqlite3.node");
  } catch (cause) {
    throw new TenonError(`SQLite cannot load on Node ${process.version}: ${messageOf(cause).split("\n")[0]}`, {
      code: "sqlite_unavailable",
      remedy: "Install tenon again with this Node, or run `npm rebuild better-sqlite3` in its directory.",
      cause,
    });
  }
}

/** Makes an empty file that only its owner can read, unless there is one. */
export function createPrivately(file: string): void {
  // Closing any descriptor of a file drops this process's locks on it, so an existing one is left alone.
  if (existsSync(file)) return;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  closeSync(openSync(file, "a", 0o600));
}

/** `timeout` is how long a statement waits for a lock. */
export function connect(file: string, timeout: number): Database {
  if (file !== IN_MEMORY) createPrivately(file);
  return new Sqlite(file, { timeout, nativeBinding: loadAddon() });
}
