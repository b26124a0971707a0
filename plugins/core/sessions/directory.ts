// The files beside sessions.db. Locks and output directories are named by their session's token.
import { existsSync, readdirSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "tenon/plugin-api";
import type { Storage } from "tenon/plugin-api/storage";
import { reclaimImages } from "./attachments.ts";
import type { Sql } from "./sql.ts";

/** An open session directory. */
export interface Store {
  readonly directory: string;
  readonly sql: Sql;
  readonly storage: Storage;
}

export const DATABASE = "sessions.db";
/** The endings of the files that make up a database. */
export const SIDECARS = ["", "-wal", "-shm", "-journal"];
export const LOCKS = "locks";
export const OUTPUT = "output";

const DAY_MS = 24 * 60 * 60_000;
const KEEP_MS = 7 * DAY_MS;

/** SQLite's word for a damaged file, or a body that is not JSON. */
export const isDamage = (error: unknown): boolean =>
  error instanceof SyntaxError || /^(SQLITE_CORRUPT|SQLITE_NOTADB|damaged_database)/.test(codeOf(error) ?? "");

const namesIn = (directory: string): string[] => (existsSync(directory) ? readdirSync(directory) : []);

/** The user may have chosen a directory with files of their own. */
export const tokensIn = (directory: string): string[] =>
  namesIn(directory).filter((name) => /^[\da-f]{24}$/.test(name));

/** A file that is not there counts as old. */
const isOlder = (file: string, ageMs: number): boolean =>
  (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - ageMs;

export function removeIfEmpty(directory: string): void {
  try {
    rmdirSync(directory);
  } catch {
    // It holds output that results refer to, or was never made.
  }
}

/** At most once a day, removes week-old output, unused images and the locks of killed processes. Open sessions keep theirs. */
export function prune({ directory, storage, sql }: Store): void {
  const stamp = join(directory, "sessions.pruned");
  if (!isOlder(stamp, DAY_MS)) return;
  writeFileSync(stamp, "", { mode: 0o600 });
  reclaimImages(sql);

  for (const token of tokensIn(join(directory, LOCKS))) {
    const lock = join(directory, LOCKS, token);
    // Releasing a lock removes its file.
    if (isOlder(lock, KEEP_MS)) storage.tryLock(lock)?.();
  }
  for (const token of tokensIn(join(directory, OUTPUT))) {
    const output = join(directory, OUTPUT, token);
    if (existsSync(join(directory, LOCKS, token)) || !statSync(output, { throwIfNoEntry: false })?.isDirectory())
      continue;
    for (const name of namesIn(output)) {
      if (isOlder(join(output, name), KEEP_MS)) rmSync(join(output, name), { recursive: true, force: true });
    }
    removeIfEmpty(output);
  }
}
