// The rows of the checkpoints table.
import type { Checkpoint, Restoration } from "tenon/plugin-api/checkpoints";
import type { State } from "./states.ts";
import type { Store } from "./store.ts";

/** One path's part in the next undo or redo. */
export interface Step {
  readonly path: string;
  readonly from: State;
  readonly to: State;
  /** Whether `from`, or `to`, may be the user's own work. */
  readonly overwritesEdit?: boolean;
  readonly restoresEdit?: boolean;
}

export interface Row extends Checkpoint {
  /** Until the run's end is recorded: the roots, and single paths, as they were before it changed them. */
  readonly snapshots: readonly number[];
  readonly touched: Readonly<Record<string, State>>;
  readonly steps: readonly Step[];
  readonly skipped: Restoration["skipped"];
  /** The way back from an undo or redo that is under way, or was cut short. */
  readonly reverse: readonly Step[];
}

const EMPTY = { snapshots: [], touched: {}, steps: [], skipped: [], reverse: [] };

export function createRow({ db }: Store, session: string, entryId: string | null): Row {
  const createdAt = Date.now();
  const { lastInsertRowid } = db
    .prepare("INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, 'unfinished', 0, ?)")
    .run(session, entryId, createdAt, JSON.stringify(EMPTY));
  return { id: Number(lastInsertRowid), entryId, createdAt, status: "unfinished", ...EMPTY };
}

export function saveRow({ db }: Store, { id, status, snapshots, touched, steps, skipped, reverse }: Row): void {
  db.prepare(
    "UPDATE checkpoints SET status = ?, body = ?, movedAt = (SELECT max(movedAt) + 1 FROM checkpoints) WHERE id = ?",
  ).run(status, JSON.stringify({ snapshots, touched, steps, skipped, reverse }), id);
}

/** `clause` is SQL that follows the table's name. */
export function readRows({ db }: Store, clause: string, ...values: (string | number)[]): Row[] {
  return db
    .prepare<unknown[], Checkpoint & { body: string }>(
      `SELECT id, entryId, createdAt, status, body FROM checkpoints ${clause}`,
    )
    .all(...values)
    .map(({ body, ...checkpoint }) => ({ ...checkpoint, ...(JSON.parse(body) as Omit<Row, keyof Checkpoint>) }));
}
