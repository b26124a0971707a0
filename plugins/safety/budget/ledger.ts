import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { Storage, type Database } from "tenon/plugin-api/storage";
import type { Admission } from "./admission.ts";
import type { Spending } from "./caps.ts";

const MIGRATIONS = [
  `
  CREATE TABLE totals (day TEXT NOT NULL, run TEXT NOT NULL, usd REAL NOT NULL, PRIMARY KEY (day, run)) STRICT;
  CREATE INDEX totals_by_run ON totals (run);
  CREATE TABLE holds (id INTEGER PRIMARY KEY, day TEXT NOT NULL, run TEXT NOT NULL, usd REAL NOT NULL) STRICT;
  `,
];

/** The local date, as YYYY-MM-DD. */
function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** What every tenon that shares a home has spent and reserved. */
export class Ledger {
  readonly #db: Database;
  readonly #lockOf: (run: string) => (() => void) | undefined;
  readonly #run = randomHex(24);

  static async open(owner: Scope): Promise<Ledger> {
    const storage = await owner.load(Storage);
    const directory = join(owner.use(Host).home, "budget");
    const db = await storage.open(join(directory, "budget.db"), MIGRATIONS);
    const ledger = new Ledger(db, (run) => storage.tryLock(join(directory, "locks", run)));
    // While this lock is held, other processes know that this run's holds will be settled.
    const release = ledger.#lockOf(ledger.#run);
    owner.onDispose(() => {
      db.close();
      release?.();
    });
    return ledger;
  }

  private constructor(db: Database, lockOf: (run: string) => (() => void) | undefined) {
    this.#db = db;
    this.#lockOf = lockOf;
  }

  spending(): Spending {
    this.#chargeAbandoned();
    const day = today();
    const sum = (table: string, where: string, value: string): number =>
      this.#db.prepare(`SELECT total(usd) FROM ${table} WHERE ${where}`).pluck().get(value) as number;
    const during = (where: string, value: string): Spending["run"] => ({
      spent: sum("totals", where, value),
      held: sum("holds", where, value),
    });
    return {
      run: during("run = ?", this.#run),
      day: during("day = ?", day),
      month: during("day >= ?", `${day.slice(0, 7)}-01`),
    };
  }

  /** Decides and reserves in one transaction, so that two processes cannot both take the last dollar. */
  reserve(decide: (spending: Spending) => Admission): Admission & { readonly id?: number } {
    const insert = this.#db.prepare("INSERT INTO holds (day, run, usd) VALUES (?, ?, ?)");
    const transaction = this.#db.transaction(() => {
      const admission = decide(this.spending());
      return admission.kind === "admit"
        ? { ...admission, id: Number(insert.run(today(), this.#run, admission.hold).lastInsertRowid) }
        : admission;
    });
    return transaction.immediate();
  }

  /** Without `usd`, the whole hold is charged. */
  settle(id: number, usd?: number): void {
    const charge = this.#db.prepare(`
      INSERT INTO totals SELECT day, run, coalesce(?, usd) FROM holds WHERE id = ?
      ON CONFLICT DO UPDATE SET usd = usd + excluded.usd`);
    this.#db
      .transaction(() => {
        charge.run(usd ?? null, id);
        this.#db.prepare("DELETE FROM holds WHERE id = ?").run(id);
      })
      .immediate();
  }

  /** Nobody knows what the call of a process that died cost, so it counts as its worst case. */
  #chargeAbandoned(): void {
    const holds = this.#db.prepare("SELECT id, run FROM holds WHERE run != ?").all(this.#run) as {
      id: number;
      run: string;
    }[];
    for (const { id, run } of holds) {
      const release = this.#lockOf(run);
      if (release) this.settle(id);
      release?.();
    }
  }
}
