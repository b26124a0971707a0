// The shell around the machine: it stores each transition, and only then starts and stops the jobs that it names.
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { explain, Host, Settings, TenonError, type Undo } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { Database } from "tenon/plugin-api/storage";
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
    super(db, root, name, session.scope);
    this.#session = session;
  }

  /** The lock tells other processes that this session is open, and cannot outlive it. */
  async open(): Promise<void> {
    const { scope, log, closing } = this.#session;
    const release = await this.#takeLock();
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
    if (task?.mergeInto) return this.refresh(task.mergeInto);
    if (task?.policy.delivery !== "pull-request" || !task.place || task.state === "closed") return;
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

  protected override isOpen(owner: string): boolean {
    return owner === this.#session.log.id || super.isOpen(owner);
  }

  /** Another process holds it for a moment whenever it looks whether this session is open. */
  async #takeLock(): Promise<() => void> {
    const { id } = this.#session.log;
    for (let tries = 0; tries < 20; tries++) {
      const release = this.lock(id);
      if (release) return release;
      await sleep(50);
    }
    throw new TenonError(`Another process runs the tasks of session ${id}.`, { code: "session_busy" });
  }

  #moment(): Moment {
    return { now: Date.now(), actor: this.#session.log.id, isOpen: (owner) => this.isOpen(owner), random: randomHex };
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
    const now = Date.now();
    // Ticks come each minute while a job runs. Any longer gap is a machine that slept, and no thread's silence.
    const slept = Math.max(0, now - this.#tickedAt - MINUTE);
    for (const job of this.#jobs.values()) job.vitals = { ...job.vitals, at: Math.min(now, job.vitals.at + slept) };
    this.#tickedAt = now;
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
    const onPublished: Work["onPublished"] = (pullRequest) => this.#record({ type: "seen", id: task.id, pullRequest });
    return { task, store: this, scope: this.#session.scope, signal, onActivity, onPublished };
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
