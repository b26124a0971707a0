import { rmSync } from "node:fs";
import { connect, isBusy } from "./connect.ts";

/**
 * Node has no file locks, but an open SQLite transaction is one. Unlike a process id in a table, it
 * cannot outlive its holder, and it means the same in every container that shares the directory.
 */
export function tryLock(file: string): (() => void) | undefined {
  const db = connect(file, 0);
  try {
    db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    db.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
  return () => {
    rmSync(file, { force: true });
    db.close();
  };
}
