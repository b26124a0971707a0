import type { PullRequest } from "./forge.ts";
import type { Scope, Undo } from "./scope.ts";
import { defineService, defineSetting } from "./tokens.ts";

export type TaskState = "waiting" | "running" | "needs-decision" | "stopped" | "failed" | "completed" | "closed";

export interface Check {
  readonly command: string;
  /** The default is 0. */
  readonly exitCode?: number;
  /** In place of `exitCode`: it must run and fail, as a reproducer does. */
  readonly fails?: boolean;
  /** A regular expression that the output must match. */
  readonly output?: string;
}

export interface CheckResult {
  readonly check: Check;
  readonly passed: boolean;
  /** `null` if it was stopped or refused. */
  readonly exitCode: number | null;
  /** Its two ends, if it is long. */
  readonly output: string;
}

export interface TaskPolicy {
  /** `shared` gives all the graph's tasks one worktree, in turn. With `none` they work in the user's directory. */
  readonly worktrees: "separate" | "shared" | "none";
  /** Names the shared worktree. The default is the graph's name. */
  readonly sharedName?: string | undefined;
  /** Other than with `each`, tasks complete on their checks. With `end`, the round's closing review is then judged like a task's. */
  readonly review: "each" | "end" | "none";
  /** What a closing review at the `end` holds the work to, in place of its tasks' goals and checks. */
  readonly closing?: Pick<TaskSpec, "goalState" | "checks" | "hosts"> | undefined;
  /** Between the checks and a review, a verifier tries to show the change wrong. */
  readonly challenge?: boolean;
  /** tenon commits what a worker leaves uncommitted. */
  readonly autoCommit?: boolean;
  /** How often work is sent back before its task fails. By default there is no limit. */
  readonly maxRepairs?: number;
  readonly delivery: "branch" | "pull-request";
  /** The commit that branches start from. */
  readonly base?: string | undefined;
  readonly reviewerModel?: string | undefined;
}

export interface TaskSpec {
  readonly title: string;
  readonly currentState: string;
  readonly goalState: string;
  readonly checks?: readonly Check[] | undefined;
  /** What its commands may contact. The user has allowed these, and the commands. */
  readonly hosts?: readonly string[] | undefined;
  /** A command that must exit with 0 before it starts. */
  readonly condition?: string | undefined;
  readonly dependsOn?: readonly string[] | undefined;
  readonly mergeInto?: string | undefined;
  /** As `--model` takes it. */
  readonly model?: string | undefined;
  readonly round?: string | undefined;
  /** `inspect` gives it a worker that only reads. With `check`, it gets a worker only if its checks fail. */
  readonly manner?: "inspect" | "check" | undefined;
  /** In the user's checkout. */
  readonly cwd: string;
  readonly policy: TaskPolicy;
}

/** Where a task's files are. */
export interface Place {
  /** The user's checkout. */
  readonly root: string;
  /** The worktree, or else `root`. */
  readonly directory: string;
  readonly cwd: string;
  readonly worktree?: {
    readonly name: string;
    readonly branch: string;
    /** What it started from: a branch such as `origin/main`, or a commit. */
    readonly base: string;
    /** The commit at which the task's own work began. */
    readonly start: string;
  };
}

export interface Task extends TaskSpec {
  readonly id: string;
  /** `closing` reviews a round. `advice` and `merge` are errands, which lists leave out. */
  readonly kind: "work" | "closing" | "advice" | "merge";
  readonly state: TaskState;
  /** The id of the session that runs it. */
  readonly owner: string;
  readonly dependsOn: readonly string[];
  readonly round: string;
  /** Unix milliseconds. */
  readonly updatedAt: number;
  readonly place?: Place | undefined;
  readonly pullRequest?: PullRequest | undefined;
  /** Its worker's last words. */
  readonly summary?: string | undefined;
  /** What the latest checks, verifier and reviewer said. */
  readonly proof?:
    | { readonly checks: readonly CheckResult[]; readonly verification?: string; readonly review?: string }
    | undefined;
  /** What last held it up. */
  readonly obstacle?: "checks" | "review" | "decision" | "budget" | "provider" | "error" | undefined;
  /** The provider's refusal, while the task waits to try again. */
  readonly outage?: string | undefined;
  /** The commit that it completed at. */
  readonly result?: string | undefined;
  /** The commit that tenon's own merge made. */
  readonly mergeCommit?: string | undefined;
}

export interface TaskStatus extends Task {
  /** What it is doing or waiting for, in a few words. */
  readonly activity: string;
  /** Whether it would go on, if only its session were open. */
  readonly isPaused: boolean;
  /** Whether anything is being done for it at this moment. A task that was stopped may still be winding down. */
  readonly hasJob: boolean;
  /** The name of the worktree that it has, or will take over. */
  readonly worktreeName?: string | undefined;
  /** The session of the thread that is working on it. */
  readonly thread?: string | undefined;
  /** What has to be decided. */
  readonly question?: string | undefined;
}

export interface Report {
  readonly id: number;
  readonly taskId: string;
  readonly status: "completed" | "sent-back" | "waiting" | "needs-decision" | "stopped" | "failed";
  /** Starts with the status. */
  readonly text: string;
  readonly at: number;
}

export interface Note {
  readonly author: string;
  readonly text: string;
  readonly at: number;
}

export interface Replan {
  readonly reason: string;
  /** `dependsOn` and `mergeInto` may name keys. `from` names the tasks that one replaces. */
  readonly tasks?: readonly (TaskSpec & { readonly key: string; readonly from?: readonly string[] | undefined })[];
  readonly keep?: readonly string[] | undefined;
  readonly drop?: readonly { readonly taskId: string; readonly reason: string }[] | undefined;
  readonly rewire?: readonly { readonly taskId: string; readonly dependsOn: readonly string[] }[] | undefined;
}

export type TaskCommand =
  | { readonly type: "create"; readonly spec: TaskSpec }
  | {
      readonly type: "edit";
      readonly id: string;
      readonly change: Partial<
        Pick<TaskSpec, "currentState" | "goalState" | "checks" | "hosts" | "dependsOn" | "model">
      >;
    }
  /** With `wrapUp`, a worker first saves its work and leaves a memo. */
  | { readonly type: "stop"; readonly id: string; readonly reason: string; readonly wrapUp?: boolean }
  | { readonly type: "rerun"; readonly id: string }
  | { readonly type: "message" | "advise"; readonly id: string; readonly text: string }
  | { readonly type: "merge"; readonly pullRequest: PullRequest; readonly head: string; readonly cwd: string }
  | { readonly type: "replan"; readonly plan: Replan }
  | { readonly type: "limit"; readonly maxThreads: number };

export interface CommandResult {
  /** The ids of the tasks that it made. */
  readonly created: readonly string[];
  /** The ids of the tasks whose dependencies a replan moved. */
  readonly rewired: readonly string[];
  /** The closed tasks whose open pull request no new task took over. */
  readonly orphaned: readonly string[];
}

/** What is stored of one graph. */
export interface TaskRecords {
  /** In the order of creation. */
  list(): TaskStatus[];
  /** Throws if there is none. */
  get(id: string): TaskStatus;
  /** The oldest first. */
  reports(taskId?: string): Report[];
  notes(): Note[];
}

/** A graph whose tasks run, as far as they are this session's, until the session ends. */
export interface TaskGraph extends TaskRecords {
  /** Throws, changing nothing, if the rules refuse it. A task whose session is not open becomes this one's. */
  send(command: TaskCommand): CommandResult;
  /** Throws what `send` would. */
  validate(command: TaskCommand): void;
  addNote(author: string, text: string): void;
  /** Reads a task's pull request again. It judges nothing. */
  refresh(id: string): Promise<void>;
  /** Resolves once these tasks, or all of the session's, can go no further by themselves. */
  settled(signal: AbortSignal, ids?: readonly string[]): Promise<void>;
  /** Called after each change, with its reports. */
  subscribe(listener: (reports: readonly Report[]) => void): Undo;
  /** The reports for this session that were never acknowledged. */
  unread(): Report[];
  acknowledge(reportId: number): void;
}

/** `graph` names one of a project's graphs. Without it, the orchestrator's is meant. */
export interface Tasks {
  /** `scope` is a session's, which gets the same graph each time. Its interrupted tasks start again. */
  open(scope: Scope, graph?: string): Promise<TaskGraph>;
  /** Runs nothing. */
  read(root: string, graph?: string): Promise<TaskRecords>;
  /** The names of the project's graphs that have unfinished tasks. The orchestrator's is the empty string. */
  unfinished(root: string): Promise<string[]>;
  /** Whether the project has unfinished tasks, or the session has any. It is quick. */
  concern(root: string, sessionId: string): Promise<{ readonly project: boolean; readonly session: boolean }>;
}

export const Tasks = defineService<Tasks>("tasks");

export const OrchestratorSettings = defineSetting<{
  readonly executor: string;
  readonly maxConcurrentThreads: number;
  readonly workerModel?: string;
  readonly reviewModel?: string;
  readonly delivery: TaskPolicy["delivery"];
  readonly setUp?: string;
  readonly hosts: readonly string[];
  readonly checkTimeoutMs: number;
}>("orchestrator");
