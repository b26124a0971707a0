import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Role, Task, TaskState, type ListTasksRequest, type ListTasksResponse } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { Host, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { IN_MEMORY, Storage, type Database } from "tenon/plugin-api/storage";
import { hasEnded, newMessage } from "../protocol.ts";

const KEEP_MS = 30 * 24 * 60 * 60_000;

const MIGRATIONS = [
  `CREATE TABLE tasks (
     id TEXT PRIMARY KEY, project TEXT NOT NULL, caller TEXT NOT NULL, context TEXT NOT NULL,
     state INTEGER NOT NULL, updated_at INTEGER NOT NULL, server TEXT, body TEXT NOT NULL
   );
   CREATE INDEX tasks_by_time ON tasks (project, caller, updated_at);
   CREATE INDEX unfinished_tasks ON tasks (server) WHERE server IS NOT NULL;`,
];

export const STOPPED = "The server stopped before the task ended. A new task in its context goes on from there.";

const parsed = (body: string): Task => Task.fromJSON(JSON.parse(body));

/** One project's tasks. An unfinished one names its server, which holds a lock for as long as it lives. */
export class TaskStore {
  readonly #scope: Scope;
  readonly #storage: Storage;
  readonly #database: Database;
  readonly #project: string;
  readonly #server = randomUUID();
  readonly #unlock: (() => void) | undefined;

  private constructor(scope: Scope, storage: Storage, database: Database) {
    this.#scope = scope;
    this.#storage = storage;
    this.#database = database;
    this.#project = projectRoot(scope.use(Host).cwd);
    this.#unlock = this.#lock(this.#server);
    database.prepare("DELETE FROM tasks WHERE updated_at < ?").run(Date.now() - KEEP_MS);
  }

  static async open(scope: Scope): Promise<TaskStore> {
    const storage = await scope.load(Storage);
    const file = scope.use(Args).has("no-session") ? IN_MEMORY : join(scope.use(Host).home, "a2a", "tasks.db");
    return new TaskStore(scope, storage, await storage.open(file, MIGRATIONS));
  }

  save(task: Task, caller: string): void {
    const { state, timestamp = "" } = task.status ?? {};
    const body = JSON.stringify(redacted(this.#scope, Task.toJSON(task)));
    this.#database
      .prepare("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
      .run(
        task.id,
        this.#project,
        caller,
        task.contextId,
        state,
        Date.parse(timestamp),
        hasEnded(state) ? null : this.#server,
        body,
      );
  }

  load(id: string, caller: string): Task | undefined {
    this.#failOrphans();
    const query = "SELECT body FROM tasks WHERE id = ? AND project = ? AND caller = ?";
    const body = this.#database.prepare<string[], string>(query).pluck().get(id, this.#project, caller);
    return body === undefined ? undefined : parsed(body);
  }

  /** The most recently changed first. A page's token is the time and the id of the last task before it. */
  list(request: ListTasksRequest, caller: string): ListTasksResponse {
    const { contextId, status, pageSize = 50, pageToken, statusTimestampAfter } = request;
    const since = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
    const [, time, id] = /^(\d+) (.+)$/.exec(pageToken || `${Number.MAX_SAFE_INTEGER} first`) ?? [];
    if (!(pageSize >= 1 && pageSize <= 100)) throw new RequestMalformedError("pageSize must be from 1 to 100.");
    if (Number.isNaN(since)) throw new RequestMalformedError("statusTimestampAfter is not a time.");
    if (status === TaskState.UNRECOGNIZED) throw new RequestMalformedError("status is not a task's state.");
    if (!id) throw new RequestMalformedError("pageToken is not one that this server gave.");
    this.#failOrphans();
    const from = `FROM tasks WHERE project = @project AND caller = @caller AND updated_at >= @since
                  AND @contextId IN ('', context) AND @status IN (0, state)`;
    const values = { project: this.#project, caller, since, contextId, status, time: Number(time), id, pageSize };
    const page = `SELECT body ${from} AND (updated_at, id) < (@time, @id) ORDER BY updated_at DESC, id DESC LIMIT @pageSize + 1`;
    const tasks = this.#database.prepare<[object], string>(page).pluck().all(values).map(parsed);
    const totalSize = this.#database.prepare<[object], number>(`SELECT count(*) ${from}`).pluck().get(values) ?? 0;
    const last = tasks.splice(pageSize).length > 0 ? tasks.at(-1) : undefined;
    const nextPageToken = last ? `${Date.parse(last.status?.timestamp ?? "")} ${last.id}` : "";
    return { tasks, pageSize, totalSize, nextPageToken };
  }

  close(): void {
    this.#database.close();
    this.#unlock?.();
  }

  #lock(server: string): (() => void) | undefined {
    return this.#storage.tryLock(join(this.#scope.use(Host).home, "a2a", `${server}.lock`));
  }

  #failOrphans(): void {
    const query = "SELECT server, caller, body FROM tasks WHERE server IS NOT NULL AND server != ? AND +project = ?";
    type Row = Record<"server" | "caller" | "body", string>;
    for (const { server, caller, body } of this.#database
      .prepare<string[], Row>(query)
      .all(this.#server, this.#project)) {
      const unlock = this.#lock(server);
      if (!unlock) continue;
      unlock();
      const task = parsed(body);
      const message = newMessage(Role.ROLE_AGENT, STOPPED, { taskId: task.id, contextId: task.contextId });
      this.save(
        { ...task, status: { state: TaskState.TASK_STATE_FAILED, message, timestamp: new Date().toISOString() } },
        caller,
      );
    }
  }
}
