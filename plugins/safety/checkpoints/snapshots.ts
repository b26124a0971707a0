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
}

/** Every change to a file moves its ctime, which no program can set. The rest tells swapped files apart. */
const stampOf = ({ ctimeMs, ino, size }: Stats): number => ctimeMs + (ino % 1_000_003) * 4099 + size / 7;

const lastUsed = new WeakMap<object, Snapshot>();

export function loadSnapshot({ db }: Store, id: number): Snapshot | undefined {
  if (lastUsed.get(db)?.id === id) return lastUsed.get(db);
  const row = db
    .prepare<[number], { root: string; entries: string }>("SELECT root, entries FROM snapshots WHERE id = ?")
    .get(id);
  if (!row) return undefined;
  const entries = new Map<string, Entry>();
  for (const entry of JSON.parse(row.entries) as Entry[]) entries.set(entry[0], entry);
  lastUsed.set(db, { id, root: row.root, entries });
  return lastUsed.get(db);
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
  let unchanged = 0;

  const repositories = await walk(store, git, root, (path, stats, skipped) => {
    signal?.throwIfAborted();
    const known = last?.entries.get(path);
    const stamp = stampOf(stats);
    if (known && (skipped ? known[1] === skipped : known[2] === stamp && !isUnread(known[1]))) {
      unchanged++;
      entries.set(path, known);
      return;
    }
    const entry: Entry = [path, skipped ?? "", !skipped && stats.ctimeMs < trustedBefore ? stamp : 0];
    entries.set(path, entry);
    if (!skipped) toRead.push([entry, stats]);
  });
  if (last?.entries.size === unchanged && entries.size === unchanged) return { ...last, repositories };

  while (toRead.length > 0) {
    db.transaction(() => {
      for (const [entry, stats] of toRead.splice(-FILES_PER_COMMIT)) entry[1] = record(store, entry[0], stats);
    })();
    await breathe();
    signal?.throwIfAborted();
  }
  const { lastInsertRowid } = db
    .prepare("INSERT INTO snapshots VALUES (NULL, ?, ?)")
    .run(root, JSON.stringify([...entries.values()]));
  const snapshot = { id: Number(lastInsertRowid), root, entries };
  lastUsed.set(db, snapshot);
  return { ...snapshot, repositories };
}
