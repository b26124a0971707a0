// The search index: a file of its own that follows the log, and can always be made again from it.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { partsOf } from "tenon/plugin-api/kit/entry-parts";
import { indexedText, TOKENIZE } from "tenon/plugin-api/kit/full-text";
import type { EntryBody } from "tenon/plugin-api/sessions";
import { isDamage, SIDECARS, type Store } from "../directory.ts";
import { idOf } from "../entries.ts";
import { Sql } from "../sql.ts";
import type { SessionRow } from "../store.ts";

/** Another format takes another name. */
const FILE = "sessions-search-1.db";

const SCHEMA = `
  CREATE TABLE progress (seq INTEGER NOT NULL, id TEXT);
  INSERT INTO progress VALUES (0, NULL);
  CREATE TABLE parts (key INTEGER PRIMARY KEY, seq, part, session, time);
  CREATE INDEX parts_by_session ON parts (session);
  CREATE VIRTUAL TABLE words USING fts5(text, tags, content = '', contentless_delete = 1, ${TOKENIZE});`;

/** A part's key is the first free one from its time times this, so the index can be read in order of time. */
export const KEYS_PER_MS = 16;

/** A kind or a tool as one word. It starts with a wide letter, which no indexed text or query has. */
export const tagOf = (facet: "kind" | "tool", name: string): string =>
  `\uff54${facet}${Buffer.from(name).toString("hex")}`;

/** How long one batch may keep the process from anything else. */
const BATCH_MS = 30;

interface Row {
  readonly seq: number;
  readonly id: string;
  readonly session: number;
  readonly created_at: number;
  readonly body: string | null;
}

export function discardIndex(directory: string): void {
  for (const suffix of SIDECARS) rmSync(join(directory, FILE + suffix), { force: true });
}

/** The `seq` of the last entry that is indexed, or nothing if the index was made from another log. */
function progressOf(log: Sql, index: Sql): number | undefined {
  const progress = index.get<{ seq: number; id: string | null }>("SELECT * FROM progress");
  return progress && idOf(log, progress.seq) === progress.id ? progress.seq : undefined;
}

const lastSeq = (log: Sql): number => log.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM entries")?.seq ?? 0;

function addParts(index: Sql, { seq, session, created_at: time, body }: Row, from: number): number {
  const entry: EntryBody | undefined = body === null ? undefined : JSON.parse(body);
  let key = Math.max(time * KEYS_PER_MS, from);
  for (const [part, { kind, tool, text }] of (entry ? partsOf(entry) : []).entries()) {
    // Its results would be found again by every later search.
    if (tool === "search_sessions") continue;
    const insert = "INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?, ?)";
    while (index.run(insert, [key, seq, part, session, time]).changes === 0) key++;
    const tags = `${tagOf("kind", kind)} ${tool ? tagOf("tool", tool) : ""}`;
    index.run("INSERT INTO words (rowid, text, tags) VALUES (?, ?, ?)", [key++, indexedText(text), tags]);
  }
  return key;
}

/** Where the parts of one moment go on. A converted file may give all its entries the same time. */
interface NextKey {
  time?: number;
  key: number;
}

/** Returns whether there may be more. */
function indexBatch(log: Sql, index: Sql, next: NextKey): boolean {
  const after = progressOf(log, index);
  if (after === undefined) {
    index.db.exec(`DROP TABLE progress; DROP TABLE parts; DROP TABLE words; ${SCHEMA}`);
    return true;
  }
  const text = "SELECT seq, id, session, created_at, iif(type = 'message', body) AS body FROM entries WHERE seq > ?";
  const deadline = performance.now() + BATCH_MS;
  let last: Row | undefined;
  for (const row of log.each<Row>(`${text} ORDER BY seq`, [after])) {
    next.key = addParts(index, row, row.created_at === next.time ? next.key : 0);
    next.time = row.created_at;
    last = row;
    if (performance.now() > deadline) break;
  }
  if (last) index.run("UPDATE progress SET seq = ?, id = ?", [last.seq, last.id]);
  return last !== undefined;
}

/** Waits for any other process that is writing the index. Returns nothing once `goOn` says no. */
async function lockIndex({ storage, directory }: Store, goOn: () => boolean): Promise<(() => void) | undefined> {
  for (; goOn(); await sleep(50)) {
    const release = storage.tryLock(join(directory, `${FILE}.lock`));
    if (release) return release;
  }
  return undefined;
}

async function catchUp(store: Store, index: Sql, goOn: () => boolean): Promise<void> {
  if (progressOf(store.sql, index) === lastSeq(store.sql)) return;
  const release = await lockIndex(store, goOn);
  if (!release) return;
  try {
    const end = lastSeq(store.sql);
    const next = { key: 0 };
    const isBehind = (): boolean => (progressOf(store.sql, index) ?? -1) < end;
    while (goOn() && isBehind() && index.transaction(() => indexBatch(store.sql, index, next))) await breathe();
  } finally {
    release();
  }
}

async function opened<T>({ storage, directory }: Store, work: (index: Sql) => T | Promise<T>): Promise<T> {
  const index = new Sql(await storage.open(join(directory, FILE), [SCHEMA]));
  try {
    return await work(index);
  } finally {
    index.db.close();
  }
}

/** Takes in the new entries, for as long as `goOn` allows, and then reads. A damaged index is made again. */
export async function withIndex<T>(store: Store, goOn: () => boolean, read: (index: Sql) => T): Promise<T> {
  const attempt = (): Promise<T> => opened(store, (index) => catchUp(store, index, goOn).then(() => read(index)));
  return attempt().catch((error: unknown) => {
    // Text that is not JSON comes from the log.
    if (!isDamage(error) || error instanceof SyntaxError) throw error;
    discardIndex(store.directory);
    return attempt();
  });
}

function forget(log: Sql, index: Sql, sessions: readonly SessionRow[], progress: number): void {
  const keys = [JSON.stringify(sessions.map(({ key }) => key))];
  const theirs = "FROM parts WHERE session IN (SELECT value FROM json_each(?))";
  index.run(`DELETE FROM words WHERE rowid IN (SELECT key ${theirs})`, keys);
  // Until its segments are merged, the index still holds the deleted words.
  if (index.run(`DELETE ${theirs}`, keys).changes > 0) index.run("INSERT INTO words (words) VALUES ('optimize')");
  // SQLite gives the numbers of deleted entries out again.
  const text = `
    SELECT seq, id FROM entries WHERE seq <= ? AND +session NOT IN (SELECT value FROM json_each(?))
    ORDER BY seq DESC LIMIT 1`;
  index.run(
    "UPDATE progress SET seq = @seq, id = @id",
    log.get<Row>(text, [progress, ...keys]) ?? { seq: 0, id: null },
  );
}

/** Takes sessions out of the index while `erase` takes them out of the log. */
export async function unindex(store: Store, sessions: readonly SessionRow[], erase: () => void): Promise<void> {
  const release = await lockIndex(store, () => true);
  let isForgotten = !existsSync(join(store.directory, FILE));
  try {
    isForgotten ||= await opened(store, (index) => {
      const progress = progressOf(store.sql, index);
      if (progress === undefined) return false;
      index.db.pragma("secure_delete = ON");
      index.transaction(() => forget(store.sql, index, sessions, progress));
      return true;
    }).catch(() => false);
    if (!isForgotten) discardIndex(store.directory);
    erase();
  } catch (error) {
    // The sessions are still there, and must be found again.
    discardIndex(store.directory);
    throw error;
  } finally {
    release?.();
  }
}
