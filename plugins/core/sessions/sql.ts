import type { Database } from "tenon/plugin-api/storage";

type Statement = ReturnType<Database["prepare"]>;
type Values = readonly unknown[] | object;

/** A connection that prepares each statement once. The caller vouches for the types of the rows. */
export class Sql {
  readonly db: Database;
  /** Holds the write lock from the start, so that it waits for other writers and never fails for them. */
  readonly transaction: <T>(work: () => T) => T;
  readonly #statements = new Map<string, Statement>();

  constructor(db: Database) {
    this.db = db;
    const transaction = db.transaction((work: () => unknown) => work());
    this.transaction = <T>(work: () => T): T => transaction.immediate(work) as T;
  }

  get<Row>(text: string, values: Values = []): Row | undefined {
    return this.#prepare(text).get(values) as Row | undefined;
  }

  all<Row>(text: string, values: Values = []): Row[] {
    return this.#prepare(text).all(values) as Row[];
  }

  /** For large rows, which can then be dropped one by one. Nothing can be written meanwhile. */
  each<Row>(text: string, values: Values = []): Iterable<Row> {
    return this.#prepare(text).iterate(values) as Iterable<Row>;
  }

  run(text: string, values: Values = []): ReturnType<Statement["run"]> {
    return this.#prepare(text).run(values);
  }

  #prepare(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
