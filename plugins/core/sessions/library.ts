// The stored sessions, without their leases.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { SessionInfo, SessionLibrary, StoredSession } from "tenon/plugin-api/session-library";
import { releaseImages } from "./attachments.ts";
import { OUTPUT, type Store } from "./directory.ts";
import { idOf, readTree } from "./entries.ts";
import { findSession } from "./find.ts";
import { lease } from "./log.ts";
import { unindex } from "./search/indexing.ts";
import type { Sql } from "./sql.ts";
import { namedSession, newSession, renameSession, tidyName, write, type SessionRow } from "./store.ts";
import { isId } from "./targets.ts";

export const infoOf = (row: SessionRow): SessionInfo => ({
  id: row.id,
  project: row.project,
  cwd: row.cwd,
  name: row.name ?? undefined,
  parentId: row.parent_id ?? undefined,
  role: row.role ?? undefined,
  preview: row.preview,
  createdAt: row.created_at,
  updatedAt: row.updated_at,
});

function rowOf(sql: Sql, { id, project }: SessionInfo): SessionRow {
  const row = namedSession(sql, id, project);
  if (!row) throw new UsageError(`Session ${id} is no longer stored.`, { code: "session_not_found" });
  return row;
}

export function list({ sql }: Store, filter: Parameters<SessionLibrary["list"]>[0] = {}): SessionInfo[] {
  const { project, since = 0, limit = -1, threads } = filter;
  const text = `
    SELECT * FROM sessions
    WHERE updated_at >= @since ${project === undefined ? "" : "AND project = @project"} ${threads ? "" : "AND (role IS NULL OR parent_id IS NULL)"}
    ORDER BY updated_at DESC, key DESC LIMIT @limit`;
  return sql.all<SessionRow>(text, { project, since, limit }).map(infoOf);
}

export const find = ({ sql }: Store, id: string, project: string): SessionInfo => infoOf(findSession(sql, id, project));

export function read({ sql }: Store, session: SessionInfo): StoredSession {
  const row = rowOf(sql, session);
  return { info: infoOf(row), entries: readTree(sql, row.key), headId: idOf(sql, row.head) };
}

/** The entries that are here already, in the session that `info` was exported or forked from. */
function knownEntries(sql: Sql, { id, parentId }: SessionInfo): Set<string> {
  const text = "SELECT e.id FROM sessions s JOIN entries e ON session = key WHERE s.id IN (?, ?)";
  return new Set(sql.all<{ id: string }>(text, [id, parentId ?? null]).map((row) => row.id));
}

export function add(store: Store, { info, entries, headId }: StoredSession): SessionInfo {
  if (!entries.some((entry) => entry.type === "message" && entry.message.role === "user"))
    throw new UsageError(`Session ${info.id} has no prompt, so it was not stored.`, { code: "empty_session" });
  const { project, cwd, createdAt, parentId = null, role = null } = info;
  const session = newSession({
    project,
    cwd,
    created_at: createdAt,
    name: tidyName(info.name),
    parent_id: parentId,
    role,
  });
  const change = { entries, headId, time: info.updatedAt, copies: knownEntries(store.sql, info) };
  let id = isId(info.id) ? info.id : session.id;
  while (!write(store.sql, { ...session, id }, change)) id = randomHex(16);
  return find(store, id, project);
}

export function rename({ sql }: Store, session: SessionInfo, name: string | undefined): void {
  renameSession(sql, rowOf(sql, session), tidyName(name));
}

function withThreads(sql: Sql, row: SessionRow): SessionRow[] {
  const text = `
    WITH RECURSIVE family (id) AS (
      SELECT @id UNION SELECT s.id FROM sessions s JOIN family ON parent_id = family.id
      WHERE project = @project AND role IS NOT NULL
    )
    SELECT * FROM sessions WHERE project = @project AND id IN family`;
  return sql.all(text, row);
}

function erase(sql: Sql, { key }: SessionRow): void {
  releaseImages(sql, key);
  sql.run("DELETE FROM entries WHERE session = ?", [key]);
  sql.run("DELETE FROM usage WHERE session = ?", [key]);
  sql.run("DELETE FROM sessions WHERE key = ?", [key]);
}

export async function remove(store: Store, session: SessionInfo): Promise<void> {
  const { sql, directory } = store;
  const rows = withThreads(sql, rowOf(sql, session));
  const releases: (() => void)[] = [];
  try {
    for (const row of rows) releases.push(lease(store, row));
    // What the user deletes must not linger in free pages.
    sql.db.pragma("secure_delete = ON");
    await unindex(store, rows, () => sql.transaction(() => rows.forEach((row) => erase(sql, row))));
    sql.db.pragma("wal_checkpoint(TRUNCATE)");
    for (const { token } of rows) rmSync(join(directory, OUTPUT, token), { recursive: true, force: true });
  } finally {
    for (const release of releases) release();
  }
}
