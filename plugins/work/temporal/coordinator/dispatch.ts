// One job on the coordinator: it answers the job's newest attempt, and no other. That is the fence.
import { EventEmitter, once } from "node:events";
import pLimit from "p-limit";
import { codeOf, defineSetting, explain, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Git } from "tenon/plugin-api/kit/git";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { ChecksJob, JobContext, TaskExecutor } from "tenon/plugin-api/task-executor";
import { OrchestratorSettings, type CheckResult } from "tenon/plugin-api/tasks";
import { fetchFiles, removeRefs, SharedWorktree } from "../files.ts";
import { joinPieces } from "../pieces.ts";
import { isThread } from "../protocol.ts";
import type {
  Answer,
  Assignment,
  Batch,
  Call,
  Envelope,
  EnvelopeReply,
  Files,
  InputOf,
  Job,
  Result,
  Rules,
  ToolStep,
} from "../protocol.ts";
import { Mirrors } from "./mirrors.ts";

const PermissionRules = defineSetting<Rules | undefined>("permissions");

interface Attempt {
  readonly number: number;
  readonly ender: AbortController;
  readonly take: ReturnType<typeof joinPieces>;
  /** That of the newest batch. */
  serial: number;
}

export class Dispatch {
  readonly id = randomHex(16);
  /** The same after a resume, so that what a crash left behind can be found. */
  readonly name: string;
  result: Result | undefined;
  readonly #job: Job;
  readonly #context: JobContext;
  /** It has the root's scope, since a job is wound up while its session closes. */
  readonly #git: Git;
  readonly #worktree: SharedWorktree;
  readonly #mirrors: Mirrors;
  /** All that changes the worktree or a log goes through here, so a new attempt starts from a whole state. */
  readonly #inTurn = pLimit(1);
  /** `step` tells the worker of a tool's progress, and `checked` tells the tool of the worker's. */
  readonly #tools = new EventEmitter();
  /** The latest, with the signal of the attempt that made it. */
  #toolCall: { readonly signal: AbortSignal; readonly ended: Promise<unknown> } | undefined;
  #attempt: Attempt | undefined;
  readonly #withheld = new Set<string>();

  constructor(root: Scope, local: TaskExecutor, job: Job, context: JobContext) {
    const session = context.scope.use(Session).log.id;
    this.name = ["tenon", "jobs", ...[session, job.taskId].map((id) => id.replace(/[^\w-]/g, "_"))].join("/");
    this.#job = job;
    this.#context = context;
    this.#git = new Git(root, job.place.root);
    this.#worktree = new SharedWorktree(local, job, { ...context, scope: root, signal: new AbortController().signal });
    this.#mirrors = new Mirrors(job, context.scope);
  }

  get hasWorker(): boolean {
    return this.#attempt !== undefined;
  }

  answer(envelope: Envelope): EnvelopeReply | Promise<EnvelopeReply> {
    if (envelope.attempt > (this.#attempt?.number ?? 0)) this.#begin(envelope.attempt);
    return envelope.attempt === this.#attempt?.number ? this.#attempt.take(envelope) : "gone";
  }

  /** For checks that one of the thread's tools needs. */
  async checkBeside(checks: ChecksJob): Promise<CheckResult[]> {
    const checked = once(this.#tools, "checked", { signal: this.#toolCall?.signal });
    this.#tools.emit("step", Promise.resolve({ checks }));
    return (await checked)[0];
  }

  async close(): Promise<void> {
    this.#attempt?.ender.abort();
    await this.#toolCall?.ended;
    await this.#inTurn(() => this.#mirrors.close());
    if (this.hasWorker) await removeRefs(this.#git, `refs/${this.name}/*`);
  }

  #begin(number: number): void {
    this.#attempt?.ender.abort();
    const take = joinPieces(async (text) => {
      const answer = await this.#respond(JSON.parse(text), attempt);
      return JSON.stringify(redacted(this.#git.scope, answer));
    });
    const attempt: Attempt = { number, ender: new AbortController(), take, serial: 0 };
    this.#attempt = attempt;
  }

  #whileCurrent<T>({ ender }: Attempt, work: () => Promise<T>): Promise<T> {
    return this.#inTurn(() => {
      ender.signal.throwIfAborted();
      return work();
    });
  }

  async #respond(call: Call, attempt: Attempt): Promise<Answer> {
    let isStored = false;
    try {
      await this.#whileCurrent(attempt, async () => call.batch && this.#apply(call.batch, attempt));
      isStored = true;
      return { value: await this.#serve(call, attempt), isStored };
    } catch (error) {
      return { error: { message: explain(error), code: codeOf(error) ?? "internal" }, isStored };
    }
  }

  async #serve({ name, input }: Call, attempt: Attempt): Promise<unknown> {
    const { signal } = attempt.ender;
    signal.throwIfAborted();
    if (name === "finish") this.result = input;
    if (name === "finish" || name === "report") return undefined;
    this.#context.signal.throwIfAborted();
    switch (name) {
      case "start":
        return this.#whileCurrent(attempt, () => this.#assign(attempt.number));
      case "open":
        return this.#whileCurrent(attempt, () => this.#mirrors.open(input));
      case "admit":
        return this.#mirrors.admit(input, this.#context.signal, signal);
      case "checked":
        return this.#nextStep(signal, () => this.#tools.emit("checked", input));
      default:
        return this.#callTool(input, signal);
    }
  }

  /** One that an earlier attempt made may still be running, and ends first. */
  async #callTool({ name, input }: InputOf<"tool">, signal: AbortSignal): Promise<ToolStep> {
    if (!isThread(this.#job) || !this.#job.tools.some((tool) => tool.name === name))
      throw new Error(`This job has no tool ${name}.`);
    await this.#toolCall?.ended;
    signal.throwIfAborted();
    return this.#nextStep(signal, () => {
      const done = Promise.resolve().then(async () => ({ text: await this.#context.callTool(name, input) }));
      const tell = (): boolean => this.#tools.emit("step", done);
      this.#toolCall = { signal, ended: done.then(tell, tell) };
    });
  }

  async #nextStep(signal: AbortSignal, goOn: () => unknown): Promise<ToolStep> {
    const step = once(this.#tools, "step", { signal });
    goOn();
    return (await step)[0];
  }

  async #assign(attempt: number): Promise<Assignment> {
    const [job, { scope }, refs] = [this.#job, this.#context, this.#refsOf(attempt)];
    const { provider, id, thinkingLevel } = scope.use(Session).model;
    const { setUp, hosts, checkTimeoutMs } = scope.use(Settings).get(OrchestratorSettings);
    const rules = scope.use(Settings).get(PermissionRules);
    const permissions = rules && { permissions: { deny: rules.deny, ask: rules.ask } };
    // An earlier attempt may have deleted its ref, so all is sent anew.
    this.#worktree.files = undefined;
    const files = await this.#worktree.send(`${refs}/in`, isThread(job) ? job.includes : []);
    this.#tellWithheld(files);
    return {
      job,
      files,
      ref: `${refs}/out`,
      model: { provider, id, thinkingLevel },
      settings: { orchestrator: { checkTimeoutMs }, ...permissions },
      setUp: setUp === undefined ? undefined : { command: setUp, hosts },
    };
  }

  #refsOf(attempt: number): string {
    return `refs/${this.name}/${this.id}/${attempt}`;
  }

  #tellWithheld({ withheld = [] }: Files): void {
    const paths = withheld.filter((path) => !this.#withheld.has(path));
    for (const path of paths) this.#withheld.add(path);
    const text = `In ${this.#job.taskId}, secret files that are not committed stay on their machine: ${paths.join(", ")}`;
    if (paths.length > 0) this.#git.scope.use(Host).warn(text);
  }

  /** Files come first, so that the log never tells of work which the worktree lacks. */
  async #apply({ serial, files, entries, settlements, activity }: Batch, attempt: Attempt): Promise<void> {
    for (const settlement of settlements) this.#mirrors.settle(settlement);
    if (serial < attempt.serial) return;
    attempt.serial = serial;
    if (files.commit !== this.#worktree.files?.commit) {
      await fetchFiles(this.#git, { ...files, ref: `${this.#refsOf(attempt.number)}/out` });
      await this.#worktree.receive(files);
    }
    this.#tellWithheld(files);
    for (const { thread, entry } of entries) this.#mirrors.append(thread, entry);
    if (activity) this.#context.onActivity(activity);
  }
}
