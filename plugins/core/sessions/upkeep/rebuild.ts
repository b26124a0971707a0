// Replaces a damaged database. All the work is on copies, so a failure leaves the original as it was.
import { copyFileSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Database, Storage } from "tenon/plugin-api/storage";
import { DATABASE, isDamage } from "../directory.ts";
import { MIGRATIONS } from "../migrations.ts";
import { Sql } from "../sql.ts";
import type { NewSession } from "../store.ts";
import { requireNoLease, setAside } from "./aside.ts";
import { salvage, type Salvaged } from "./salvage.ts";

const PAGE_BYTES = 4096;

export interface Rebuilding extends Salvaged {
  /** Where the damaged file now is. */
  readonly original: string | undefined;
}

function isSound(db: Database): boolean {
  const broken = `
    SELECT 1 FROM entries e
    WHERE NOT json_valid(body) OR (parent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM entries WHERE seq = e.parent))`;
  return db.pragma("integrity_check(1)", { simple: true }) === "ok" && !db.prepare(broken).get();
}

async function using<T>(storage: Storage, file: string, work: (db: Database) => T | Promise<T>): Promise<T> {
  const db = await storage.open(file, MIGRATIONS);
  try {
    return await work(db);
  } finally {
    db.close();
  }
}

function ifDamaged<T>(instead: () => T): (error: unknown) => T {
  return (error) => {
    if (isDamage(error)) return instead();
    throw error;
  };
}

/**
 * The first page says where the tables begin, which is the same in every file of one format. So a new
 * file's stands in for a lost one. Its page count is zeroed, which has SQLite go by the size of the file.
 */
function graftFirstPage(from: string, onto: string): void {
  writeFileSync(onto, readFileSync(from).subarray(0, PAGE_BYTES).fill(0, 28, 40), { flag: "r+" });
}

/** Resolves to nothing if the database is sound. */
export async function rebuildIfDamaged(
  storage: Storage,
  directory: string,
  place: Pick<NewSession, "project" | "cwd">,
): Promise<Rebuilding | undefined> {
  const file = join(directory, DATABASE);
  if (await using(storage, file, isSound).catch(ifDamaged(() => false))) return undefined;
  const requireIdle = (): void => requireNoLease(storage, directory, "The database is damaged. Close them first.");
  requireIdle();

  const scratch = mkdtempSync(join(directory, "repair-"));
  const [copy, rebuilt] = [join(scratch, "copy.db"), join(scratch, "rebuilt.db")];
  try {
    for (const suffix of ["", "-wal", "-journal"]) {
      if (existsSync(file + suffix)) copyFileSync(file + suffix, copy + suffix);
    }
    await using(storage, rebuilt, () => {});
    await using(storage, copy, (db) => db.prepare("SELECT * FROM sessions, entries, attachments")).catch(() =>
      graftFirstPage(rebuilt, copy),
    );
    const saved = await using(storage, copy, (from) =>
      using(storage, rebuilt, (to) => salvage(new Sql(from), new Sql(to), place)),
    ).catch(ifDamaged(() => ({ sessions: 0, entries: 0, incomplete: [] })));
    requireIdle();
    const original = setAside(directory, "damaged");
    renameSync(rebuilt, file);
    return { ...saved, original };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
