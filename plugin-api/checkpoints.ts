import type { Scope } from "./scope.ts";
import type { SessionLog } from "./sessions.ts";
import { defineService } from "./tokens.ts";

/** What one prompt changed in the workspace. */
export interface Checkpoint {
  readonly id: number;
  /** The log entry that holds the prompt. */
  readonly entryId: string | null;
  /** Unix milliseconds. */
  readonly createdAt: number;
  /** `unfinished`: the run's end was never recorded, so the agent's changes cannot be told from later ones. */
  readonly status: "applied" | "undone" | "unfinished";
}

export interface FileChange {
  readonly path: string;
  /** What undo or redo does to the path. */
  readonly action: "create" | "change" | "delete";
  readonly isDirectory: boolean;
  /** It holds, or may hold, something that the user did. */
  readonly conflict: boolean;
  /** From the present content to the restored one. Only in previews, and only for text. */
  readonly diff?: string | undefined;
}

export interface Restoration {
  readonly checkpoint: Checkpoint;
  readonly files: readonly FileChange[];
  /** What is left as it is, though it changed. */
  readonly skipped: readonly { readonly path: string; readonly reason: string }[];
}

export interface RecoveredRef {
  readonly repository: string;
  /** Under `refs/tenon-recovered/`. */
  readonly ref: string;
  readonly id: string;
  /** It builds on commits that only a remote has now, and was not restored. */
  readonly needsFetch: boolean;
}

/** A live `Session` fits. The scope gives the `Workspace`, and the `Ui` if there is one. */
export interface CheckpointOwner extends Pick<SessionLog, "append"> {
  readonly scope: Scope;
  readonly log: Pick<SessionLog, "id">;
}

export interface RestoreOptions {
  /** By default, the latest checkpoint that is not undone or, for redo, the one undone last. */
  readonly id?: number;
  /** Overwrites conflicts without asking. */
  readonly force?: boolean;
}

/**
 * `restore` and `redo` ask through `Ui` about conflicts, and reject with nothing changed unless the user
 * agrees. What they overwrite is recorded first, so each reverses the other. The model is told with the
 * next prompt. They and `preview` reject while the session is changing files.
 */
export interface Checkpoints {
  /** Oldest first. Prompts that changed no file are left out. */
  list(session: CheckpointOwner): Promise<readonly Checkpoint[]>;
  preview(session: CheckpointOwner, options?: { readonly id?: number; readonly redo?: boolean }): Promise<Restoration>;
  restore(session: CheckpointOwner, options?: RestoreOptions): Promise<Restoration>;
  redo(session: CheckpointOwner, options?: RestoreOptions): Promise<Restoration>;
  /** Brings back the refs that have moved or gone since any of the session's checkpoints. Moves no other ref. */
  recoverGit(session: CheckpointOwner): Promise<readonly RecoveredRef[]>;
}

export const Checkpoints = defineService<Checkpoints>("checkpoints");
