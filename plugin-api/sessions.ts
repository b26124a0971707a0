import type { Message } from "./messages.ts";
import type { ThinkingLevel } from "./models.ts";
import { defineService } from "./tokens.ts";

export type EntryBody =
  | { readonly type: "message"; readonly message: Message }
  /** `origin` is the server that the conversation went to. It is only ever compared, never contacted. */
  | { readonly type: "model_change"; readonly provider: string; readonly modelId: string; readonly origin?: string }
  | { readonly type: "thinking_level_change"; readonly thinkingLevel: ThinkingLevel }
  /** Written just before a tool runs. A call without one never started. */
  | { readonly type: "tool_start"; readonly toolCallId: string; readonly toolName: string }
  /** A plugin's own record. The model never sees it. */
  | { readonly type: "custom"; readonly customType: string; readonly data: unknown };

export type Entry = EntryBody & {
  /** Unique across all sessions. */
  readonly id: string;
  readonly parentId: string | null;
  /** Unix milliseconds. */
  readonly timestamp: number;
};

/** One writer's hold on a session: an append-only tree of entries, with a head. */
export interface SessionLog {
  readonly id: string;
  readonly createdAt: number;
  /** The path from the root to the head. It grows with each append. */
  readonly entries: readonly Entry[];
  /** A private directory for this session's command output. It may not exist yet. */
  readonly outputDir: string;
  /** The entry survives a crash once this returns. Throws if the lease was lost or the disk is full. */
  append(body: EntryBody): Entry;
  /** Gives up the lease. */
  close(): void;
}

export type SessionTarget =
  /** `requested` is whatever the command line asks for; `latest` is new if the project has none. */
  | { readonly kind: "new" | "memory" | "latest" | "requested" }
  /** `existing` takes an id or the start of one; `named` creates the session if it is absent. */
  | { readonly kind: "existing" | "named"; readonly id: string };

export interface Sessions {
  /** Rejects if another writer holds the session. Nothing is stored until the first append. */
  open(target: SessionTarget, place: { readonly root: string; readonly cwd: string }): Promise<SessionLog>;
}

export const Sessions = defineService<Sessions>("sessions");
