// The SQL of the entries table. A parent's `seq` is always lower than its children's.
import { TenonError } from "tenon/plugin-api";
import { liveEntries } from "tenon/plugin-api/kit/live-entries";
import type { Entry, EntryBody } from "tenon/plugin-api/sessions";
import { loadImages, storeImages } from "./attachments.ts";
import type { Sql } from "./sql.ts";

interface EntryRow {
  readonly seq: number;
  readonly parent: number | null;
  readonly id: string;
  readonly created_at: number;
  readonly body: string;
}

const COLUMNS = "seq, parent, id, created_at, body";

export const seqOf = (sql: Sql, session: number, id: string | null): number | null =>
  sql.get<EntryRow>("SELECT seq FROM entries WHERE session = ? AND id = ?", [session, id])?.seq ?? null;

export const idOf = (sql: Sql, seq: number | null): string | null =>
  seq === null ? null : (sql.get<EntryRow>("SELECT id FROM entries WHERE seq = ?", [seq])?.id ?? null);

export const noSuchEntry = (session: string, id: string): TenonError =>
  new TenonError(`Session ${session} has no entry ${id}.`, { code: "entry_not_found" });

export function insertEntry(sql: Sql, session: number, { id, parentId, timestamp, ...body }: Entry): void {
  const text = `
    INSERT INTO entries (id, session, parent, type, created_at, body)
    VALUES (?, ?, (SELECT seq FROM entries WHERE session = ? AND id = ?), ?, ?, ?)`;
  const json = JSON.stringify(storeImages(sql, session, body));
  sql.run(text, [id, session, session, parentId, body.type, timestamp, json]);
}

function decode(sql: Sql, rows: Iterable<EntryRow>): Entry[] {
  const entries: Entry[] = [];
  let before: number | undefined;
  for (const { seq, parent, id, created_at: timestamp, body } of rows) {
    const parentId = before === parent ? (entries.at(-1)?.id ?? null) : idOf(sql, parent);
    const parsed: EntryBody = JSON.parse(body);
    entries.push(Object.assign(loadImages(sql, parsed), { id, parentId, timestamp }));
    before = seq;
  }
  return entries;
}

/** From `head` towards the root, for as long as the entry just reached meets `goOn`. Oldest first. */
function climb(sql: Sql, head: number | null, goOn: string, values: readonly unknown[] = []): Entry[] {
  const text = `
    WITH RECURSIVE path (seq) AS (
      SELECT ? UNION ALL SELECT parent FROM entries JOIN path USING (seq) WHERE parent < seq AND ${goOn}
    )
    SELECT ${COLUMNS} FROM entries WHERE seq IN path ORDER BY seq`;
  return decode(sql, sql.each(text, [head, ...values]));
}

export const readPath = (sql: Sql, head: number | null): Entry[] => climb(sql, head, "true");

export const readTree = (sql: Sql, session: number): Entry[] =>
  decode(sql, sql.each(`SELECT ${COLUMNS} FROM entries WHERE session = ? ORDER BY seq`, [session]));

/** `liveEntries` of the path to `head`, without reading what the last compaction dropped. */
export function readLive(sql: Sql, session: number, head: number | null): Entry[] {
  const recent = climb(sql, head, "type != 'compaction'");
  const [first] = recent;
  if (first?.type !== "compaction") return recent;

  const firstKept = seqOf(sql, session, first.firstKeptEntryId);
  const kept = firstKept === null ? [] : climb(sql, seqOf(sql, session, first.parentId), "seq > ?", [firstKept]);
  const text = `
    SELECT ${COLUMNS} FROM entries
    WHERE session = ? AND id IN (SELECT value FROM json_each(?)) AND +seq < ? ORDER BY seq`;
  const before = seqOf(sql, session, (kept[0] ?? first).id);
  const carried = decode(sql, sql.each(text, [session, JSON.stringify(first.carried), before]));
  return liveEntries([...carried, ...kept, ...recent]);
}
