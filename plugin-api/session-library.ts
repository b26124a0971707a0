import type { TokenCounts } from "./messages.ts";
import type { Scope } from "./scope.ts";
import type { Entry } from "./sessions.ts";
import { defineService } from "./tokens.ts";

export interface SessionInfo {
  /** Unique within its project. */
  readonly id: string;
  /** The root directory, or `workspace:<name>`. A thread's is that of the session that started it. */
  readonly project: string;
  readonly cwd: string;
  readonly name?: string | undefined;
  /** The id of the session that it was forked from, or that started it as a thread. */
  readonly parentId?: string | undefined;
  /** Set for a thread. */
  readonly role?: string | undefined;
  /** The start of the first prompt. */
  readonly preview: string;
  /** Unix milliseconds. */
  readonly createdAt: number;
  readonly updatedAt: number;
}

export interface StoredSession {
  readonly info: SessionInfo;
  /** The whole tree, parents first. */
  readonly entries: readonly Entry[];
  readonly headId: string | null;
}

export const PART_KINDS = ["user", "assistant", "tool_call", "tool_result"] as const;

/** A piece of an entry that can be searched. */
export interface Part {
  readonly kind: (typeof PART_KINDS)[number];
  readonly tool?: string | undefined;
  readonly text: string;
}

/** An empty list filters nothing. */
export interface SearchQuery {
  /** Every word must be in one part. Quotes make a phrase. */
  readonly query: string;
  readonly order?: "relevance" | "newest" | "oldest" | undefined;
  readonly limit?: number | undefined;
  readonly project?: string | undefined;
  /** Sessions that worked in this directory, or under it. */
  readonly cwd?: string | undefined;
  readonly kinds?: readonly string[] | undefined;
  readonly tools?: readonly string[] | undefined;
  /** A thread's role; `session` for what is no thread, and `orchestrator` for one that has task threads. */
  readonly roles?: readonly string[] | undefined;
  readonly taskIds?: readonly string[] | undefined;
  /** The ids of sessions or threads. */
  readonly threadIds?: readonly string[] | undefined;
  readonly rounds?: readonly string[] | undefined;
  readonly since?: number | undefined;
  readonly until?: number | undefined;
}

export interface SearchHit extends Omit<Part, "text"> {
  readonly session: SessionInfo;
  readonly entryId: string;
  readonly timestamp: number;
  readonly passage: string;
}

/** The requests of one day, to one model, in one project. */
export interface UsageRow extends TokenCounts {
  /** `YYYY-MM-DD`, in local time. */
  readonly day: string;
  readonly project: string;
  readonly provider: string;
  readonly model: string;
  readonly requests: number;
  /** In US dollars. */
  readonly cost: number;
}

/** The stored sessions, whether or not they are open. */
export interface SessionLibrary {
  /** The `project` of the sessions that start under `root`: `root` itself, unless `--workspace` names a group. */
  projectOf(root: string): string;
  /** The most recently changed first. Threads are left out unless asked for. */
  list(filter?: {
    readonly project?: string | undefined;
    readonly since?: number | undefined;
    readonly limit?: number | undefined;
    readonly threads?: boolean;
  }): Promise<SessionInfo[]>;
  /** By id or the start of one, in `project` first and then in the others. Rejects unless one fits. */
  find(id: string, project: string): Promise<SessionInfo>;
  read(session: SessionInfo): Promise<StoredSession>;
  /** Stores a whole session in one step, under a new id if its own is taken in its project. */
  add(session: StoredSession): Promise<SessionInfo>;
  rename(session: SessionInfo, name: string | undefined): Promise<void>;
  /** Removes a session and its threads for good. Rejects if one of them is open. */
  delete(session: SessionInfo): Promise<void>;
  /** Has the user pick one through the scope's `Ui`, where they can also rename and delete. */
  choose(scope: Scope): Promise<SessionInfo | undefined>;
  /** A fork's copy of an entry is not a second hit. */
  search(query: SearchQuery, signal?: AbortSignal): Promise<SearchHit[]>;
  /** By day. Summaries count, and the copies in a fork do not. Times are exact to a quarter of an hour. */
  usage(filter?: {
    readonly project?: string | undefined;
    readonly since?: number | undefined;
    readonly until?: number | undefined;
  }): Promise<UsageRow[]>;
}

export const SessionLibrary = defineService<SessionLibrary>("session-library");

/** Session files: the JSONL that pi and msa also write. */
export interface SessionFiles {
  /** Stores nothing. */
  read(file: string): Promise<StoredSession>;
  /** Adds a file's session to a project. A file that is unchanged since it was imported gives that session again. */
  import(file: string, place: { readonly root: string; readonly cwd: string }): Promise<SessionInfo>;
  /** Writes JSONL if the name ends in `.jsonl`, and otherwise one HTML page. */
  export(session: StoredSession, file: string): Promise<void>;
}

export const SessionFiles = defineService<SessionFiles>("session-files");
