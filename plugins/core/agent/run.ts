import { messageOf, TenonError, type Refusal } from "tenon/plugin-api";
import {
  CallsAnswered,
  RequestFailed,
  RequestGuard,
  RequestPending,
  RequestTransform,
  RunStarting,
  RunStopping,
  UserInput,
  type RunResult,
  type Session,
} from "tenon/plugin-api/agent";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type {
  AssistantMessage,
  InputBlock,
  Message,
  ToolDeclaration,
  ToolResultMessage,
} from "tenon/plugin-api/messages";
import { Models, type Completion, type Model } from "tenon/plugin-api/models";
import { Prompt } from "tenon/plugin-api/prompt";
import { Executor } from "tenon/plugin-api/tools";
import type { Inbox } from "./inbox.ts";
import { recordModel } from "./logged-model.ts";
import { systemChange } from "./system-change.ts";
import { callsOf, type Transcript } from "./transcript.ts";

/** How long a hook may hold up an abort. It is longer than what tools get, so their results are recorded. */
const ABORT_GRACE_MS = 6000;

export interface RunContext {
  readonly session: Session;
  readonly transcript: Transcript;
  readonly inbox: Inbox;
  readonly signal: AbortSignal;
}

function stopIfRefused(refusal: (Refusal & { plugin: string }) | undefined): void {
  if (!refusal) return;
  throw new TenonError(`Stopped by ${refusal.plugin}: ${refusal.reason}`, { code: "stopped", remedy: refusal.remedy });
}

/** The loop: ask the model and run its calls, until it stops and nothing is waiting. */
export class Run {
  readonly #context: RunContext;
  readonly #added: Message[] = [];
  #reply: AssistantMessage | undefined;
  #sections: ReadonlyMap<string, string> | undefined;
  #model: Model | undefined;
  #tools: readonly ToolDeclaration[] | undefined;

  constructor(context: RunContext) {
    this.#context = context;
  }

  /** Never rejects. */
  async play(): Promise<RunResult> {
    const { session, signal } = this.#context;
    session.emit({ type: "agent_start" });
    try {
      await unlessAbandoned(this.#loop(), signal, ABORT_GRACE_MS);
      return { status: signal.aborted ? "aborted" : "done", reply: this.#reply };
    } catch (cause) {
      const error = cause instanceof TenonError ? cause : new TenonError(messageOf(cause), { code: "internal", cause });
      return { status: "failed", reply: this.#reply, error };
    } finally {
      session.emit({ type: "agent_end", messages: this.#added, willRetry: false });
    }
  }

  async #loop(): Promise<void> {
    const { session, transcript, inbox, signal } = this.#context;
    this.#announceResults(session.scope.use(Executor).recover(transcript.unanswered, session.scope));
    let stopped = true;
    while (!signal.aborted && (!stopped || inbox.hasWork)) {
      const inputs = await this.#takeInputs(stopped);
      const notices = redacted(session.scope, inbox.takeNotices());
      if (stopped && inputs.length + notices.length === 0) continue;

      session.emit({ type: "turn_start" });
      await this.#recordSystemState();
      for (const notice of notices) this.#record({ role: "custom", ...notice, display: true, timestamp: Date.now() });
      for (const content of inputs) this.#record({ role: "user", content, timestamp: Date.now() });
      stopped = await this.#turn();
      if (stopped) await this.#beforeStopping();
    }
    if (signal.aborted || this.#reply?.stopReason !== "length") return;
    throw new TenonError("The answer was cut off at the model's output limit.", {
      code: "answer_cut_off",
      remedy: "Raise --max-tokens, or continue the session with -c.",
    });
  }

  async #beforeStopping(): Promise<void> {
    const { session, inbox, signal } = this.#context;
    if (signal.aborted || inbox.hasWork || session.jobs.length > 0) return;
    const { notice, failure } = await session.scope.transform(RunStopping, { signal });
    if (signal.aborted) return;
    if (failure) throw failure;
    if (notice) inbox.addNotice(notice, true);
  }

  /** One reply and its calls. Resolves to whether the model has stopped. */
  async #turn(): Promise<boolean> {
    const { session, signal } = this.#context;
    const { message, error } = await this.#ask();
    this.#reply = message;
    session.append({ type: "message", message });
    this.#added.push(message);
    session.emit({ type: "message_end", message });

    const calls = callsOf(message);
    const { scope } = session;
    const toolResults = calls.length > 0 ? await scope.use(Executor).execute(calls, { scope, signal }) : [];
    this.#announceResults(toolResults);
    session.emit({ type: "turn_end", message, toolResults });
    if (!error)
      return (
        calls.length === 0 || (await scope.transform(CallsAnswered, { awaited: toolResults })).awaited.length === 0
      );
    const { retry } = await scope.transform(RequestFailed, { error, signal, retry: false });
    if (retry) return false;
    throw error;
  }

  async #ask(): Promise<Completion> {
    const { session, transcript, signal } = this.#context;
    const { scope, model, log } = session;
    stopIfRefused(await scope.guard(RequestPending, { signal }));
    const conversation = await scope.transform(RequestTransform, transcript.conversation);
    stopIfRefused(await scope.guard(RequestGuard, conversation));

    // Some servers number their calls from zero in every reply, or give them no id.
    const claimCallId = (proposed: string): string => {
      const id = proposed && !transcript.callIds.has(proposed) ? proposed : `call_${randomHex(16)}`;
      transcript.callIds.add(id);
      return id;
    };
    const emit = session.emit.bind(session);
    return scope.use(Models).complete({ ...conversation, model, scope, signal, thread: log, emit, claimCallId });
  }

  async #takeInputs(stopped: boolean): Promise<(readonly InputBlock[])[]> {
    const { session, inbox } = this.#context;
    const inputs: (readonly InputBlock[])[] = [];
    for (const input of inbox.takeInputs(stopped)) {
      const blocks = await session.scope.transform(UserInput, input);
      inputs.push(blocks.filter((block) => block.type !== "text" || block.text.trim() !== ""));
    }
    return inputs.filter((blocks) => blocks.length > 0);
  }

  /** Logs a change of model, prompt or tools. The prompt is built once a run; tools may change at any turn. */
  async #recordSystemState(): Promise<void> {
    const { session, transcript, signal } = this.#context;
    const { scope } = session;
    if (!this.#sections) await scope.notify(RunStarting, { signal });
    const tools = await scope.use(Executor).declarations(scope);
    const sections = (this.#sections ??= new Map(redacted(scope, [...(await scope.use(Prompt).sections(scope))])));
    if (session.model !== this.#model) recordModel(session);
    this.#model = session.model;
    if (tools === this.#tools) return;
    this.#tools = tools;
    const change = systemChange(
      { sections: transcript.sections, tools: transcript.conversation.tools },
      { sections, tools },
    );
    if (change) this.#record(change);
  }

  #record(message: Message): void {
    this.#context.session.append({ type: "message", message });
    this.#announce(message);
  }

  /** The executor has recorded these already, each as it finished. */
  #announceResults(results: readonly ToolResultMessage[]): void {
    for (const result of results) this.#announce(result);
  }

  #announce(message: Message): void {
    this.#added.push(message);
    this.#context.session.emit({ type: "message_start", message });
    this.#context.session.emit({ type: "message_end", message });
  }
}
