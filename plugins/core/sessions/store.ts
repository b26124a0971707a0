import type { Entry, EntryBody } from "tenon/plugin-api/sessions";
import type { Database } from "tenon/plugin-api/storage";

export interface SessionRow {
  readonly key: number;
  readonly id: string;
  readonly project: string;
  readonly cwd: string;
  /** Names the session's lock and output directory, which its id cannot: ids are chosen by users. */
  readonly token: string;
  readonly epoch: number;
  readonly head: number | null;
  readonly created_at: number;
}

export type NewSession = Omit<SessionRow, "key" | "epoch" | "head"> & { readonly key?: undefined };

interface EntryRow {
  readonly id: string;
  readonly created_at: number;
  readonly body: string;
}

/** The SQL of the session log. */
export class SessionStore {
  readonly #db: Database;
  readonly #statements = new Map<string, ReturnType<Database["prepare"]>>();
  readonly #transaction: <T>(work: () => T) => T;

  constructor(db: Database) {
    this.#db = db;
    const transaction = db.transaction((work: () => unknown) => work());
    this.#transaction = <T>(work: () => T): T => transaction.immediate(work) as T;
  }

  get file(): string {
    return this.#db.name;
  }

  latest(project: string): SessionRow | undefined {
    const sql = "SELECT * FROM sessions WHERE project = ? ORDER BY updated_at DESC, key DESC LIMIT 1";
    return this.#prepare(sql).get([project]) as SessionRow | undefined;
  }

  /** Exact matches come first. */
  startingWith(prefix: string): SessionRow[] {
    const sql = "SELECT * FROM sessions WHERE id >= @prefix AND id < @prefix || char(127) ORDER BY id";
    return this.#prepare(sql).all({ prefix }) as SessionRow[];
  }

  named(id: string, project: string): SessionRow | undefined {
    return this.#prepare("SELECT * FROM sessions WHERE id = ? AND project = ?").get([id, project]) as
      | SessionRow
      | undefined;
  }

  /** The entries from the root down to `head`. */
  path(head: number | null): Entry[] {
    const sql = `
      WITH RECURSIVE path (seq) AS (
        SELECT ? UNION ALL SELECT parent FROM entries JOIN path USING (seq) WHERE parent IS NOT NULL
      )
      SELECT id, created_at, body FROM entries WHERE seq IN path ORDER BY seq`;
    const entries: Entry[] = [];
    for (const row of this.#prepare(sql).iterate([head]) as Iterable<EntryRow>) {
      const body: EntryBody = JSON.parse(row.body);
      entries.push({ ...body, id: row.id, parentId: entries.at(-1)?.id ?? null, timestamp: row.created_at });
    }
    return entries;
  }

  /**
   * Adds an entry under the head, creating the session if it has no row yet. Each append moves the
   * epoch on and requires the one before, so it returns nothing if anyone else has written since.
   */
  append(session: SessionRow | NewSession, entry: Entry, body: EntryBody): SessionRow | undefined {
    return this.#transaction(() => {
      const row = session.key === undefined ? this.#create(session) : session;
      if (!row || this.#prepare("SELECT epoch FROM sessions WHERE key = ?").pluck().get([row.key]) !== row.epoch)
        return undefined;
      const { lastInsertRowid } = this.#prepare(
        "INSERT INTO entries (id, session, parent, type, created_at, body) VALUES (?, ?, ?, ?, ?, ?)",
      ).run([entry.id, row.key, row.head, entry.type, entry.timestamp, JSON.stringify(body)]);
      const moved = { ...row, head: Number(lastInsertRowid), epoch: row.epoch + 1 };
      const sql = "UPDATE sessions SET head = ?, epoch = ?, updated_at = ? WHERE key = ?";
      this.#prepare(sql).run([moved.head, moved.epoch, entry.timestamp, row.key]);
      return moved;
    });
  }

  tree({ key }: SessionRow): Entry[] {
    const sql = `
      SELECT e.id, e.created_at, e.body, p.id AS parentId FROM entries e LEFT JOIN entries p ON p.seq = e.parent
      WHERE e.session = ? ORDER BY e.seq`;
    const rows = this.#prepare(sql).all([key]) as (EntryRow & { parentId: string | null })[];
    return rows.map(({ id, parentId, created_at, body }) => ({
      ...JSON.parse(body),
      id,
      parentId,
      timestamp: created_at,
    }));
  }

  moveHead({ key }: SessionRow, entryId: string | null): SessionRow {
    const sql = `
      UPDATE sessions SET epoch = epoch + 1, head = (SELECT seq FROM entries WHERE session = @key AND id = @entryId)
      WHERE key = @key RETURNING *`;
    return this.#prepare(sql).get({ key, entryId }) as SessionRow;
  }

  close(): void {
    this.#db.close();
  }

  #create(session: NewSession): SessionRow | undefined {
    const sql = `
      INSERT INTO sessions (id, project, cwd, token, epoch, created_at, updated_at)
      VALUES (@id, @project, @cwd, @token, 0, @created_at, @created_at)
      ON CONFLICT DO NOTHING RETURNING *`;
    return this.#prepare(sql).get(session) as SessionRow | undefined;
  }

  #prepare(sql: string): ReturnType<Database["prepare"]> {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
