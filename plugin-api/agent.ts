import type { TenonError } from "./errors.ts";
import type { SessionEvent } from "./events.ts";
import type { AssistantMessage, CustomMessage, InputBlock, ToolResultMessage } from "./messages.ts";
import type { Conversation, Model, ModelChoice } from "./models.ts";
import type { ProviderError } from "./providers.ts";
import type { Awaitable, Scope, Undo } from "./scope.ts";
import type { Entry, EntryBody, SessionLog, SessionTarget } from "./sessions.ts";
import type { SettingValues } from "./settings.ts";
import { defineGuard, defineNotice, defineService, defineTransform } from "./tokens.ts";

export type Input = string | readonly InputBlock[];

export type Notice = Pick<CustomMessage, "customType" | "content" | "details">;

export interface RunResult {
  readonly status: "done" | "failed" | "aborted";
  /** The model's last message in this run. */
  readonly reply: AssistantMessage | undefined;
  /** Set when the status is `failed`. */
  readonly error?: TenonError;
}

export interface Job {
  /** Names the work to the user and the model. */
  readonly label: string;
  /** Resolves to the notice for the model. */
  readonly done: Promise<string>;
}

/** The handle that every frontend drives. A session's scope provides it as a service. */
export interface Session {
  readonly scope: Scope;
  readonly log: Omit<SessionLog, "append" | "moveTo" | "close">;
  /** Set it to change model or thinking level. The next request uses it, even in the middle of a run. */
  model: Model;
  /** The labels of the background jobs that are running. */
  readonly jobs: readonly string[];
  /** Whether a run, or `exclusive` work, is under way. */
  readonly busy: boolean;
  /** Aborts as soon as the session starts to close, before any of its clean-ups. */
  readonly closing: AbortSignal;
  /** What the next request would hold. */
  readonly conversation: Conversation;
  /** Its size: the provider's last count, and an estimate of what came since. */
  readonly contextTokens: number;

  /** Resolves when the model and all queued work have stopped. Rejects if a run is under way. */
  prompt(input: Input): Promise<RunResult>;
  /** Delivered after the current turn's tool results. Starts a run if there is none. */
  steer(input: Input): void;
  /** Delivered when the run would otherwise stop. Starts a run if there is none. */
  followUp(input: Input): void;
  /** Adds a notice before the next request. Only with `wake` does it start a run. */
  tell(notice: Notice, options?: { readonly wake?: boolean }): void;
  /** When the job ends, its notice wakes the model. If tenon dies first, the model is told on resume. */
  watch(job: Job): void;
  /** Resolves, with the last run's result, when no run or background job is left. */
  settled(): Promise<RunResult>;
  /** Takes back what the user queued. */
  dequeue(): { readonly steering: string[]; readonly followUp: string[] };
  /** Runs work that a run must not overlap. Rejects if busy; `abort` stops it; prompts queue behind it. */
  exclusive<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Continues from another entry of the tree, or from nothing. Throws during a run. */
  moveTo(entryId: string | null): void;
  /** Overrides settings from now on, for those who read them as they go. Rejects if the values are invalid. */
  configure(values: SettingValues): Promise<void>;
  /** Stops the run and empties the queues. Resolves when everything is recorded. */
  abort(): Promise<void>;

  subscribe(listener: (event: SessionEvent) => void): Undo;
  emit(event: SessionEvent): void;
  /** Writes to the log. To address the model, use `tell`, which waits for a valid place. */
  append(body: EntryBody, original?: Pick<Entry, "id" | "timestamp">): Entry;
  /** Aborts the run, ends the session's commands and releases the log. */
  close(): Promise<void>;
}

export const Session = defineService<Session>("session");

export interface SessionOptions {
  /** Defaults to the directory that tenon was started in. */
  readonly cwd?: string;
  /** Defaults to a new session. */
  readonly target?: SessionTarget;
  /** Defaults to what the command line and the settings say. */
  readonly model?: ModelChoice;
  /** A model that is ready, in place of `model`. */
  readonly selectedModel?: Model;
  /** The workspace's directories, its root first. Defaults to the root of `cwd` and what `--add-dir` adds. */
  readonly roots?: readonly [string, ...string[]];
  /** Overrides for this session alone, such as its tools. */
  readonly settings?: SettingValues;
  /** The scope to inherit from. Defaults to the root. */
  readonly parent?: Scope;
  /** Runs first. Use it to override services and to add contributions. */
  readonly setUp?: (scope: Scope) => Awaitable<void>;
}

export interface Agent {
  open(options?: SessionOptions): Promise<Session>;
}

export const Agent = defineService<Agent>("agent");

/** Asked before `SessionOpened`, for set-up that must not be skipped. A refusal fails the opening as a usage error. */
export const SessionGuard = defineGuard<Session>("session.guard");

/** Fires, and is awaited, before a session is handed to its opener. */
export const SessionOpened = defineNotice<Session>("session.opened");

export const SessionEvents = defineNotice<SessionEvent>("session.event");

/** Fires when a session is given another model or thinking level. */
export const ModelChanged = defineNotice<{ readonly model: Model; readonly previous: Model }>("model.changed");

/** Rewrites what the user sent before it is recorded. Empty content drops it. */
export const UserInput = defineTransform<readonly InputBlock[]>("input");

/** Fires, and is awaited, once in a run: before its tools and its prompt are settled. */
export const RunStarting = defineNotice<{ readonly signal: AbortSignal }>("run.starting");

/** The last chance to add to the log before a request is put together. A refusal ends the run as failed. */
export const RequestPending = defineGuard<{ readonly signal: AbortSignal }>("request.pending");

/** Asked before every request to the model. A refusal ends the run as failed. */
export const RequestGuard = defineGuard<Conversation>("request.guard");

/** Rewrites one request; the log stays as it is. Changing earlier messages breaks provider caches. */
export const RequestTransform = defineTransform<Conversation>("request");

/** Fires when a reply's calls have their results. If listeners leave none `awaited`, the model counts as stopped. */
export const CallsAnswered = defineTransform<{ readonly awaited: readonly ToolResultMessage[] }>("calls.answered");

export interface Stopping {
  readonly signal: AbortSignal;
  /** Set by a listener that wants the model to go on. */
  readonly notice?: Notice;
  /** Set by a listener that wants the run to end as failed. */
  readonly failure?: TenonError;
}

/** Fires when the model has stopped, and no message or background job is waiting. */
export const RunStopping = defineTransform<Stopping>("run.stopping");

export interface FailedRequest {
  readonly error: ProviderError;
  readonly signal: AbortSignal;
  /** Set by a listener that has removed the cause, for example by changing the model. */
  readonly retry: boolean;
}

/** Fires when retries have not helped. Unless a listener asks for another request, the run fails. */
export const RequestFailed = defineTransform<FailedRequest>("request.failed");

/**
 * Provided in the scope of work that counts as a run of tenon by itself, though it shares its process: caps on a run
 * are then those of that scope's settings. The id stays the same if the work is resumed.
 */
export const OwnRun = defineService<{ readonly id: string }>("own-run");
