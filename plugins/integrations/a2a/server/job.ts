import { createHash, randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { Artifact, Role, TaskState, type Message, type StreamResponse, type Task } from "@a2a-js/sdk";
import { UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { explain, Host, Settings, type Scope } from "tenon/plugin-api";
import { attachBytes, textBlocks } from "tenon/plugin-api/kit/attachments";
import { LiveChats, type LiveChat, type LiveEvent, type OpenDialog } from "tenon/plugin-api/live";
import type { InputBlock } from "tenon/plugin-api/messages";
import { hasEnded, isAtRest, newMessage, textPart, wordsOf, type Asked } from "../protocol.ts";
import { Own } from "../settings.ts";
import { answerIn, questionOf } from "./questions.ts";
import { STOPPED, type TaskStore } from "./store.ts";

type Payload = NonNullable<StreamResponse["payload"]>;

const replyOf = (text: string): Artifact => ({
  ...Artifact.fromJSON({ artifactId: "reply", name: "reply" }),
  parts: [textPart(text)],
});

/** Whatever a caller names its context, it reaches no session of the terminal or of another caller. */
export const sessionIdOf = (caller: string, contextId: string): string =>
  `a2a-${createHash("sha256")
    .update(JSON.stringify([caller, contextId]))
    .digest("hex")
    .slice(0, 20)}`;

async function inputOf({ parts }: Message, scope: Scope): Promise<InputBlock[]> {
  const blocks: InputBlock[] = [];
  for (const part of parts) {
    const { content, filename } = part;
    blocks.push(
      ...(content?.$case === "raw"
        ? await attachBytes(content.value, filename || "file", scope)
        : textBlocks(wordsOf(part))),
    );
  }
  return blocks;
}

/** A task while it runs. It goes on, and is recorded, whether or not anybody listens. */
export class Job {
  readonly caller: string;
  readonly sessionId: string;
  /** Resolves when the task has ended and its session is free for the next. */
  readonly done: Promise<void>;
  readonly #scope: Scope;
  readonly #store: TaskStore;
  readonly #task: Task;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #live: LiveChat | undefined;
  #question: OpenDialog | undefined;
  #patience: NodeJS.Timeout | undefined;
  /** What listeners have of the model's latest text, and what they are about to get. */
  #reply = "";
  #unsent = "";
  #isNewReply = true;

  constructor(scope: Scope, store: TaskStore, caller: string, first: Message) {
    const [id, { contextId }] = [randomUUID(), first];
    [this.#scope, this.#store, this.caller] = [scope, store, caller];
    this.sessionId = sessionIdOf(caller, contextId);
    const status = { state: TaskState.TASK_STATE_SUBMITTED, message: undefined, timestamp: new Date().toISOString() };
    const metadata = { sessionId: this.sessionId };
    this.#task = { id, contextId, status, artifacts: [], history: [{ ...first, taskId: id }], metadata };
    store.save(this.#task, caller);
    this.done = this.#run(first).catch((error: unknown) => this.#set(TaskState.TASK_STATE_FAILED, explain(error)));
  }

  get task(): Task {
    return { ...this.#task, history: [...this.#task.history], artifacts: this.#reply ? [replyOf(this.#reply)] : [] };
  }

  get hasEnded(): boolean {
    return hasEnded(this.#task.status?.state);
  }

  /** The task as it is at this call, and then each change until it ends or asks something. */
  follow(signal: AbortSignal | undefined): AsyncGenerator<StreamResponse, void, undefined> {
    const [task, events] = [this.task, on(this.#events, "event", { signal })];
    return (async function* () {
      try {
        yield { payload: { $case: "task", value: task } };
        if (hasEnded(task.status?.state)) return;
        for await (const [payload] of events as AsyncIterable<[Payload]>) {
          yield { payload };
          if (payload.$case === "statusUpdate" && isAtRest(payload.value.status?.state)) return;
        }
      } finally {
        await events.return?.();
      }
    })();
  }

  answer(message: Message): void {
    const dialog = this.#question;
    if (!dialog) throw new UnsupportedOperationError("The task has asked nothing. Wait for it, or cancel it.");
    const value = answerIn(message, dialog);
    this.#task.history.push({ ...message, contextId: this.#task.contextId });
    this.#live?.answer(dialog.id, value);
  }

  async stop(state: TaskState, why?: string): Promise<void> {
    this.#set(state, why);
    const chat = this.#live?.chat;
    // A background job would wake the model again.
    await (chat?.session.jobs.length ? chat.close() : chat?.interrupt());
    await this.done;
  }

  async #run(message: Message): Promise<void> {
    const unattended = this.#scope.use(Settings).get(Own).answerSeconds === 0;
    const target = { kind: "named", id: this.sessionId } as const;
    const live = await (await this.#scope.load(LiveChats)).open(this.#scope, { door: "a2a", target, unattended });
    const { session } = live.chat;
    const unwatch = live.watch((event) => this.#hear(event));
    try {
      const input = await inputOf(message, session.scope);
      if (this.hasEnded) return;
      this.#set(TaskState.TASK_STATE_WORKING);
      // Not through the chat, so that a caller's text is never a command.
      const first = session.prompt(input);
      this.#live = live;
      const last = first.then((result) => (result.status === "done" ? session.settled() : result));
      await Promise.race([last, live.chat.closed]);
      if (session.closing.aborted) return this.#set(TaskState.TASK_STATE_FAILED, STOPPED);
      const { status, error } = await last;
      if (error) this.#set(TaskState.TASK_STATE_FAILED, explain(error));
      else this.#set(status === "done" ? TaskState.TASK_STATE_COMPLETED : TaskState.TASK_STATE_CANCELED);
    } finally {
      unwatch();
    }
  }

  #hear(event: LiveEvent): void {
    if (event.type === "dialog_opened" || event.type === "dialog_closed") this.#askNext();
    if (event.type === "message_start") this.#isNewReply = true;
    if (event.type === "tool_execution_start" && !this.#question) this.#report(`Running ${event.toolName}`);
    if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta")
      this.#write(event.assistantMessageEvent.delta);
  }

  #askNext(): void {
    const dialog = this.#live?.dialogs[0];
    if (dialog === this.#question) return;
    this.#question = dialog;
    clearTimeout(this.#patience);
    if (!dialog) return this.#set(TaskState.TASK_STATE_WORKING);
    if (dialog.kind === "input" && dialog.request.kind === "secret")
      return void this.#live?.answer(dialog.id, undefined);
    const { text, asked } = questionOf(dialog);
    const { answerSeconds } = this.#scope.use(Settings).get(Own);
    const giveUp = (): void =>
      void this.stop(TaskState.TASK_STATE_FAILED, `Nobody answered in ${answerSeconds} s: ${text}`);
    this.#patience = setTimeout(giveUp, answerSeconds * 1000).unref();
    this.#set(TaskState.TASK_STATE_INPUT_REQUIRED, text, asked);
  }

  /** Each reply of the model replaces the one before, so the artifact ends as its answer. */
  #write(text: string): void {
    if (this.hasEnded) return;
    if (this.#isNewReply) {
      this.#flush();
      [this.#reply, this.#isNewReply] = ["", false];
    }
    if (this.#unsent === "") setImmediate(() => this.#flush());
    this.#unsent += text;
  }

  #flush(lastChunk = false): void {
    const [text, append] = [this.#unsent, this.#reply !== ""];
    if (text === "" && !(lastChunk && append)) return;
    [this.#reply, this.#unsent] = [this.#reply + text, ""];
    this.#emit({ $case: "artifactUpdate", value: { ...this.#address, artifact: replyOf(text), append, lastChunk } });
  }

  /** Progress, which is not recorded. */
  #report(text: string): void {
    if (this.hasEnded) return;
    this.#flush();
    const status = this.#statusOf(TaskState.TASK_STATE_WORKING, text);
    this.#emit({ $case: "statusUpdate", value: { ...this.#address, status } });
  }

  #set(state: TaskState, text?: string, asked?: Asked): void {
    if (this.hasEnded) return;
    this.#flush(hasEnded(state));
    const status = (this.#task.status = this.#statusOf(state, text, asked));
    if (status.message) this.#task.history.push(status.message);
    if (this.hasEnded) clearTimeout(this.#patience);
    try {
      this.#store.save(this.task, this.caller);
    } catch (error) {
      this.#scope.use(Host).warn(`An A2A task was not recorded: ${explain(error)}`, error);
    }
    this.#emit({ $case: "statusUpdate", value: { ...this.#address, status } });
  }

  #statusOf(state: TaskState, text?: string, asked?: Asked): NonNullable<Task["status"]> {
    const message = text === undefined ? undefined : newMessage(Role.ROLE_AGENT, text, this.#address, asked);
    return { state, message, timestamp: new Date().toISOString() };
  }

  get #address(): { taskId: string; contextId: string; metadata: undefined } {
    return { taskId: this.#task.id, contextId: this.#task.contextId, metadata: undefined };
  }

  #emit(payload: Payload): void {
    this.#events.emit("event", payload);
  }
}
