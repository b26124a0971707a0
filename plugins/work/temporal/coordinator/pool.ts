// The coordinator's side of Temporal: a workflow for each job, and a task queue of its own for the workers' calls.
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Host, messageOf, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { JobContext } from "tenon/plugin-api/task-executor";
import { PROTOCOL, type Envelope, type EnvelopeReply, type Ticket } from "../protocol.ts";
import { connect, type Temporal } from "../sdk.ts";
import { TemporalSettings } from "../settings.ts";
import type { Dispatch } from "./dispatch.ts";
import { workflowBundle } from "./workflows.ts";

const MAX_ATTEMPTS = 8;
/** How long a stop waits for the worker's last words, and an exit for the server. */
const GRACE_MS = 10_000;

const rootCause = (error: unknown): string =>
  error instanceof Error && error.cause ? rootCause(error.cause) : messageOf(error);

export class Pool {
  readonly #scope: Scope;
  readonly #queue = `tenon-coordinator/${randomHex(16)}`;
  readonly #jobs = new Map<string, Dispatch>();
  readonly #closer = new AbortController();
  readonly #timeoutMs: number;
  #opening: Promise<Temporal> | undefined;
  #close: (() => Promise<void>) | undefined;
  /** The jobs that were last seen waiting in the queue: for their first worker, or for the next. */
  readonly #queued = new WeakSet<Dispatch>();
  /** What has been said since a worker last called. */
  readonly #warnings = new Set<string>();

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#timeoutMs = scope.use(Settings).get(TemporalSettings).timeoutMs;
    scope.onDispose(async () => {
      this.#closer.abort();
      await this.#opening?.catch(() => {});
      await unlessAbandoned(Promise.resolve(this.#close?.()), this.#closer.signal, GRACE_MS).catch(() => {});
    });
  }

  /** Resolves when a worker has finished the job. */
  async run(dispatch: Dispatch, queue: string, context: JobContext): Promise<void> {
    const { signal } = context;
    this.#opening ??= this.#open();
    this.#opening.catch(() => (this.#opening = undefined));
    const temporal = await unlessAbandoned(this.#opening, signal, 0);
    this.#jobs.set(dispatch.id, dispatch);
    const watch = setInterval(() => {
      // Waiting for a slot is not a thread's silence.
      if (!dispatch.hasWorker || this.#queued.has(dispatch))
        context.onActivity({ callsRunning: 0, isCompacting: false });
      void this.#explainWait(temporal, dispatch, queue);
    }, this.#timeoutMs / 3);
    try {
      for (let attemptsBefore = 0; ; attemptsBefore += MAX_ATTEMPTS) {
        signal.throwIfAborted();
        const ticket = { protocol: PROTOCOL, job: dispatch.id, coordinator: this.#queue, timeoutMs: this.#timeoutMs };
        const workflow = this.#runWorkflow(temporal, { ...ticket, attemptsBefore }, dispatch.name, queue, signal);
        const isFinished = await unlessAbandoned(workflow, signal, GRACE_MS);
        if (isFinished) return;
        await sleep(1000, undefined, { signal });
      }
    } finally {
      clearInterval(watch);
      this.#jobs.delete(dispatch.id);
    }
  }

  async #open(): Promise<Temporal> {
    const temporal = await connect(this.#scope, this.#closer.signal);
    const poller = await temporal.createPoller({
      taskQueue: this.#queue,
      workflowBundle: await workflowBundle(temporal),
      activities: { answer: (envelope: Envelope) => this.#answer(envelope) },
      enableNonLocalActivities: false,
      maxConcurrentWorkflowTaskExecutions: 1000,
      maxConcurrentLocalActivityExecutions: 1000,
      maxCachedWorkflows: 2000,
    });
    const running = poller
      .run()
      .catch((error: unknown) => this.#warn(`Workers can no longer call: ${messageOf(error)}`));
    this.#close = async () => {
      poller.shutdown();
      await running;
      await temporal.client.connection.close();
    };
    return temporal;
  }

  /** A slow answer is put off, so that the worker can tell a busy coordinator from a dead one. */
  async #answer(envelope: Envelope): Promise<EnvelopeReply> {
    const dispatch = this.#jobs.get(envelope.job);
    if (dispatch) this.#queued.delete(dispatch);
    this.#warnings.clear();
    const late = sleep(Math.min(5000, this.#timeoutMs / 4), "later" as const, { ref: false });
    return Promise.race([dispatch?.answer(envelope) ?? ("gone" as const), late]);
  }

  /** Resolves to false if contact was lost, so that the job must be queued again. */
  async #runWorkflow(
    temporal: Temporal,
    ticket: Ticket,
    workflowId: string,
    queue: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    const activity = {
      taskQueue: queue,
      heartbeatTimeout: ticket.timeoutMs,
      startToCloseTimeout: "7d",
      cancellationType: "WAIT_CANCELLATION_COMPLETED",
      retry: { maximumAttempts: MAX_ATTEMPTS, maximumInterval: "10s" },
    };
    let onAbort: Disposable | undefined;
    try {
      const workflow = await temporal.client.workflow.start<() => Promise<boolean>>("tenonJob", {
        taskQueue: this.#queue,
        workflowId,
        // One that is still there was left by a crash or an outage.
        workflowIdConflictPolicy: "TERMINATE_EXISTING",
        workflowExecutionTimeout: "7d",
        args: [ticket, activity] as never,
      });
      onAbort = addAbortListener(signal, () => void workflow.cancel().catch(() => {}));
      return await workflow.result();
    } catch (error) {
      signal.throwIfAborted();
      const { WorkflowFailedError, TimeoutFailure } = temporal.library("client");
      if (error instanceof WorkflowFailedError && !(error.cause instanceof TimeoutFailure))
        throw new TenonError(rootCause(error), { code: "worker_failed" });
      this.#warn(`Tasks are waiting for Temporal at ${temporal.address}: ${rootCause(error)}`);
      return false;
    } finally {
      onAbort?.[Symbol.dispose]();
    }
  }

  /** It asks about the job, since the queue lists a dead worker for minutes, and does not list one that is full. */
  async #explainWait({ client, address }: Temporal, dispatch: Dispatch, queue: string): Promise<void> {
    const SCHEDULED = 1;
    const found = await client.workflow
      .getHandle(dispatch.name)
      .describe()
      .catch(() => undefined);
    const [activity] = found?.raw.pendingActivities ?? [];
    if (Number(activity?.state) !== SCHEDULED) return void this.#queued.delete(dispatch);
    this.#queued.add(dispatch);
    if (![...this.#jobs.values()].every((job) => this.#queued.has(job))) return;
    const failure = activity?.lastFailure;
    this.#warn(
      failure?.applicationFailureInfo
        ? `A job will be tried again. ${failure.message}`
        : `No worker is free on the task queue ${queue}. Start one in a clone: tenon worker --temporal ${address}`,
    );
  }

  #warn(text: string): void {
    if (!this.#warnings.has(text)) this.#scope.use(Host).warn(text);
    this.#warnings.add(text);
  }
}
