// The state of a graph. A running task has one step, which is stored before anything is done about it.
import type { MergeAnswer, PullRequest } from "tenon/plugin-api/forge";
import type { Snapshot, ThreadResult } from "tenon/plugin-api/task-executor";
import type { CheckResult, Place, Report, Task } from "tenon/plugin-api/tasks";

export type ThreadRole = "worker" | "verifier" | "reviewer" | "triage" | "advisor";

export interface ThreadStep {
  readonly kind: "thread";
  readonly role: ThreadRole;
  readonly thread: string;
  readonly turn: number;
  readonly message: string;
  /** `wrap-up` ends in a stop. `record` is the one reminder to record the goal's items. */
  readonly purpose?: "wrap-up" | "record";
  /** With `record`: the report that came without them. */
  readonly report?: string;
  /** The account error that it is being resumed after. */
  readonly outage?: { readonly kind: string; readonly text: string } | undefined;
}

/** Reads the pull request: for the goal check, before a merge, or after a request that was not seen to succeed. */
export interface GateStep {
  readonly kind: "gate";
  readonly purpose: "goal" | "merge" | "after";
  /** Why the request did not succeed. Absent if a crash came in between. */
  readonly failure?: string;
  /** The reads in a row that failed. */
  readonly misses?: number;
}

export type Step =
  | ThreadStep
  | GateStep
  | { readonly kind: "condition" | "check" | "merge" | "cleanup" }
  | { readonly kind: "prepare"; readonly next?: Step | undefined }
  | { readonly kind: "judge"; readonly report: string; readonly unmet: readonly string[] };

/** Something that a thread cannot settle by itself. */
export interface Request {
  readonly text: string;
  /** The thread that continues with the answer. */
  readonly role: "worker" | "verifier" | "reviewer";
}

export interface Decision {
  readonly request: string;
  readonly way: string;
  /** The files when it was made. */
  readonly tree: string | undefined;
}

export interface TaskRecord extends Task {
  readonly step?: Step | undefined;
  /** Counts jobs, threads and turns. */
  readonly serial: number;
  /** Set from a job's start until it has really ended. One that is not wanted has been told to stop. */
  readonly job?: { readonly attempt: number; readonly isWanted: boolean } | undefined;
  readonly notBefore?: number | undefined;
  readonly hasStarted: boolean;
  readonly threads: Readonly<Partial<Record<ThreadRole, string>>>;
  /** What every new worker is told: messages, decisions, and the memos of the tasks that this one replaces. */
  readonly guidance: readonly string[];
  /** The worktree of a task that this one replaces. */
  readonly inherited?: string | undefined;
  /** The triage thread whose copy a crash may have left behind. */
  readonly lostCopy?: string | undefined;
  /** For an advice: the task that it is about. */
  readonly about?: string;

  /** The files at the last check. */
  readonly snapshot?: Snapshot | undefined;
  /** Those of its changes that could have weakened its checks. */
  readonly checkEdits?: readonly string[] | undefined;
  /** How often it was sent back. */
  readonly repairs?: number | undefined;
  readonly lastFailure?: { readonly text: string; readonly tree: string } | undefined;
  readonly lastReview?: { readonly report: string; readonly tree: string } | undefined;

  /** The pull request's head, and when it was first read. */
  readonly watched?: { readonly head: string; readonly since: number } | undefined;
  /** The pull request as the reviewer got it. */
  readonly reviewed?: (Pick<PullRequest, "head" | "title" | "body"> & { readonly passed: boolean }) | undefined;
  /** The head at which a merge was last blocked. */
  readonly blockedAt?: string | undefined;
  /** The merge request that may have been sent. */
  readonly merge?: { readonly head: string; readonly nonce: string } | undefined;
  /** The head that the main session asked to have merged. */
  readonly asked?: string | undefined;
  /** The reason for a stop that waits for the merge request to end. */
  readonly stopAfter?: string | undefined;

  readonly request?: Request | undefined;
  readonly decisions: readonly Decision[];
}

export interface Graph {
  readonly tasks: ReadonlyMap<string, TaskRecord>;
  readonly maxThreads: number;
}

/** All that a transition may know of the world. */
export interface Moment {
  readonly now: number;
  /** The session that this process runs tasks for. */
  readonly actor: string;
  isOpen(owner: string): boolean;
  random(digits: number): string;
}

export interface Judgement {
  readonly verdict: "pass" | "fail" | "undecided";
  readonly reason: string;
  /** After a failed review: whether any of its findings was dealt with. */
  readonly isMoving: boolean;
}

/** `mergeMessage` is that of the merge commit, if it was needed and could be read. */
export type Reading =
  | { readonly pullRequest: PullRequest | undefined; readonly mergeMessage?: string | undefined }
  | { readonly unreadable: string; readonly isLasting: boolean };

/** How a step's job ended. */
export type Outcome =
  | { readonly kind: "error"; readonly text: string }
  | { readonly kind: "condition"; readonly passed: boolean }
  | { readonly kind: "prepare"; readonly place: Place }
  | { readonly kind: "thread"; readonly result: ThreadResult; readonly tree?: string | undefined }
  | {
      readonly kind: "check";
      readonly results: readonly CheckResult[];
      readonly snapshot: Snapshot;
      readonly checkEdits?: readonly string[];
    }
  | { readonly kind: "gate"; readonly reading: Reading }
  | { readonly kind: "judge"; readonly judgement: Judgement }
  | { readonly kind: "merge"; readonly answer: MergeAnswer }
  | { readonly kind: "cleanup"; readonly kept: readonly string[] };

export interface NewReport extends Pick<Report, "taskId" | "status"> {
  /** Without the status. */
  readonly body: string;
}

/** One task's next state, and what is to be said about it. */
export interface Move {
  readonly task: TaskRecord;
  readonly reports?: readonly NewReport[];
}
