// Where tasks do their work. Every job and result is plain JSON, so an executor may send it to another machine.
import type { ToolDeclaration } from "./messages.ts";
import type { Scope } from "./scope.ts";
import type { Check, CheckResult, Place } from "./tasks.ts";
import { definePoint, defineService } from "./tokens.ts";

export interface TaskJob {
  readonly taskId: string;
  /** Grows with each job of a task. A job must not overwrite what one with a higher number did. */
  readonly attempt: number;
  /** What its commands may contact without a question. */
  readonly hosts: readonly string[];
}

export interface PrepareJob extends TaskJob {
  /** The user's checkout, and the directory in it that the task is about. */
  readonly root: string;
  readonly cwd: string;
  /** Gives the branch `task/<name>` and the worktree `<repo>-<name>`. Without it, work happens in `cwd`. */
  readonly name?: string | undefined;
  /** The commit to start from. `HEAD` is the current branch. The default is a freshly fetched `origin/HEAD`, if there is one. */
  readonly base?: string | undefined;
  /** Starts from the branch of this name instead, which is made if need be. */
  readonly fromName?: string | undefined;
  /** Commits to merge into a new branch. One that conflicts is left for the worker. */
  readonly includes: readonly string[];
  /** A command for a new worktree. If it fails, so does this job or, at the latest, the first that runs something there. */
  readonly setUp?: string | undefined;
}

export interface PlaceJob extends TaskJob {
  readonly place: Place;
}

export interface DiffJob extends PlaceJob {
  /** A tree or commit. The default is where the branch left its base. */
  readonly since?: string | undefined;
  /** The default is the files as they are. */
  readonly until?: string | undefined;
  /** Only these paths. */
  readonly paths?: readonly string[];
}

export interface Diff {
  /** Guarded files are left out, and a long one loses its middle. */
  readonly text: string;
  readonly files: readonly { readonly path: string; readonly isNew: boolean }[];
}

export interface Snapshot {
  /** Names the files as they are, committed or not: a git tree, or outside git a hash. */
  readonly tree: string;
  readonly head?: string | undefined;
  /** Set if the worktree has left its branch. */
  readonly hasStrayed?: boolean | undefined;
  readonly uncommitted: readonly string[];
  /** Those of the job's `includes` that the head lacks. */
  readonly missing: readonly string[];
  /** What `withoutSecrets` kept out of the tree. */
  readonly withheld?: readonly string[];
}

export interface SnapshotJob extends PlaceJob {
  readonly includes?: readonly string[];
  /** For a tree that leaves this machine: it lacks the secret files that are new and not committed. */
  readonly withoutSecrets?: boolean;
}

export interface ChecksJob extends PlaceJob {
  readonly checks: readonly Check[];
  /** The default is `bash`. */
  readonly shell?: string;
  /** tenon or the user wrote them, not a model, so no rule is asked. */
  readonly isOwn?: boolean;
}

export interface ThreadJob extends PlaceJob {
  readonly role: string;
  readonly label: string;
  readonly round: string;
  readonly model?: string | undefined;
  /** The session. It is continued if it exists. */
  readonly thread: string;
  /** Names this exchange. If the thread has it already, it is finished or its result is given again. */
  readonly turn: number;
  /** Goes before the message in a new thread. */
  readonly briefing: string;
  readonly message: string;
  /** Declared to the thread, and carried out by `JobContext.callTool`. */
  readonly tools: readonly ToolDeclaration[];
  /** Commits that it may have to merge. */
  readonly includes?: readonly string[];
  /** It works in a copy of the place, which is removed afterwards. */
  readonly isolated: boolean;
}

export type ThreadResult =
  | {
      readonly ended: "done";
      readonly text: string;
      /** The arguments of the last successful call to each of the job's tools. */
      readonly calls: Readonly<Record<string, Readonly<Record<string, unknown>>>>;
    }
  | {
      /** The provider refused the key, or its quota is spent. */
      readonly ended: "account";
      readonly kind: "auth" | "quota";
      readonly text: string;
      readonly resetsAt?: number | undefined;
      /** Whether the model answered at all during this job. */
      readonly progressed: boolean;
    }
  /** `stopped` is a budget or a guard. */
  | { readonly ended: "stopped" | "failed"; readonly text: string; readonly byProvider?: boolean };

export interface Activity {
  readonly callsRunning: number;
  readonly isCompacting: boolean;
}

/** The part of a job that stays on this machine. */
export interface JobContext {
  /** The scope of the session that owns the task. */
  readonly scope: Scope;
  /** After an abort, a job settles only once it has really stopped. */
  readonly signal: AbortSignal;
  /** To be called at each sign of life from a thread. */
  onActivity(activity: Activity): void;
  callTool(name: string, input: Readonly<Record<string, unknown>>): Promise<string>;
}

/** Any job may be given again after a crash. Wherever it ran, its changes are in the job's place when it ends. */
export interface TaskExecutor {
  prepare(job: PrepareJob, context: JobContext): Promise<Place>;
  runThread(job: ThreadJob, context: JobContext): Promise<ThreadResult>;
  /** In the sandbox, with nobody to ask. */
  runChecks(job: ChecksJob, context: JobContext): Promise<CheckResult[]>;
  snapshot(job: SnapshotJob, context: JobContext): Promise<Snapshot>;
  diff(job: DiffJob, context: JobContext): Promise<Diff>;
  /** Removes what an isolated thread left behind in a crash. */
  discardCopy(job: PlaceJob & { readonly thread: string }, context: JobContext): Promise<void>;
}

/** The one that `orchestrator.executor` names. */
export const TaskExecutor = defineService<TaskExecutor>("task-executor");

/** The one that works in this process, on which others can build. */
export const LocalExecutor = defineService<TaskExecutor>("local-executor");

/** The other values of `orchestrator.executor`. Each is given the local executor. */
export const TaskExecutors = definePoint<(local: TaskExecutor) => TaskExecutor>("taskExecutors");
