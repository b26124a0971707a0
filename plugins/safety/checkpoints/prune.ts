import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Storage } from "tenon/plugin-api/storage";
import { readRows } from "./records.ts";
import { DAY_MS, MB } from "./settings.ts";
import { loadSnapshot } from "./snapshots.ts";
import { blobOf, ifReachable, statsOf } from "./states.ts";
import { lockOf, storesIn, type Store } from "./store.ts";

/** The snapshots in use: each root's last, and those of runs that have not ended. */
const IN_USE = `
  SELECT id FROM snapshots WHERE id IN (SELECT max(id) FROM snapshots GROUP BY root) OR id IN
    (SELECT value FROM checkpoints, json_each(body, '$.snapshots') WHERE status = 'unfinished')`;

const namesIn = (directory: string): string[] => ifReachable(() => readdirSync(directory)) ?? [];

function sizeOf(path: string): number {
  const stats = statsOf(path);
  return stats?.isDirectory()
    ? namesIn(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0)
    : (stats?.size ?? 0);
}

/** Brings the stores within their age and size. The caller holds the lock of `store`, whose newest checkpoint stays. */
export async function prune(store: Store): Promise<void> {
  const { db, limits } = store;
  const oldest = Date.now() - limits.maxAgeDays * DAY_MS;
  const total = limits.maxTotalMb * MB;
  db.exec(`
    DELETE FROM bases WHERE snapshot NOT IN (${IN_USE});
    DELETE FROM snapshots WHERE id NOT IN (${IN_USE}) AND id NOT IN (SELECT base FROM bases);`);
  const drop = db.prepare("DELETE FROM checkpoints WHERE createdAt < ? AND id < (SELECT max(id) FROM checkpoints)");
  // A sweep reads the whole store, so it waits until there is a tenth of the period to drop.
  const overdue = db
    .prepare("SELECT 1 FROM checkpoints WHERE createdAt < ?")
    .get(oldest - limits.maxAgeDays * DAY_MS * 0.1);
  if (overdue && drop.run(oldest).changes > 0) sweep(store);

  const room = total - (await pruneOthers(store, oldest, total - sizeOf(store.directory)));
  const dropOlderHalf = db.prepare(`
    DELETE FROM checkpoints WHERE id IN
      (SELECT id FROM checkpoints WHERE status != 'unfinished' AND id < (SELECT max(id) FROM checkpoints)
       ORDER BY id LIMIT (SELECT count(*) / 2 FROM checkpoints))`);
  while (sizeOf(store.directory) > room) {
    sweep(store);
    if (sizeOf(store.directory) <= room * 0.9 || dropOlderHalf.run().changes === 0) return;
    sweep(store);
  }
}

/** Removes other projects' stores, least recently used first. Returns the size of those that stay. */
async function pruneOthers(store: Store, oldest: number, room: number): Promise<number> {
  const storage = await store.ctx.load(Storage);
  const others = namesIn(storesIn(store.ctx))
    .filter((name) => !name.includes("."))
    .map((name) => join(storesIn(store.ctx), name))
    .filter((directory) => directory !== store.directory)
    .map((directory) => ({ directory, size: sizeOf(directory), usedAt: statsOf(directory)?.mtimeMs ?? 0 }))
    .toSorted((a, b) => a.usedAt - b.usedAt);
  let used = others.reduce((sum, { size }) => sum + size, 0);
  for (const { directory, size, usedAt } of others) {
    const release = (usedAt < oldest || used > room) && storage.tryLock(lockOf(directory));
    if (!release) continue;
    try {
      rmSync(directory, { recursive: true, force: true });
      used -= size;
    } finally {
      release();
    }
  }
  return used;
}

/** Removes the content and history that no checkpoint or snapshot refers to, and gives the space back. */
function sweep(store: Store): void {
  const { db, directory } = store;
  const column = <T>(sql: string): T[] => db.prepare<[], T>(sql).pluck().all();
  const inRows = readRows(store, "").flatMap(({ touched, steps, reverse }) => [
    ...Object.values(touched),
    ...[...steps, ...reverse].flatMap(({ from, to }) => [from, to]),
  ]);
  const live = new Set(inRows.map(blobOf));
  for (const id of column<number>(IN_USE)) {
    for (const [, state] of loadSnapshot(store, id)?.entries.values() ?? []) live.add(blobOf(state));
  }
  const dead = column<string>("SELECT hash FROM blobs").filter((hash) => !live.has(hash));
  db.prepare("DELETE FROM blobs WHERE hash IN (SELECT value FROM json_each(?))").run(JSON.stringify(dead));
  db.exec("DELETE FROM histories WHERE checkpoint NOT IN (SELECT id FROM checkpoints)");

  const copies = new Set(column<string>("SELECT copy FROM histories"));
  for (const name of namesIn(directory)) {
    if (name.startsWith("history-") && !copies.has(name)) rmSync(join(directory, name), { recursive: true });
  }
  if (dead.length > 0) db.exec("VACUUM");
  db.pragma("wal_checkpoint(TRUNCATE)");
}
