// A remote thread is also open here, where it is never prompted. So the log, the pane and the budget see it as usual.
import { addAbortListener } from "node:events";
import { TenonError, type Scope } from "tenon/plugin-api";
import { RequestGuard, Session } from "tenon/plugin-api/agent";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import type { Message } from "tenon/plugin-api/messages";
import { CallWrappers, type Completion, type CompletionRequest, type Model } from "tenon/plugin-api/models";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";
import type { ThreadJob } from "tenon/plugin-api/task-executor";
import { Threads } from "tenon/plugin-api/threads";
import { isThread, type Admission, type InputOf, type Job, type Settlement } from "../protocol.ts";

function announce(thread: Session, message: Message): void {
  if (message.role === "toolResult") {
    const { toolCallId, toolName, isError } = message;
    thread.emit({ type: "tool_execution_end", toolCallId, toolName, result: message, isError, durationMs: 0 });
  }
  thread.emit({ type: "message_end", message });
  for (const block of message.role === "assistant" ? message.content : [])
    if (block.type === "toolCall")
      thread.emit({ type: "tool_execution_start", toolCallId: block.id, toolName: block.name, args: block.arguments });
}

export class Mirrors {
  readonly #job: Job;
  readonly #scope: Scope;
  readonly #threads = new Map<string, Session>();
  readonly #appended = new Set<string>();
  /** The requests that are under way. */
  readonly #requests = new Map<string, (settlement?: Settlement) => void>();
  /** Each ends when its request has been charged. */
  readonly #charges: Promise<unknown>[] = [];

  constructor(job: Job, scope: Scope) {
    this.#job = job;
    this.#scope = scope;
  }

  async open({ id, role, label }: InputOf<"open">): Promise<Entry[]> {
    const job = this.#job;
    if (!isThread(job)) throw new Error("Checks have no thread.");
    if (id !== job.thread) await this.#requireHelper(id, job);
    const parent = this.#threads.get(job.thread)?.scope ?? this.#scope;
    const options = { id, role, label, taskId: job.taskId, round: job.round, cwd: job.place.cwd, unattended: true };
    const thread = this.#threads.get(id) ?? (await parent.use(Threads).open(parent, options));
    this.#threads.set(id, thread);
    return pathTo(thread.log.tree(), thread.log.entries.at(-1)?.id ?? null);
  }

  append(id: string, entry: Entry): void {
    if (this.#appended.has(entry.id)) return;
    const thread = this.#threads.get(id);
    if (!thread) throw new Error(`The thread ${id} is not open.`);
    thread.append(entry, entry);
    this.#appended.add(entry.id);
    if (entry.type === "message") announce(thread, entry.message);
  }

  /** Passes a request through the guards and wrappers here. Where they would send it, the worker is told to. */
  async admit(admission: Admission, stop: AbortSignal, lost: AbortSignal): Promise<Pick<Model, "maxTokens">> {
    const { scope, conversation, model: own } = this.#threads.get(admission.thread) ?? this.#scope.use(Session);
    const refusal = admission.isTurn && (await scope.guard(RequestGuard, conversation));
    if (refusal)
      throw new TenonError(`Stopped by ${refusal.plugin}: ${refusal.reason}`, {
        code: "stopped",
        remedy: refusal.remedy,
      });
    const { api, baseUrl, contextWindow, input, thinkingLevel } = own;
    const model = { api, baseUrl, contextWindow, input, thinkingLevel, ...admission.model };
    const signal = AbortSignal.any([stop, lost]);
    return new Promise((admitted, refused) => {
      const through = async (request: CompletionRequest, at: number): Promise<Completion> => {
        const wrapper = [...scope.list(CallWrappers).values()][at];
        if (wrapper) return (await wrapper.load())(request, (changed) => through(changed, at + 1));
        signal.throwIfAborted();
        admitted({ maxTokens: request.model.maxTokens });
        return this.#completion(admission.request, lost);
      };
      const request = { ...conversation, model, scope, signal, webSearch: admission.webSearch };
      this.#charges.push(through(request, 0).catch(refused));
    });
  }

  settle(settlement: Settlement): void {
    this.#requests.get(settlement.request)?.(settlement);
  }

  async close(): Promise<void> {
    await Promise.all(this.#charges);
    for (const thread of [...this.#threads.values()].toReversed()) await thread.close();
  }

  /** A worker may start a helper or continue one, but gets no other session of the user's. */
  async #requireHelper(id: string, { thread, place }: ThreadJob): Promise<void> {
    const library = await this.#scope.load(SessionLibrary);
    const stored = await library.find(id, library.projectOf(place.root)).catch(() => undefined);
    if (stored && stored.parentId !== thread) throw new Error(`The session ${id} is not this job's.`);
  }

  async #completion(request: string, lost: AbortSignal): Promise<Completion> {
    const settled = new Promise<Settlement | undefined>((settle) => this.#requests.set(request, settle));
    const onLost = addAbortListener(lost, () => this.#requests.get(request)?.());
    const settlement = await settled;
    onLost[Symbol.dispose]();
    this.#requests.delete(request);
    if (!settlement?.message) throw new Error("The worker did not say how its request ended.");
    return settlement as Completion;
  }
}
