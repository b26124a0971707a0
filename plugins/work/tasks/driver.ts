// The shell around the machine: it stores each transition, and only then starts and stops the jobs that it names.
import { addAbortListener } from "node:events";
import { join } from "node:path";
import { explain, Host, Settings, TenonError, type Undo } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { Storage, type Database } from "tenon/plugin-api/storage";
import {
  OrchestratorSettings,
  type CommandResult,
  type Report,
  type TaskCommand,
  type TaskGraph,
} from "tenon/plugin-api/tasks";
import { readPullRequest } from "./jobs/forge.ts";
import { discardCopies, perform } from "./jobs/index.ts";
import type { Work } from "./jobs/work.ts";
import type { Vitals } from "./machine/faults.ts";
import { advance, type GraphEvent } from "./machine/index.ts";
import { MINUTE } from "./machine/moves.ts";
import { isRunnable } from "./machine/schedule.ts";
import type { Moment, Outcome, TaskRecord } from "./machine/state.ts";
import { Store } from "./store.ts";

interface LiveJob {
  readonly controller: AbortController;
  readonly isMerge: boolean;
  vitals: Vitals;
  ended?: Promise<void>;
}

export class Driver extends Store implements TaskGraph {
  readonly #session: Session;
  readonly #jobs = new Map<string, LiveJob>();
  readonly #listeners = new Set<(reports: readonly Report[]) => void>();
  /** Outcomes that could not be stored yet, as on a full disk. */
  readonly #unsaved: GraphEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #tickedAt = Date.now();

  constructor(db: Database, root: string, name: string, session: Session) {
    super(db, root, name);
    this.#session = session;
  }

  /** The lock tells other processes that this session is open, and cannot outlive it. */
  async open(): Promise<void> {
    const { scope, log, closing } = this.#session;
    const release = this.#lock(log.id);
    if (!release)
      throw new TenonError(`Another process runs the tasks of session ${log.id}.`, { code: "session_busy" });
    addAbortListener(closing, () => {
      for (const job of this.#jobs.values()) if (!job.isMerge) job.controller.abort();
    });
    scope.onDispose(() => this.#close().finally(release));
    for (const task of this.tasks.values()) if (task.owner === log.id) await discardCopies(this.#work(task, closing));
    this.#dispatch({ type: "opened" });
  }

  send(command: TaskCommand): CommandResult {
    return this.#dispatch(command);
  }

  validate(command: TaskCommand): void {
    advance(this.graph(this.#defaultThreads), command, this.#moment());
  }

  unread(): Report[] {
    return this.unreadBy(this.#session.log.id);
  }

  async refresh(id: string): Promise<void> {
    const task = this.tasks.get(id);
    if (task?.policy.delivery !== "pull-request" || !task.place || task.mergeInto || task.state === "closed") return;
    this.#dispatch({ type: "seen", id, pullRequest: await readPullRequest(this.#work(task, this.#session.closing)) });
  }

  subscribe(listener: (reports: readonly Report[]) => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async settled(signal: AbortSignal, ids?: readonly string[]): Promise<void> {
    const ended = AbortSignal.any([signal, this.#session.closing]);
    while (!ended.aborted && this.#isBusy(ids)) {
      let undo: (() => void)[] = [];
      await new Promise<unknown>(
        (wake) => (undo = [this.subscribe(wake), addAbortListener(ended, wake)[Symbol.dispose]]),
      );
      for (const each of undo) each();
    }
  }

  #isBusy(ids?: readonly string[]): boolean {
    const { tasks } = this;
    const isWatched = ({ id, owner }: TaskRecord): boolean => ids?.includes(id) ?? owner === this.#session.log.id;
    return [...tasks.values()].some((task) => isWatched(task) && (task.job !== undefined || isRunnable(task, tasks)));
  }

  get #defaultThreads(): number {
    return this.#session.scope.use(Settings).get(OrchestratorSettings).maxConcurrentThreads;
  }

  #lock(owner: string): (() => void) | undefined {
    const { scope } = this.#session;
    const name = `tasks-${owner}-${this.name}${this.root}`.replace(/[^\w-]/g, "_").slice(0, 240);
    return scope.use(Storage).tryLock(join(scope.use(Host).home, "locks", name));
  }

  #moment(): Moment {
    const isOpen = (owner: string): boolean => {
      const release = this.#lock(owner);
      release?.();
      return !release;
    };
    return { now: Date.now(), actor: this.#session.log.id, isOpen, random: randomHex };
  }

  #dispatch(event: GraphEvent): CommandResult {
    const { transition, reports } = this.change(this.#defaultThreads, (graph) => advance(graph, event, this.#moment()));
    for (const id of transition.abort) this.#jobs.get(id)?.controller.abort();
    if (!this.#session.closing.aborted) {
      for (const task of transition.start) this.#start(task);
      this.#wakeAt(transition.wakeAt);
    }
    for (const listener of this.#listeners) listener(reports);
    return transition.result;
  }

  /** The watchdog's tick also notices what other processes did. With nothing unfinished, no timer runs. */
  #wakeAt(due = Infinity): void {
    clearTimeout(this.#timer);
    const isLive = ({ owner, state }: TaskRecord): boolean => owner === this.#session.log.id && state === "waiting";
    if (this.#jobs.size + this.#unsaved.length === 0 && due === Infinity && ![...this.tasks.values()].some(isLive))
      return;
    this.#timer = setTimeout(() => this.#tick(), Math.max(0, Math.min(due, this.#tickedAt + MINUTE) - Date.now()));
  }

  #tick(): void {
    this.#tickedAt = Date.now();
    for (const event of this.#unsaved.splice(0)) this.#record(event);
    const vitals = new Map([...this.#jobs].map(([id, job]) => [id, job.vitals]));
    if (this.#unsaved.length === 0) this.#record({ type: "tick", vitals });
  }

  #record(event: GraphEvent): void {
    try {
      this.#dispatch(event);
    } catch (error) {
      this.#session.scope.use(Host).warn(`The tasks could not be saved: ${explain(error)}`, error);
      if (event.type === "ended") this.#unsaved.push(event);
      clearTimeout(this.#timer);
      if (!this.#session.closing.aborted) this.#timer = setTimeout(() => this.#tick(), MINUTE);
    }
  }

  #work(task: TaskRecord, signal: AbortSignal, job?: LiveJob): Work {
    const onActivity: Work["onActivity"] = (activity) => job && (job.vitals = { ...activity, at: Date.now() });
    return { task, store: this, scope: this.#session.scope, signal, onActivity };
  }

  #start(task: TaskRecord): void {
    const vitals = { at: Date.now(), callsRunning: 0, isCompacting: false };
    const job: LiveJob = { controller: new AbortController(), isMerge: task.step?.kind === "merge", vitals };
    this.#jobs.set(task.id, job);
    job.ended = perform(this.#work(task, job.controller.signal, job))
      .catch((error: unknown): Outcome => ({ kind: "error", text: explain(error) }))
      .then((outcome) => {
        this.#jobs.delete(task.id);
        if (this.#session.closing.aborted && !job.isMerge) return;
        const attempt = task.job?.attempt ?? 0;
        this.#record({ type: "ended", id: task.id, attempt, outcome: redacted(this.#session.scope, outcome) });
      });
  }

  async #close(): Promise<void> {
    clearTimeout(this.#timer);
    await Promise.all([...this.#jobs.values()].map(async ({ ended }) => ended));
    this.#listeners.clear();
    for (const event of [...this.#unsaved.splice(0), { type: "closing" } as const]) this.#record(event);
  }
}
