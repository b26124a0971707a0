import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { TenonError } from "tenon/plugin-api";
import type { Storage } from "tenon/plugin-api/storage";
import { DATABASE, LOCKS, SIDECARS, tokensIn } from "../directory.ts";
import { discardIndex } from "../search/indexing.ts";

export function isLeased(storage: Storage, directory: string, token: string): boolean {
  const lock = join(directory, LOCKS, token);
  if (!existsSync(lock)) return false;
  const release = storage.tryLock(lock);
  release?.();
  return release === undefined;
}

export function requireNoLease(storage: Storage, directory: string, remedy: string): void {
  const { length } = tokensIn(join(directory, LOCKS)).filter((token) => isLeased(storage, directory, token));
  if (length === 0) return;
  const count = length === 1 ? "A session is" : `${length} sessions are`;
  throw new TenonError(`${count} open in ${directory}, so nothing was changed.`, { code: "session_in_use", remedy });
}

/** Renames the database and what belongs to it. Returns the new path, or nothing if there were no such files. */
export function setAside(directory: string, reason: "archived" | "damaged"): string | undefined {
  const file = join(directory, DATABASE);
  const aside = `${file}.${reason}-${new Date().toISOString().replace(/[-:.]/g, "")}.bak`;
  const present = SIDECARS.filter((suffix) => existsSync(file + suffix));
  for (const suffix of present) renameSync(file + suffix, aside + suffix);
  discardIndex(directory);
  return present.length > 0 ? aside : undefined;
}
