import { TenonError } from "tenon/plugin-api";
import type { TaskSpec } from "tenon/plugin-api/tasks";
import type { Graph, Moment, Move, NewReport, TaskRecord } from "./state.ts";

export const refuse = (message: string, remedy?: string): TenonError =>
  new TenonError(message, { code: "task_refused", remedy });

export const nameOf = ({ id, title }: Pick<TaskRecord, "id" | "title">): string => `${id} (${title})`;

/** The next graph, while one event is applied. If that throws, the draft is dropped and nothing has changed. */
export class Draft {
  readonly tasks: Map<string, TaskRecord>;
  readonly reports: NewReport[] = [];
  readonly moment: Moment;
  maxThreads: number;

  constructor({ tasks, maxThreads }: Graph, moment: Moment) {
    this.tasks = new Map(tasks);
    this.maxThreads = maxThreads;
    this.moment = moment;
  }

  get all(): TaskRecord[] {
    return [...this.tasks.values()];
  }

  get(id: string): TaskRecord {
    const task = this.tasks.get(id);
    if (!task) throw refuse(`There is no task "${id}".`, "list_tasks shows them.");
    return task;
  }

  /** A task that may be named as a dependency, or in a command. */
  open(id: string): TaskRecord {
    const task = this.get(id);
    if (task.state === "closed") throw refuse(`${nameOf(task)} is closed for good.`);
    return task;
  }

  /** An open task that the actor may change. It becomes the actor's. */
  claim(id: string): TaskRecord {
    const { actor } = this.moment;
    const task = this.open(id);
    if (task.owner !== actor && (task.job || this.moment.isOpen(task.owner)))
      throw refuse(`${nameOf(task)} belongs to the session ${task.owner}, which is open.`, "Change it there.");
    return { ...task, owner: actor };
  }

  apply(move: Move | undefined): void {
    if (!move) return;
    this.tasks.set(move.task.id, { ...move.task, updatedAt: this.moment.now });
    this.reports.push(...(move.reports ?? []));
  }

  add(spec: TaskSpec, fields: Partial<TaskRecord> = {}): TaskRecord {
    let id: string;
    do id = `t-${this.moment.random(6)}`;
    while (this.tasks.has(id));
    const { condition, dependsOn = [], round = "main" } = spec;
    const task: TaskRecord = {
      ...spec,
      id,
      dependsOn,
      round,
      kind: "work",
      state: "waiting",
      owner: this.moment.actor,
      updatedAt: this.moment.now,
      step: { kind: condition === undefined ? "prepare" : "condition" },
      serial: 0,
      hasStarted: false,
      threads: {},
      guidance: [],
      decisions: [],
      ...fields,
    };
    this.tasks.set(id, task);
    return task;
  }
}
