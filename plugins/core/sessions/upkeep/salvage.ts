// Copies what can still be read of a damaged database into a new one.
import { codeOf } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import type { Entry } from "tenon/plugin-api/sessions";
import { isDamage } from "../directory.ts";
import type { Sql } from "../sql.ts";
import { createSession, newSession, previewOf, type NewSession, type SessionRow } from "../store.ts";
import { countUsage } from "../usage.ts";

/** After so many unreadable rows in a row, the rest of a table is given up. */
const MAX_GAP = 200_000;

export interface Salvaged {
  readonly sessions: number;
  readonly entries: number;
  /** The ids of the sessions that are known to have lost something. */
  readonly incomplete: readonly string[];
}

interface EntryRow {
  readonly seq: number;
  readonly id: string;
  readonly session: number;
  readonly parent: number | null;
  readonly type: string;
  readonly created_at: number;
  readonly body: string;
}

/** The next row after `rowid`, `null` at the end, or nothing if its page is damaged. */
function rowAfter<Row>(from: Sql, table: string, rowid: number): (Row & { at: number }) | null | undefined {
  try {
    return from.get(`SELECT rowid AS at, * FROM ${table} WHERE rowid >= ? ORDER BY rowid LIMIT 1`, [rowid + 1]) ?? null;
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}

function* readableRows<Row>(from: Sql, table: string): Generator<Row> {
  for (let [rowid, gap] = [0, 0]; gap < MAX_GAP;) {
    const row = rowAfter<Row>(from, table, rowid);
    if (row === null) return;
    const isSound = row !== undefined && row.at > rowid;
    if (isSound) yield row;
    [rowid, gap] = isSound ? [row.at, 0] : [rowid + 1, gap + 1];
  }
}

/** Whether `work` succeeded. A damaged row may hold anything, but a full disk is no damage. */
function attempt(work: () => unknown): boolean {
  try {
    return work() !== undefined;
  } catch (error) {
    if (error instanceof TypeError || codeOf(error)?.startsWith("SQLITE_CONSTRAINT")) return false;
    throw error;
  }
}

interface Rebuilt {
  readonly row: SessionRow;
  /** As it was in the damaged file. */
  readonly head: number | null;
  last: number | null;
  isWhole: boolean;
}

class Salvage {
  readonly #to: Sql;
  readonly #place: Pick<NewSession, "project" | "cwd">;
  /** By their keys in the damaged file. */
  readonly #sessions = new Map<number, Rebuilt>();
  readonly #counted = new Set<string>();
  #entries = 0;

  constructor(to: Sql, place: Pick<NewSession, "project" | "cwd">) {
    this.#to = to;
    this.#place = place;
  }

  addSession(old: SessionRow): void {
    attempt(() => {
      const row = createSession(this.#to, { ...old, key: undefined }, old.preview);
      return row && this.#sessions.set(old.key, { row, head: old.head, last: null, isWhole: true });
    });
  }

  /** An entry whose parent is lost hangs on the one that was saved before it. */
  addEntry(old: EntryRow): void {
    const body = tryParseJson(old.body);
    const session = this.#sessions.get(old.session);
    if (!isRecord(body) || body["type"] !== old.type) {
      if (session) session.isWhole = false;
      return;
    }
    const owner = session ?? this.#addNameless(old);
    const isLinked = old.parent === null || this.#holds(owner, old.parent);
    const row = { ...old, session: owner.row.key, parent: isLinked ? old.parent : owner.last };
    const insert = "INSERT INTO entries VALUES (@seq, @id, @session, @parent, @type, @created_at, @body)";
    const isSaved = attempt(() => this.#to.run(insert, row));
    owner.isWhole &&= isLinked && isSaved;
    if (!isSaved) return;
    owner.last = old.seq;
    this.#entries++;
    attempt(() => this.#derive(row, { ...body, id: old.id, timestamp: old.created_at } as Entry));
  }

  addAttachment(row: object): void {
    const insert = "INSERT INTO attachments VALUES (@hash, @now, @data)";
    attempt(() => this.#to.run(insert, { ...row, now: Date.now() }));
  }

  finish(): Salvaged {
    const text = `
      UPDATE sessions SET head = @head, updated_at = (SELECT created_at FROM entries WHERE seq = @last) WHERE key = @key`;
    for (const session of this.#sessions.values()) {
      const { row, head, last } = session;
      const hasHead = head === null ? session.isWhole : this.#holds(session, head);
      session.isWhole &&= hasHead && last !== null;
      if (last === null) this.#to.run("DELETE FROM sessions WHERE key = ?", [row.key]);
      else this.#to.run(text, { key: row.key, head: hasHead ? head : last, last });
    }
    const all = [...this.#sessions.values()];
    const incomplete = all.filter(({ isWhole }) => !isWhole).map(({ row }) => row.id);
    return { sessions: all.filter(({ last }) => last !== null).length, entries: this.#entries, incomplete };
  }

  #holds({ row }: Rebuilt, seq: number): boolean {
    return this.#to.get("SELECT 1 FROM entries WHERE seq = ? AND session = ?", [seq, row.key]) !== undefined;
  }

  /** For entries whose session's own row is lost. */
  #addNameless({ session: key }: EntryRow): Rebuilt {
    const row = createSession(this.#to, newSession({ ...this.#place, id: `recovered-${randomHex(12)}` }), "");
    if (!row) throw new Error("A random session id was taken.");
    const session = { row, head: null, last: null, isWhole: false };
    this.#sessions.set(key, session);
    return session;
  }

  /** Usage, the uses of images and a missing preview all follow from the entries. */
  #derive({ session, body }: EntryRow, entry: Entry): void {
    const name = `${entry.id} ${entry.timestamp}`;
    if (!this.#counted.has(name)) countUsage(this.#to, session, entry);
    this.#counted.add(name);
    for (const [, hash] of body.matchAll(/"attachment":"([\da-f]{64})"/g))
      this.#to.run("INSERT OR IGNORE INTO attachment_uses VALUES (?, ?)", [hash, session]);
    const preview = previewOf([entry]);
    if (preview) this.#to.run("UPDATE sessions SET preview = ? WHERE key = ? AND preview = ''", [preview, session]);
  }
}

/** `place` is for sessions of which only the entries are left. */
export function salvage(from: Sql, to: Sql, place: Pick<NewSession, "project" | "cwd">): Salvaged {
  const saved = new Salvage(to, place);
  return to.transaction(() => {
    for (const row of readableRows<SessionRow>(from, "sessions")) saved.addSession(row);
    for (const row of readableRows<EntryRow>(from, "entries")) saved.addEntry(row);
    for (const row of readableRows<object>(from, "attachments")) saved.addAttachment(row);
    return saved.finish();
  });
}
