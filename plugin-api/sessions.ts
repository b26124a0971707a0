import type { InputBlock, Message, Usage } from "./messages.ts";
import type { ThinkingLevel } from "./models.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

/** From here on, the model sees `summary` in place of all that came before `firstKeptEntryId`. */
export interface Compaction {
  readonly type: "compaction";
  readonly summary: string;
  /** `null` keeps nothing. */
  readonly firstKeptEntryId: string | null;
  /** Earlier entries that stay in force: see `carriedOver`. */
  readonly carried: readonly string[];
  /** The kept tool results are cut to this many characters each. */
  readonly trimTo?: number;
  readonly tokensBefore: number;
  readonly usage?: Usage;
  readonly details?: Readonly<Record<string, unknown>>;
}

export type EntryBody =
  | { readonly type: "message"; readonly message: Message }
  /** `origin` is the server that the conversation went to. It is only ever compared, never contacted. `imported` marks a session file's word. */
  | {
      readonly type: "model_change";
      readonly provider: string;
      readonly modelId: string;
      readonly origin?: string;
      readonly imported?: boolean;
    }
  | { readonly type: "thinking_level_change"; readonly thinkingLevel: ThinkingLevel }
  /** Written just before a tool runs. A call without one never started. */
  | { readonly type: "tool_start"; readonly toolCallId: string; readonly toolName: string }
  | Compaction
  /** What happened on the branch that ended at `fromId`. The model sees it. */
  | { readonly type: "branch_summary"; readonly fromId: string; readonly summary: string; readonly usage?: Usage }
  /** The model sees this content in place of an earlier message's or, with `null`, nothing. */
  | { readonly type: "context_edit"; readonly targetId: string; readonly replacement: readonly InputBlock[] | null }
  /** Names an entry of any branch. The latest wins, and one without a label removes it. */
  | { readonly type: "label"; readonly targetId: string; readonly label?: string }
  /** A plugin's own record, which the model never sees. Of a `lasting` type, the latest outlives compaction. */
  | { readonly type: "custom"; readonly customType: string; readonly data: unknown; readonly lasting?: boolean };

export type Entry = EntryBody & {
  /** Unique, except that a fork's copies keep theirs. */
  readonly id: string;
  readonly parentId: string | null;
  /** Unix milliseconds. */
  readonly timestamp: number;
};

/** One writer's hold on a session: an append-only tree of entries, with a head. */
export interface SessionLog {
  readonly id: string;
  readonly createdAt: number;
  /** Setting it stores no session that has no prompt. */
  name: string | undefined;
  /** The path from the root to the head, without what its last compaction dropped. */
  readonly entries: readonly Entry[];
  /** Where the database is, unless nothing is stored. The names of its files start with `sessions` and hold `.db`. */
  readonly storeDir?: string | undefined;
  /** A private directory for this session's command output. It may not exist yet. */
  readonly outputDir: string;
  /**
   * The entry survives a crash once this returns, unless the session has had no prompt yet: those wait for
   * the first. Throws if the lease was lost or the disk is full. One that was first written in another log
   * keeps its `original` id and time, since later entries may refer to it.
   */
  append(body: EntryBody, original?: Pick<Entry, "id" | "timestamp">): Entry;
  /** Every entry of every branch, parents first. It costs as much as the log is long. */
  tree(): Entry[];
  /** Makes an entry the head or, with `null`, starts another root. Nothing is removed. */
  moveTo(entryId: string | null): void;
  /** Gives up the lease. */
  close(): void;
}

export type SessionTarget =
  /** `requested` is whatever the command line asks for; `latest` is new if the project has none. */
  | { readonly kind: "new" | "memory" | "latest" | "requested" }
  /** A closed session that was never stored, such as one under `--no-session`, made again from its tree. */
  | {
      readonly kind: "unsaved";
      readonly id: string;
      readonly tree: readonly Entry[];
      readonly headId: string | null;
      /** It is stored somewhere else, and here it stays in memory. */
      readonly isBorrowed?: boolean;
    }
  /** A new session that another one started. It is never the `latest`. With an `id`, it continues if it exists. */
  | {
      readonly kind: "thread";
      readonly parentId: string;
      /** The parent's workspace, which names the project until the parent is saved. */
      readonly parentRoot?: string;
      readonly role: string;
      readonly id?: string | undefined;
      /** What searches can filter by. */
      readonly taskId?: string | undefined;
      readonly round?: string | undefined;
    }
  /** A new session that starts as a copy of another's path, down to its head or to `entryId`. `project` is the other's. */
  | { readonly kind: "fork"; readonly id: string; readonly entryId?: string | null; readonly project?: string }
  /** By id, the start of one, or a session file. Of another project's session, the user is offered a copy. */
  | { readonly kind: "existing"; readonly id: string; readonly project?: string }
  /** Creates the session if it is absent. With a `role` it is never the `latest`. */
  | { readonly kind: "named"; readonly id: string; readonly role?: string | undefined };

export interface Sessions {
  /** `scope` gives the `Workspace`, and the `Ui` if any. Rejects if another writer holds the session. Nothing is stored until the first prompt. */
  open(target: SessionTarget, scope: Scope): Promise<SessionLog>;
}

export const Sessions = defineService<Sessions>("sessions");
