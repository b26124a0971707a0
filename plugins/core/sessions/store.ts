// The SQL of the sessions table.
import { randomHex } from "tenon/plugin-api/kit/ids";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import type { Entry } from "tenon/plugin-api/sessions";
import { insertEntry } from "./entries.ts";
import type { Sql } from "./sql.ts";
import { countUsage } from "./usage.ts";

export interface NewSession {
  readonly key?: undefined;
  readonly id: string;
  readonly project: string;
  readonly cwd: string;
  /** Names the session's lock and output directory, which its id cannot: ids are chosen by users. */
  readonly token: string;
  readonly created_at: number;
  readonly name: string | null;
  readonly parent_id: string | null;
  readonly role: string | null;
  readonly task: string | null;
  readonly round: string | null;
}

export interface SessionRow extends Omit<NewSession, "key"> {
  readonly key: number;
  readonly epoch: number;
  readonly head: number | null;
  readonly updated_at: number;
  readonly preview: string;
}

export function newSession(given: Pick<NewSession, "project" | "cwd"> & Partial<NewSession>): NewSession {
  const [id, token] = [randomHex(16), randomHex(24)];
  return {
    id,
    token,
    created_at: Date.now(),
    name: null,
    parent_id: null,
    role: null,
    task: null,
    round: null,
    ...given,
  };
}

export function latestSession(sql: Sql, project: string): SessionRow | undefined {
  const text = "SELECT * FROM sessions WHERE project = ? AND role IS NULL ORDER BY updated_at DESC, key DESC LIMIT 1";
  return sql.get(text, [project]);
}

/** Exact matches come first. */
export function sessionsStartingWith(sql: Sql, prefix: string): SessionRow[] {
  const text = "SELECT * FROM sessions WHERE id >= @prefix AND id < @prefix || char(127) ORDER BY id";
  return prefix === "" ? [] : sql.all(text, { prefix });
}

export const namedSession = (sql: Sql, id: string, project: string): SessionRow | undefined =>
  sql.get("SELECT * FROM sessions WHERE id = ? AND project = ?", [id, project]);

export function renameSession(sql: Sql, { token, key }: SessionRow, name: string | null): void {
  sql.run("UPDATE sessions SET name = ? WHERE key = ? AND token = ?", [name, key, token]);
}

export const tidyName = (name: string | undefined): string | null => oneLine(name ?? "", 200) || null;

export function previewOf(entries: readonly Entry[]): string {
  for (const entry of entries) {
    if (entry.type === "message" && entry.message.role === "user") return oneLine(textOf(entry.message.content), 200);
  }
  return "";
}

export function createSession(sql: Sql, session: NewSession, preview: string): SessionRow | undefined {
  const text = `
    INSERT INTO sessions
      (id, project, cwd, token, epoch, created_at, updated_at, name, parent_id, role, task, round, preview)
    VALUES (@id, @project, @cwd, @token, 0, @created_at, @created_at, @name, @parent_id, @role, @task, @round, @preview)
    ON CONFLICT DO NOTHING RETURNING *`;
  return sql.get(text, { ...session, preview });
}

export interface Change {
  /** Parents first. */
  readonly entries: readonly Entry[];
  readonly headId: string | null;
  readonly time: number;
  /** The ids of the entries whose usage another session has counted. */
  readonly copies?: ReadonlySet<string> | undefined;
}

/**
 * Adds entries and moves the head in one step, creating the session if it has no row yet. Each write moves
 * the epoch on and requires the one before, so it returns nothing if anyone else has written since.
 */
export function write(sql: Sql, session: SessionRow | NewSession, change: Change): SessionRow | undefined {
  return sql.transaction(() => {
    const row = session.key === undefined ? createSession(sql, session, previewOf(change.entries)) : session;
    if (!row) return undefined;
    const { key, token, epoch } = row;
    if (!sql.get("SELECT 1 FROM sessions WHERE key = ? AND token = ? AND epoch = ?", [key, token, epoch]))
      return undefined;
    for (const entry of change.entries) {
      insertEntry(sql, key, entry);
      if (!change.copies?.has(entry.id)) countUsage(sql, key, entry);
    }
    const text = `
      UPDATE sessions SET head = (SELECT seq FROM entries WHERE session = key AND id = ?), epoch = ?, updated_at = ?
      WHERE key = ?`;
    sql.run(text, [change.headId, epoch + 1, change.time, key]);
    return { ...row, epoch: epoch + 1 };
  });
}
