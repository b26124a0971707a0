import { randomHex } from "tenon/plugin-api/kit/ids";
import { liveEntries, pathTo } from "tenon/plugin-api/kit/live-entries";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, TenonError } from "tenon/plugin-api";
import type { Entry, EntryBody, SessionLog } from "tenon/plugin-api/sessions";
import { LOCKS, OUTPUT, removeIfEmpty, type Store } from "./directory.ts";
import { noSuchEntry, readLive, readTree, seqOf } from "./entries.ts";
import type { Sql } from "./sql.ts";
import {
  namedSession,
  renameSession,
  tidyName,
  write,
  type Change,
  type NewSession,
  type SessionRow,
} from "./store.ts";

export interface Opening {
  readonly session: SessionRow | NewSession;
  /** What a fork starts with. */
  readonly copied?: readonly Entry[];
  /** Starts another root in a stored session. */
  readonly fresh?: boolean;
}

function inUse(id: string): TenonError {
  return new TenonError(`Session ${id} is being written by another tenon.`, {
    code: "session_in_use",
    remedy: `Wait for that one to finish, or work on a copy with --fork ${id}.`,
  });
}

/** Takes a session's lease, and returns the function that gives it up. */
export function lease({ storage, directory }: Store, { id, token }: SessionRow | NewSession): () => void {
  const release = storage.tryLock(join(directory, LOCKS, token));
  if (!release) throw inUse(id);
  return release;
}

const isConversation = (entry: Entry): boolean =>
  entry.type === "message" && (entry.message.role === "user" || entry.message.role === "assistant");

/** A session lives in memory until its first prompt or, without a store, for good. */
export class Log implements SessionLog {
  readonly id: string;
  readonly createdAt: number;
  readonly storeDir: string | undefined;
  readonly outputDir: string;
  entries: Entry[];
  readonly #sql: Sql | undefined;
  readonly #release: (() => void) | undefined;
  readonly #copies: ReadonlySet<string>;
  #session: SessionRow | NewSession;
  /** The whole tree, until the session has a row. */
  #unsaved: Entry[];
  #closed = false;

  constructor(store: Store | undefined, { session, copied = [], fresh }: Opening) {
    this.id = session.id;
    this.createdAt = session.created_at;
    this.storeDir = store?.directory;
    this.outputDir = store
      ? join(store.directory, OUTPUT, session.token)
      : join(tmpdir(), `tenon-output-${session.token}`);
    this.#sql = store?.sql;
    this.#release = store && lease(store, session);
    this.#session = session;
    this.#unsaved = [...copied];
    this.#copies = new Set(copied.map(({ id }) => id));
    this.entries = liveEntries(copied);
    if (!store || session.key === undefined) return;
    try {
      // The last holder may have appended between the look-up and the lock.
      const row = namedSession(store.sql, session.id, session.project) ?? session;
      this.#session = row;
      if (!fresh) this.entries = readLive(store.sql, row.key, row.head);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get name(): string | undefined {
    return this.#session.name ?? undefined;
  }

  set name(given: string | undefined) {
    const name = tidyName(given);
    if (this.#sql && this.#session.key !== undefined) renameSession(this.#sql, this.#session, name);
    this.#session = { ...this.#session, name };
  }

  append(body: EntryBody, original?: Pick<Entry, "id" | "timestamp">): Entry {
    const timestamp = original?.timestamp ?? Date.now();
    // Ids start with the time, so that new ones land at the end of the index.
    const id = original?.id ?? timestamp.toString(16).padStart(12, "0") + randomHex(12);
    const entry = { ...body, id, parentId: this.entries.at(-1)?.id ?? null, timestamp };
    this.#record({ entries: [entry], headId: id, time: timestamp });
    this.entries.push(entry);
    if (body.type === "compaction") this.entries = liveEntries(this.entries);
    return entry;
  }

  tree(): Entry[] {
    const { key } = this.#session;
    return this.#sql && key !== undefined ? readTree(this.#sql, key) : [...this.#unsaved];
  }

  moveTo(entryId: string | null): void {
    const [sql, { key }] = [this.#sql, this.#session];
    const entries =
      sql && key !== undefined
        ? readLive(sql, key, seqOf(sql, key, entryId))
        : liveEntries(pathTo(this.#unsaved, entryId));
    if (entryId !== null && entries.length === 0) throw noSuchEntry(this.id, entryId);
    this.#record({ entries: [], headId: entryId, time: Date.now() });
    this.entries = entries;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    if (this.#sql) removeIfEmpty(this.outputDir);
    else rmSync(this.outputDir, { recursive: true, force: true });
    this.#release?.();
  }

  #record(change: Change): void {
    if (this.#closed) throw new TenonError(`Session ${this.id} is closed.`, { code: "session_closed" });
    const sql = this.#sql;
    if (sql && this.#session.key !== undefined) return this.#write(sql, change);
    const entries = sql ? [...this.#unsaved, ...change.entries] : [];
    if (!sql || !entries.some(isConversation)) return void this.#unsaved.push(...change.entries);
    this.#write(sql, { ...change, entries, copies: this.#copies });
    this.#unsaved = [];
  }

  #write(sql: Sql, change: Change): void {
    let written: SessionRow | undefined;
    try {
      written = write(sql, this.#session, change);
    } catch (cause) {
      throw new TenonError(`Cannot save the session to ${sql.db.name}: ${messageOf(cause)}`, {
        code: "storage_failed",
        remedy: "Check that the disk has room. All that came before is saved, and -c continues from there.",
        cause,
      });
    }
    if (!written) throw inUse(this.id);
    this.#session = written;
  }
}
