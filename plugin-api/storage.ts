import type { Database } from "better-sqlite3";
import { defineService } from "./tokens.ts";

export type { Database };

/** In place of a file, for a database that ends when it is closed. */
export const IN_MEMORY = ":memory:";

export interface Storage {
  /**
   * Opens a private SQLite file that many processes can share, and runs the migrations that it lacks.
   * `migrations[n]` is the SQL that takes the file from version n to n + 1; never change a released
   * one. A file from a newer version is refused untouched. The caller closes the database.
   */
  open(file: string, migrations: readonly string[]): Promise<Database>;
  /**
   * Takes an exclusive lock that the operating system drops when the process dies. Returns the
   * function that releases it, or nothing if it is held.
   */
  tryLock(file: string): (() => void) | undefined;
}

export const Storage = defineService<Storage>("storage");
