import { join } from "node:path";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { Storage, type Database } from "tenon/plugin-api/storage";
import type { Note, Report, TaskRecords, TaskStatus } from "tenon/plugin-api/tasks";
import type { Transition } from "./machine/index.ts";
import type { Graph, TaskRecord } from "./machine/state.ts";
import { statusOf } from "./status.ts";

interface GraphRow {
  readonly key: number;
  readonly revision: number;
  readonly max_threads: number | null;
}

const REPORTS = "SELECT id, task AS taskId, status, text, at FROM reports WHERE graph = ?";

/** One graph in SQLite. Other processes change it too, so each read first takes in what is newer than its copy. */
export class Store implements TaskRecords {
  readonly root: string;
  /** Empty for the orchestrator's graph. */
  readonly name: string;
  readonly #db: Database;
  readonly #scope: Scope;
  #tasks: ReadonlyMap<string, TaskRecord> = new Map();
  #revision = 0;

  constructor(db: Database, root: string, name: string, scope: Scope) {
    this.#db = db;
    this.#scope = scope;
    this.root = root;
    this.name = name;
  }

  get tasks(): ReadonlyMap<string, TaskRecord> {
    this.#catchUp();
    return this.#tasks;
  }

  list(): TaskStatus[] {
    const { tasks } = this;
    const open = new Map<string, boolean>();
    const isOpen = (owner: string): boolean =>
      open.get(owner) ?? open.set(owner, this.isOpen(owner)).get(owner) === true;
    return [...tasks.values()]
      .filter(({ kind }) => kind === "work" || kind === "closing")
      .map((task) => statusOf(task, tasks, isOpen));
  }

  get(id: string): TaskStatus {
    const { tasks } = this;
    const task = tasks.get(id);
    if (!task) throw new TenonError(`There is no task "${id}".`, { code: "task_not_found" });
    return statusOf(task, tasks, (owner) => this.isOpen(owner));
  }

  reports(taskId?: string): Report[] {
    return taskId === undefined
      ? this.#select(`${REPORTS} ORDER BY id`)
      : this.#select(`${REPORTS} AND task = ? ORDER BY id`, taskId);
  }

  notes(): Note[] {
    return this.#select("SELECT author, text, at FROM notes WHERE graph = ? ORDER BY rowid");
  }

  addNote(author: string, text: string): void {
    this.#db.prepare("INSERT INTO notes VALUES (?, ?, ?, ?)").run(this.#ownRow().key, author, text, Date.now());
  }

  acknowledge(reportId: number): void {
    this.#db.prepare("UPDATE reports SET unread_by = NULL WHERE id = ?").run(reportId);
  }

  /** A session holds its lock for as long as it runs this graph's tasks. */
  protected lock(owner: string): (() => void) | undefined {
    const name = `tasks-${owner}-${this.name}${this.root}`.replace(/[^\w-]/g, "_").slice(0, 240);
    return this.#scope.use(Storage).tryLock(join(this.#scope.use(Host).home, "locks", name));
  }

  protected isOpen(owner: string): boolean {
    const release = this.lock(owner);
    release?.();
    return !release;
  }

  protected unreadBy(owner: string): Report[] {
    return this.#select(`${REPORTS} AND unread_by = ? ORDER BY id`, owner);
  }

  protected graph(defaultThreads: number): Graph {
    return { maxThreads: this.#catchUp()?.max_threads ?? defaultThreads, tasks: this.#tasks };
  }

  /** Stores the whole of a transition or none of it, with no other process's in between. */
  protected change(
    defaultThreads: number,
    decide: (graph: Graph) => Transition,
  ): { transition: Transition; reports: Report[] } {
    const write = this.#db.transaction(() => {
      const before = this.graph(defaultThreads);
      const transition = decide(before);
      const { maxThreads } = transition.graph;
      if (transition.changed.length === 0 && maxThreads === before.maxThreads)
        return { transition, reports: [], revision: this.#revision };
      const { key, revision: last, max_threads: stored } = this.#ownRow();
      const revision = last + 1;
      const limit = maxThreads === before.maxThreads ? stored : maxThreads;
      this.#db.prepare("UPDATE graphs SET revision = ?, max_threads = ? WHERE key = ?").run(revision, limit, key);
      return { transition, reports: this.#write(key, revision, transition), revision };
    });
    const { revision, ...stored } = write.immediate();
    [this.#tasks, this.#revision] = [stored.transition.graph.tasks, revision];
    return stored;
  }

  #write(key: number, revision: number, { changed, reports, graph }: Transition): Report[] {
    const save = this.#db.prepare(`
      INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
      SET revision = excluded.revision, owner = excluded.owner, state = excluded.state, body = excluded.body`);
    for (const task of changed) save.run(key, task.id, revision, task.owner, task.state, JSON.stringify(task));
    return reports.map(({ taskId, status, body }) => {
      const { title, owner } = graph.tasks.get(taskId) ?? {};
      const [text, at] = [`${status}: ${taskId} ${title}\n${body}`, Date.now()];
      const added = this.#db
        .prepare("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, ?)")
        .run(key, taskId, status, text, at, owner);
      return { id: Number(added.lastInsertRowid), taskId, status, text, at };
    });
  }

  #row(): GraphRow | undefined {
    return this.#db
      .prepare<string[], GraphRow>("SELECT * FROM graphs WHERE root = ? AND name = ?")
      .get(this.root, this.name);
  }

  #ownRow(): GraphRow {
    const add =
      "INSERT INTO graphs (root, name, revision) VALUES (?, ?, 0) ON CONFLICT DO UPDATE SET name = name RETURNING *";
    return this.#db.prepare(add).get(this.root, this.name) as GraphRow;
  }

  #select<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#db.prepare<unknown[], Row>(sql).all(this.#row()?.key ?? 0, ...values);
  }

  #catchUp(): GraphRow | undefined {
    const row = this.#row();
    if (!row || row.revision === this.#revision) return row;
    const newer = "SELECT body FROM tasks WHERE graph = ? AND revision > ? ORDER BY rowid";
    const tasks = this.#select<{ body: string }>(newer, this.#revision).map(({ body }): TaskRecord => JSON.parse(body));
    this.#tasks = new Map([...this.#tasks, ...tasks.map((task) => [task.id, task] as const)]);
    this.#revision = row.revision;
    return row;
  }
}
