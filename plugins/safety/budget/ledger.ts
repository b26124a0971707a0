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
  `
  ALTER TABLE holds ADD COLUMN process TEXT;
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
  readonly #process: string;
  readonly #run: string;

  static async open(owner: Scope): Promise<Ledger> {
    const storage = await owner.load(Storage);
    const directory = join(owner.use(Host).home, "budget");
    const db = await storage.open(join(directory, "budget.db"), MIGRATIONS);
    const ledger = new Ledger(db, (run) => storage.tryLock(join(directory, "locks", run)), randomHex(24));
    // While this lock is held, other processes know that this one's holds will be settled.
    const release = ledger.#lockOf(ledger.#process);
    owner.onDispose(() => {
      db.close();
      release?.();
    });
    return ledger;
  }

  private constructor(db: Database, lockOf: (run: string) => (() => void) | undefined, process: string, run = process) {
    this.#db = db;
    this.#lockOf = lockOf;
    this.#process = process;
    this.#run = run;
  }

  /** The same ledger, for a run that is not the whole process. */
  for(run: string | undefined): Ledger {
    return run === undefined ? this : new Ledger(this.#db, this.#lockOf, this.#process, run);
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
    const insert = this.#db.prepare("INSERT INTO holds (day, run, usd, process) VALUES (?, ?, ?, ?)");
    const transaction = this.#db.transaction(() => {
      const admission = decide(this.spending());
      return admission.kind === "admit"
        ? { ...admission, id: Number(insert.run(today(), this.#run, admission.hold, this.#process).lastInsertRowid) }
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
    const holds = this.#db
      .prepare("SELECT id, coalesce(process, run) AS holder FROM holds WHERE holder != ?")
      .all(this.#process) as {
      id: number;
      holder: string;
    }[];
    for (const { id, holder } of holds) {
      const release = this.#lockOf(holder);
      if (release) this.settle(id);
      release?.();
    }
  }
}
