import type { Stats } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import type { Git } from "./git.ts";
import { isUnread, record, type State } from "./states.ts";
import type { Store } from "./store.ts";
import { walk } from "./walk.ts";

const FILES_PER_COMMIT = 2000;
/** A file changed this lately could change again without its times showing it. */
const CLOCK_TICK_MS = 2000;

/** While a path's `stamp` stays the same, it is not read again. */
type Entry = [path: string, state: State, stamp: number];

/** All that was under a root at one moment, parents first. */
export interface Snapshot {
  readonly id: number;
  readonly root: string;
  readonly entries: ReadonlyMap<string, Readonly<Entry>>;
  /** The snapshot that is stored whole, which may be this one, and the paths at which this one differs from it. */
  readonly base: number;
  readonly differences: ReadonlySet<string>;
}

/** Every change to a file moves its ctime, which no program can set. The rest tells swapped files apart. */
const stampOf = ({ ctimeMs, ino, size }: Stats): number => ctimeMs + (ino % 1_000_003) * 4099 + size / 7;

const lastUsed = new WeakMap<object, Snapshot>();

/** A path alone is one that has gone. */
type Stored = Entry | [path: string];

export function loadSnapshot({ db }: Store, id: number): Snapshot | undefined {
  if (lastUsed.get(db)?.id === id) return lastUsed.get(db);
  const rowOf = db.prepare<[number], { root: string; entries: string; base: number | null }>(
    "SELECT root, entries, base FROM snapshots LEFT JOIN bases ON snapshot = id WHERE id = ?",
  );
  const row = rowOf.get(id);
  if (!row) return undefined;
  const own: Stored[] = JSON.parse(row.entries);
  const inherited: Stored[] = row.base === null ? [] : JSON.parse(rowOf.get(row.base)?.entries ?? "");
  const entries = new Map<string, Entry>();
  for (const entry of inherited.concat(own)) {
    if (entry.length === 1) entries.delete(entry[0]);
    else entries.set(entry[0], entry);
  }
  const differences = new Set(row.base === null ? [] : own.map(([path]) => path));
  lastUsed.set(db, { id, root: row.root, entries, base: row.base ?? id, differences });
  return lastUsed.get(db);
}

/** Stores only what differs from the last one's base, until that is over a tenth of it all. */
function saveSnapshot(
  { db }: Store,
  root: string,
  entries: Snapshot["entries"],
  changed: string[],
  last?: Snapshot,
): Snapshot {
  const differences = new Set([...(last?.differences ?? []), ...changed]);
  const base = differences.size * 10 <= entries.size ? last?.base : undefined;
  const stored = base ? [...differences].map((path) => entries.get(path) ?? [path]) : [...entries.values()];
  const id = db.transaction(() => {
    const row = db.prepare("INSERT INTO snapshots VALUES (NULL, ?, ?)").run(root, JSON.stringify(stored));
    if (base) db.prepare("INSERT INTO bases VALUES (?, ?)").run(row.lastInsertRowid, base);
    return Number(row.lastInsertRowid);
  })();
  const snapshot: Snapshot = { id, root, entries, base: base ?? id, differences: base ? differences : new Set() };
  lastUsed.set(db, snapshot);
  return snapshot;
}

/** Records a root, reading only what has changed since its last snapshot. */
export async function takeSnapshot(
  store: Store,
  git: Git,
  root: string,
  signal?: AbortSignal,
): Promise<Snapshot & { readonly repositories: readonly string[] }> {
  const { db } = store;
  const lastId = db.prepare<[string], number>("SELECT max(id) FROM snapshots WHERE root = ?").pluck().get(root);
  const last = lastId ? loadSnapshot(store, lastId) : undefined;
  const entries = new Map<string, Readonly<Entry>>();
  const toRead: [Entry, Stats][] = [];
  const trustedBefore = Date.now() - CLOCK_TICK_MS;
  const changed: string[] = [];
  let kept = 0;

  const repositories = await walk(store, git, root, (path, stats, skipped) => {
    signal?.throwIfAborted();
    const known = last?.entries.get(path);
    const stamp = stampOf(stats);
    if (known) kept++;
    if (known && (skipped ? known[1] === skipped : known[2] === stamp && !isUnread(known[1]))) {
      entries.set(path, known);
      return;
    }
    const entry: Entry = [path, skipped ?? "", !skipped && stats.ctimeMs < trustedBefore ? stamp : 0];
    entries.set(path, entry);
    changed.push(path);
    if (!skipped) toRead.push([entry, stats]);
  });
  if (last && kept < last.entries.size)
    for (const path of last.entries.keys()) if (!entries.has(path)) changed.push(path);
  if (last && changed.length === 0) return { ...last, repositories };

  while (toRead.length > 0) {
    db.transaction(() => {
      for (const [entry, stats] of toRead.splice(-FILES_PER_COMMIT)) entry[1] = record(store, entry[0], stats);
    })();
    await breathe();
    signal?.throwIfAborted();
  }
  return { ...saveSnapshot(store, root, entries, changed, last), repositories };
}
