import { rmSync, statSync } from "node:fs";
import { connect, createPrivately, isBusy } from "./connect.ts";

const inodeOf = (file: string): bigint | undefined => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;

/**
 * Node has no file locks, but an open SQLite transaction is one. Unlike a process id in a table, it
 * cannot outlive its holder, and it means the same in every container that shares the directory.
 */
export function tryLock(file: string): (() => void) | undefined {
  createPrivately(file);
  const inode = inodeOf(file);
  const db = connect(file, 0);
  try {
    db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    db.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
  // The last holder may have removed the file in between, and a lock on a removed file keeps nobody out.
  if (inode === undefined || inodeOf(file) !== inode) {
    db.close();
    return tryLock(file);
  }
  return () => {
    if (!db.open) return;
    rmSync(file, { force: true });
    db.close();
  };
}
