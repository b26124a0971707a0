import type { Refusal, Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";
import type { VettedCall } from "./tools.ts";

/** Globs on real, absolute paths. */
export interface GuardedPaths {
  /** Secret files, and what the user's rules keep from being read without a question. */
  readonly read: readonly string[];
  /** What the user's rules keep from being written without a question. */
  readonly write: readonly string[];
  /** Matches of `read` that are free to read after all, such as `.env.example`. */
  readonly except: readonly string[];
}

/**
 * Provided by the plugin whose `ToolGuard` listener enforces permissions. Without it, the executor
 * runs only reads inside the workspace, unless `--yolo` is given.
 */
export interface Permissions {
  /**
   * Judges effects that come up outside a tool call, such as a sandboxed command's connection, and asks
   * the user if need be. `name` says to the user what wants them. Nothing means that they are allowed.
   */
  request(call: Pick<VettedCall, "name" | "effects" | "signal">, scope: Scope): Promise<Refusal | undefined>;
  /** For whatever reaches many files under one approval: a search, or a command. */
  guarded(scope: Scope): GuardedPaths;
}

export const Permissions = defineService<Permissions>("permissions");
