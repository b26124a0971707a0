import { join } from "node:path";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import type { Carried } from "tenon/plugin-api/kit/carried-flags";
import { Storage, type Database } from "tenon/plugin-api/storage";
import type { Plan, Step } from "../format/types.ts";
import type { Spec } from "./spec.ts";

/** The format of runs.db, described in docs/runs.md. Append to this list; never edit it. */
const MIGRATIONS = [
  `
  CREATE TABLE runs (id TEXT PRIMARY KEY, root TEXT NOT NULL, cancel TEXT, body TEXT NOT NULL) STRICT;
  CREATE TABLE events (
    run TEXT, sequence INTEGER, once TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, sequence), UNIQUE (run, once)
  ) STRICT;
  `,
  `
  CREATE INDEX runs_detached ON runs (root) WHERE body ->> 'detached' IS NOT NULL AND body ->> 'result' IS NULL;
  `,
];

export type Stage = "worktree" | "plan" | "implement" | "verify" | "review" | "finalize";

export type StopReason =
  | "verification_failed"
  | "review_rejected"
  | "decision_required"
  | "approval_required"
  | "budget_exhausted"
  | "planning_failed"
  | "provider_error"
  | "timeout"
  | "cancelled"
  | "error";

export interface Ending {
  readonly status: "completed" | "failed" | "cancelled";
  readonly stopReason?: StopReason;
  readonly detail: string;
}

export interface Result extends Ending {
  /** What its report steps found. */
  readonly report?: string | undefined;
  readonly branch?: string | undefined;
  readonly worktree?: string | undefined;
  readonly headCommit?: string | undefined;
  readonly changedFiles: readonly string[];
  readonly patch: string;
  readonly evidence: string;
  readonly seal: string;
  /** The reproducers that were never seen to fail. A recovery plan must keep their steps. */
  readonly owedReproducers?: readonly string[] | undefined;
  readonly recoveryPlan?: string | undefined;
}

/** What the daemon needs to drive a run. */
export interface Detached {
  readonly carried: Carried;
  readonly recoveries: number;
}

export interface Run {
  readonly detached?: Detached | undefined;
  readonly id: string;
  readonly createdAt: number;
  readonly spec: Spec;
  readonly specDigest: string;
  /** The name of its worktree, which a run that continues another shares with it. */
  readonly worktree: string;
  readonly continues?: string | undefined;
  /** Absent until the planner has written it. */
  readonly plan?: Plan | undefined;
  /** The steps that were planned for each phase. */
  readonly planned: Readonly<Record<string, readonly Step[]>>;
  readonly stage: Stage;
  /** Set once it is known how the run ends, before its evidence is sealed. */
  readonly ending?: Ending | undefined;
  readonly result?: Result | undefined;
}

export interface RunEvent {
  readonly sequence: number;
  readonly at: number;
  readonly type: "stage" | "report" | "result";
  readonly text: string;
  readonly taskId?: string;
}

export class RunStore {
  readonly #db: Database;
  readonly #scope: Scope;

  private constructor(db: Database, scope: Scope) {
    this.#db = db;
    this.#scope = scope;
  }

  /** It closes with the scope. */
  static async open(scope: Scope): Promise<RunStore> {
    const db = await scope.use(Storage).open(join(scope.use(Host).home, "runs.db"), MIGRATIONS);
    scope.onDispose(() => void db.close());
    return new RunStore(db, scope);
  }

  directoryOf({ id }: Run): string {
    return join(this.#scope.use(Host).home, "runs", id);
  }

  /** Held by whichever process works in the run's worktree. */
  lock({ worktree }: Run): (() => void) | undefined {
    return this.#scope.use(Storage).tryLock(join(this.#scope.use(Host).home, "locks", worktree));
  }

  statusOf(run: Run): Ending["status"] | "running" | "interrupted" {
    if (run.result) return run.result.status;
    const release = this.lock(run);
    release?.();
    return release ? "interrupted" : "running";
  }

  save(run: Run): Run {
    const sql = "INSERT INTO runs VALUES (?, ?, NULL, ?) ON CONFLICT DO UPDATE SET body = excluded.body";
    this.#db.prepare(sql).run(run.id, run.spec.root, JSON.stringify(run));
    return run;
  }

  /** The newest first. */
  list(root: string): Run[] {
    return this.#bodies("SELECT body FROM runs WHERE root = ? ORDER BY rowid DESC", root);
  }

  /** Those that the daemon has yet to finish. */
  listDetached(root: string): Run[] {
    const sql =
      "SELECT body FROM runs WHERE root = ? AND body ->> 'detached' IS NOT NULL AND body ->> 'result' IS NULL";
    return this.#bodies(sql, root);
  }

  /** By its id or the start of one. */
  get(typed: string): Run {
    const start = typed.replace(/^(run-)?/, "run-");
    const [run, other] = this.#bodies<Run>(
      "SELECT body FROM runs WHERE substr(id, 1, length(?)) = ? LIMIT 2",
      start,
      start,
    );
    if (run && !other) return run;
    throw new UsageError(`${run ? "More than one" : "No"} run has the id "${typed}".`, {
      code: "run_not_found",
      remedy: "`tenon run list` shows them.",
    });
  }

  askToCancel({ id }: Run, reason: string): void {
    this.#db.prepare("UPDATE runs SET cancel = ? WHERE id = ?").run(reason, id);
  }

  cancellationOf({ id }: Run): string | undefined {
    return (
      this.#db.prepare<[string], string | null>("SELECT cancel FROM runs WHERE id = ?").pluck().get(id) ?? undefined
    );
  }

  /** Of the events with one `once`, only the first is recorded and returned. */
  addEvent({ id }: Run, once: string, event: Omit<RunEvent, "sequence">): RunEvent | undefined {
    const sql = `
      INSERT OR IGNORE INTO events SELECT @id, coalesce(max(sequence), 0) + 1, @once, @body FROM events WHERE run = @id
      RETURNING sequence`;
    const sequence = this.#db
      .prepare<object, number>(sql)
      .pluck()
      .get({ id, once, body: JSON.stringify(event) });
    return sequence === undefined ? undefined : { sequence, ...event };
  }

  events({ id }: Run, after = 0): RunEvent[] {
    return this.#bodies(
      "SELECT json_set(body, '$.sequence', sequence) FROM events WHERE run = ? AND sequence > ? ORDER BY sequence",
      id,
      after,
    );
  }

  #bodies<T>(sql: string, ...values: unknown[]): T[] {
    return this.#db
      .prepare<unknown[], string>(sql)
      .pluck()
      .all(...values)
      .map((body): T => JSON.parse(body));
  }
}
