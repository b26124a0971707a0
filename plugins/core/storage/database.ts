import { statfsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, TenonError } from "tenon/plugin-api";
import { IN_MEMORY, type Database } from "tenon/plugin-api/storage";
import { connect, isBusy } from "./connect.ts";

const BUSY_TIMEOUT_MS = 15_000;

/** NFS, SMB, CIFS and SMB2, by Linux's numbers. A write-ahead log needs shared memory, which they lack. */
const NETWORK_FILESYSTEMS = new Set([0x6969, 0x517b, 0xff534d42, 0xfe534d42]);

export async function openDatabase(file: string, migrations: readonly string[]): Promise<Database> {
  let db: Database | undefined;
  try {
    db = connect(file, BUSY_TIMEOUT_MS);
    const isCurrent = versionOf(db, migrations) === migrations.length;
    if (file !== IN_MEMORY) await setJournalMode(db, NETWORK_FILESYSTEMS.has(statfsSync(file).type) ? "DELETE" : "WAL");
    if (!isCurrent) migrate(db, migrations);
    return db;
  } catch (cause) {
    db?.close();
    if (cause instanceof TenonError) throw cause;
    const damaged = /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(cause) ?? "");
    throw new TenonError(`Cannot open ${file}: ${messageOf(cause)}`, {
      code: damaged ? "damaged_database" : "storage_failed",
      remedy: damaged
        ? "The file is damaged and was left as it is. Move it away to start a new one."
        : "Check that the directory is writable and the disk has room, or set TENON_HOME.",
      cause,
    });
  }
}

function versionOf(db: Database, migrations: readonly string[]): number {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version <= migrations.length) return version;
  throw new TenonError(
    `${db.name} was written by a newer tenon (format ${version}; this one knows ${migrations.length}).`,
    {
      code: "newer_database",
      remedy: "Update tenon. The file was left as it is.",
    },
  );
}

/** SQLite does not wait for its lock when it changes the mode, so processes that start together retry. */
async function setJournalMode(db: Database, mode: "WAL" | "DELETE"): Promise<void> {
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; await sleep(5 + Math.random() * 20)) {
    try {
      db.exec(`PRAGMA synchronous = ${mode === "WAL" ? "NORMAL" : "FULL"}; PRAGMA journal_mode = ${mode}`);
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
    }
  }
}

function migrate(db: Database, migrations: readonly string[]): void {
  db.transaction(() => {
    // Another process may have migrated while this one waited for the lock.
    for (const sql of migrations.slice(versionOf(db, migrations))) db.exec(sql);
    db.pragma(`user_version = ${migrations.length}`);
  }).immediate();
}
