import { setMaxListeners } from "node:events";
import {
  explain,
  Host,
  messageOf,
  Settings,
  TenonError,
  type Scope,
  type SettingValues,
  type Undo,
} from "tenon/plugin-api";
import {
  ModelChanged,
  SessionEvents,
  type Input,
  type Job,
  type Notice,
  type RunResult,
  type Session,
} from "tenon/plugin-api/agent";
import type { SessionEvent } from "tenon/plugin-api/events";
import { messageIn } from "tenon/plugin-api/kit/live-entries";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { Conversation, Model } from "tenon/plugin-api/models";
import type { Entry, EntryBody, SessionLog } from "tenon/plugin-api/sessions";
import { changesPast, loadContext } from "./context.ts";
import { Inbox, type Queue } from "./inbox.ts";
import { lostJobs, trackJob } from "./jobs.ts";
import { Run } from "./run.ts";
import { Transcript } from "./transcript.ts";

const busy = (remedy = "Wait for it, or interrupt it."): TenonError =>
  new TenonError("This session is already running.", { code: "session_busy", remedy });

export class AgentSession implements Session {
  readonly scope: Scope;
  readonly log: SessionLog;
  #model: Model;
  #unconfigure: Undo | undefined;
  readonly #transcript = new Transcript();
  readonly #inbox: Inbox;
  readonly #dispose: () => Promise<void>;
  readonly #listeners = new Set<(event: SessionEvent) => void>();
  readonly #jobs = new Map<Job, { readonly entry: EntryBody; readonly delivered: Promise<void> }>();
  #current: { readonly controller: AbortController; readonly result: Promise<RunResult> } | undefined;
  /** Whether `#current` is exclusive work, which may move the head. */
  #isExclusive = false;
  #last: RunResult = { status: "done", reply: undefined };
  readonly #closer = new AbortController();

  constructor(scope: Scope, log: SessionLog, model: Model, dispose: () => Promise<void>) {
    this.#dispose = dispose;
    this.scope = scope;
    this.log = log;
    this.#model = model;
    this.#inbox = new Inbox(scope, (event) => this.emit(redacted(scope, event)));
    loadContext(this.#transcript, log.entries);
    for (const notice of lostJobs(log.entries)) this.tell(notice);
  }

  get model(): Model {
    return this.#model;
  }

  set model(model: Model) {
    const previous = this.#model;
    this.#model = model;
    void this.scope.notify(ModelChanged, { model, previous });
  }

  get jobs(): readonly string[] {
    return [...this.#jobs.keys()].map(({ label }) => label);
  }

  get closing(): AbortSignal {
    return this.#closer.signal;
  }

  get busy(): boolean {
    return this.#current !== undefined;
  }

  get conversation(): Conversation {
    return this.#transcript.conversation;
  }

  get contextTokens(): number {
    return this.#transcript.tokens;
  }

  async prompt(input: Input): Promise<RunResult> {
    if (this.#current) throw busy("Use steer or followUp.");
    return this.#submit("prompt", input);
  }

  steer(input: Input): void {
    void this.#submit("steering", input);
  }

  followUp(input: Input): void {
    void this.#submit("followUp", input);
  }

  tell(notice: Notice, { wake = false } = {}): void {
    this.#inbox.addNotice(notice, wake);
    if (wake && !this.closing.aborted) void this.#run();
  }

  watch(job: Job): void {
    const { entry, notice } = trackJob(job);
    this.append(entry);
    const delivered = notice.then((ended) => {
      this.#jobs.delete(job);
      this.tell(ended, { wake: true });
    });
    this.#jobs.set(job, { entry, delivered });
  }

  async settled(): Promise<RunResult> {
    while (this.#current || this.#jobs.size > 0)
      await (this.#current?.result ?? Promise.race([...this.#jobs.values()].map(({ delivered }) => delivered)));
    return this.#last;
  }

  dequeue(): ReturnType<Session["dequeue"]> {
    return this.#inbox.dequeue();
  }

  async exclusive<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#current) throw busy();
    const controller = new AbortController();
    const outcome = Promise.resolve().then(() => work(controller.signal));
    const release = (): RunResult | Promise<RunResult> => {
      this.#current = undefined;
      this.#isExclusive = false;
      return this.#inbox.hasWork && !this.closing.aborted ? this.#run() : this.#last;
    };
    this.#current = { controller, result: outcome.then(release, release) };
    this.#isExclusive = true;
    return outcome;
  }

  moveTo(entryId: string | null): void {
    if (this.#current && !this.#isExclusive) throw busy();
    this.log.moveTo(entryId);
    loadContext(this.#transcript, this.log.entries);
    this.emit({ type: "head_moved", headId: entryId });
  }

  async configure(values: SettingValues): Promise<void> {
    const settings = await this.scope.use(Settings).with(values, "session options");
    this.#unconfigure?.();
    this.#unconfigure = this.scope.provide(Settings, settings);
  }

  async abort(): Promise<void> {
    this.#inbox.clear();
    this.#current?.controller.abort();
    await this.#current?.result;
  }

  subscribe(listener: (event: SessionEvent) => void): Undo {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: SessionEvent): void {
    for (const listener of this.#listeners) {
      try {
        listener(event);
      } catch (error) {
        this.scope.use(Host).warn(`A listener failed on ${event.type}: ${messageOf(error)}`, error);
      }
    }
    void this.scope.notify(SessionEvents, event);
  }

  append(body: EntryBody, original?: Pick<Entry, "id" | "timestamp">): Entry {
    const entry = this.log.append(body, original);
    const message = messageIn(entry);
    if (changesPast(entry)) loadContext(this.#transcript, this.log.entries);
    else if (message) this.#transcript.add(message);
    // Messages and tool calls have events of their own.
    if (body.type !== "message" && body.type !== "tool_start") this.emit({ type: "entry_appended", entry });
    // The records of the running jobs may have left the context, and a resume needs them.
    if (body.type === "compaction") for (const job of this.#jobs.values()) this.log.append(job.entry);
    return entry;
  }

  /** Ends the run and takes no more work. The scope's own end calls this too. */
  async stop(): Promise<void> {
    this.#closer.abort();
    await this.abort();
  }

  async close(): Promise<void> {
    await this.stop();
    await this.#dispose();
  }

  #submit(queue: Queue, input: Input): Promise<RunResult> {
    if (this.closing.aborted) throw new TenonError("This session is closed.", { code: "session_closed" });
    this.#inbox.addInput(queue, input);
    return this.#run();
  }

  /** The run that is under way, or a new one. */
  #run(): Promise<RunResult> {
    if (this.#current) return this.#current.result;
    const controller = new AbortController();
    // Every call of a turn may listen.
    setMaxListeners(0, controller.signal);
    // Deferred, so that listeners to the first event already find the session running.
    const result = Promise.resolve().then(() => this.#playAll(controller.signal));
    this.#current = { controller, result };
    return result;
  }

  async #playAll(signal: AbortSignal): Promise<RunResult> {
    const context = { session: this, transcript: this.#transcript, inbox: this.#inbox, signal };
    let result: RunResult;
    do result = await new Run(context).play();
    while (result.status === "done" && this.#inbox.hasWork && !signal.aborted);
    this.#last = result;
    this.#current = undefined;
    const failure = result.error && { errorMessage: explain(result.error) };
    this.emit({ type: "agent_settled", aborted: result.status === "aborted", ...failure });
    // Whatever is queued after an abort came in later, and is a new request.
    if (signal.aborted && this.#inbox.hasWork && !this.closing.aborted) void this.#run();
    return result;
  }
}
