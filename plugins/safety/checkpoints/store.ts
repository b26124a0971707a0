import { createHash } from "node:crypto";
import { mkdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { Storage, type Database } from "tenon/plugin-api/storage";
import type { Limits } from "./settings.ts";

const LOCK_WAIT_MS = 5 * 60_000;

const MIGRATIONS = [
  `CREATE TABLE blobs (hash TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
   CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, entries TEXT NOT NULL);
   CREATE TABLE checkpoints (
     id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, entryId TEXT, createdAt INTEGER NOT NULL,
     status TEXT NOT NULL, movedAt INTEGER NOT NULL, body TEXT NOT NULL);
   CREATE TABLE histories (
     checkpoint INTEGER NOT NULL, repository TEXT NOT NULL, gitDir TEXT NOT NULL,
     copy TEXT NOT NULL, since INTEGER NOT NULL, refs TEXT NOT NULL);`,
  // A table of its own, since a column would lie behind the long one.
  "CREATE TABLE bases (snapshot INTEGER PRIMARY KEY, base INTEGER NOT NULL)",
];

const hashOf = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex").slice(0, 32);

export const storesIn = (scope: Scope): string => join(scope.use(Host).home, "checkpoints");

export const lockOf = (directory: string): string => `${directory}.lock`;

/** One project's checkpoints: a database, and beside it the copies of git history. */
export class Store {
  readonly ctx: Scope;
  readonly limits: Limits;
  readonly directory: string;
  #open: { readonly db: Database; readonly inode: number } | undefined;
  #blobWriter: { run(hash: string, bytes: Buffer): unknown } | undefined;

  constructor(ctx: Scope, limits: Limits, root: string) {
    this.ctx = ctx;
    this.limits = limits;
    this.directory = join(storesIn(ctx), hashOf(root));
    ctx.onDispose(() => void this.#open?.db.close());
  }

  /** Only for use under `locked`. */
  get db(): Database {
    if (!this.#open) throw new Error("The checkpoint store is not open.");
    return this.#open.db;
  }

  /** Runs `work` while no other tenon reads, writes or prunes this store. */
  async locked<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const storage = await this.ctx.load(Storage);
    const release = await this.#lock(storage, signal);
    try {
      await this.#connect(storage);
      return await work();
    } finally {
      release();
    }
  }

  put(bytes: Buffer): string {
    const hash = hashOf(bytes);
    (this.#blobWriter ??= this.db.prepare("INSERT OR IGNORE INTO blobs VALUES (?, ?)")).run(hash, bytes);
    return hash;
  }

  get(hash: string): Buffer {
    const bytes = this.db.prepare<[string], Buffer>("SELECT bytes FROM blobs WHERE hash = ?").pluck().get(hash);
    if (!bytes) throw new Error("its recorded content is missing");
    return bytes;
  }

  async #lock(storage: Storage, signal: AbortSignal | undefined): Promise<() => void> {
    for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(15, undefined, { signal })) {
      const release = storage.tryLock(lockOf(this.directory));
      if (release) return release;
    }
    throw new TenonError("Another tenon has held this project's checkpoints for five minutes.", {
      code: "checkpoints_busy",
      remedy: "Let it finish, or end it.",
    });
  }

  async #connect(storage: Storage): Promise<void> {
    const file = join(this.directory, "store.db");
    // Another tenon may have pruned the whole store since it was last used.
    if (!this.#open || this.#open.inode !== statSync(file, { throwIfNoEntry: false })?.ino) {
      this.#open?.db.close();
      this.#open = this.#blobWriter = undefined;
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      this.#open = { db: await storage.open(file, MIGRATIONS), inode: statSync(file).ino };
    }
    utimesSync(this.directory, new Date(), new Date());
  }
}
