import { join } from "node:path";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import type { Carried } from "tenon/plugin-api/kit/carried-flags";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { Storage, type Database } from "tenon/plugin-api/storage";
import { nextTime, type Timing } from "./timing.ts";

/** The format of background.db, described in docs/daemon.md. Append to this list; never edit it. */
const MIGRATIONS = [
  `
  CREATE TABLE agents (id TEXT PRIMARY KEY, root TEXT NOT NULL, body TEXT NOT NULL) STRICT;
  CREATE INDEX agents_by_status ON agents (root, body ->> 'status');
  CREATE TABLE schedules (id TEXT PRIMARY KEY, root TEXT NOT NULL, body TEXT NOT NULL) STRICT;
  `,
];

export interface Work {
  readonly prompt: string;
  readonly carried: Carried;
}

export interface AgentRecord extends Work {
  /** Also the id of its session. */
  readonly id: string;
  readonly status: "running" | "done" | "failed" | "stopped";
  readonly createdAt: number;
  readonly endedAt?: number;
  /** How often a daemon has taken it up. */
  readonly starts: number;
  /** Its last answer, or why it failed. */
  readonly result?: string;
  readonly scheduleId?: string;
}

export interface Schedule extends Work, Timing {
  readonly id: string;
  readonly once: boolean;
  /** Absent while it is off, and when no time is left. */
  readonly nextAt?: number | undefined;
  readonly lastAgentId?: string | undefined;
}

/** One project's rows of a table. */
class Table<Row extends { readonly id: string }> {
  readonly #db: Database;
  readonly #name: string;
  readonly #root: string;
  readonly #listing: string;

  constructor(db: Database, name: string, root: string, listing: string) {
    this.#db = db;
    this.#name = name;
    this.#root = root;
    this.#listing = listing;
  }

  /** The newest first. */
  where(condition: string, values: Record<string, unknown> = {}, limit = -1): Row[] {
    return this.#db
      .prepare<object, string>(
        `SELECT body FROM ${this.#name} WHERE root = @root AND ${condition} ORDER BY rowid DESC LIMIT @limit`,
      )
      .pluck()
      .all({ ...values, root: this.#root, limit })
      .map((body): Row => JSON.parse(body));
  }

  /** By its id or the start of one. */
  get(typed: string): Row {
    const [row, other] = this.where("id >= @typed AND id < @typed || 'z' AND @typed != ''", { typed }, 2);
    if (row && !other) return row;
    throw new UsageError(`${row ? "More than one" : "None"} of this project's ${this.#name} has the id "${typed}".`, {
      code: "not_found",
      remedy: `\`tenon ${this.#listing}\` shows them.`,
    });
  }

  save(row: Row): Row {
    const sql = `INSERT INTO ${this.#name} VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body`;
    this.#db.prepare(sql).run(row.id, this.#root, JSON.stringify(row));
    return row;
  }

  /** Reads and writes in one transaction, since commands and the daemon both change rows. */
  update(id: string, change: (row: Row) => Partial<Row>): Row {
    const apply = (row: Row): Row => this.save({ ...row, ...change(row) });
    return this.#db.transaction(() => apply(this.get(id))).immediate();
  }

  remove({ id }: Row): void {
    this.#db.prepare(`DELETE FROM ${this.#name} WHERE id = ?`).run(id);
  }
}

export class Store {
  readonly agents: Table<AgentRecord>;
  readonly schedules: Table<Schedule>;
  readonly #scope: Scope;

  private constructor(db: Database, scope: Scope) {
    const root = projectRoot(workingDirectory(scope.use(Host).cwd));
    this.agents = new Table(db, "agents", root, "agent list");
    this.schedules = new Table(db, "schedules", root, "cron list");
    this.#scope = scope;
  }

  /** It closes with the scope. */
  static async open(scope: Scope): Promise<Store> {
    const db = await scope.use(Storage).open(join(scope.use(Host).home, "background.db"), MIGRATIONS);
    scope.onDispose(() => void db.close());
    return new Store(db, scope);
  }

  /** Held by the daemon that works on the agent. */
  lock({ id }: AgentRecord): (() => void) | undefined {
    return this.#scope.use(Storage).tryLock(join(this.#scope.use(Host).home, "locks", `agent-${id}`));
  }

  addAgent({ prompt, carried }: Work, scheduleId?: string): AgentRecord {
    const id = randomHex(10);
    return this.agents.save({
      id,
      prompt,
      carried,
      status: "running",
      createdAt: Date.now(),
      starts: 0,
      ...(scheduleId && { scheduleId }),
    });
  }

  /** The first word stands: an agent that was stopped does not then fail. */
  end(id: string, status: AgentRecord["status"], result = ""): AgentRecord {
    return this.agents.update(id, (agent) =>
      agent.status === "running" ? { status, result, endedAt: Date.now() } : {},
    );
  }

  addSchedule(schedule: Work & Timing & Pick<Schedule, "once">): Schedule {
    const nextAt = nextTime(schedule, Date.now());
    if (nextAt === undefined)
      throw new UsageError(`"${schedule.schedule}" never comes again.`, { code: "bad_schedule" });
    return this.schedules.save({ ...schedule, id: randomHex(6), nextAt });
  }

  /** Moves the time on and adds the agent in one transaction, so that no crash can drop a run or double it. */
  fireDue(now: number): void {
    for (const { id } of this.schedules.where("body ->> 'nextAt' <= @now", { now })) {
      this.schedules.update(id, (schedule) => {
        if ((schedule.nextAt ?? Infinity) > now) return {};
        const { lastAgentId: last } = schedule;
        const isBusy = last !== undefined && this.agents.get(last).status === "running";
        const nextAt = schedule.once ? undefined : nextTime(schedule, now);
        return { nextAt, lastAgentId: isBusy ? last : this.addAgent(schedule, id).id };
      });
    }
  }
}
