import type { Refusal, Scope } from "./scope.ts";
import { defineNotice, definePoint, defineService } from "./tokens.ts";
import type { VettedCall } from "./tools.ts";

/** The answer to a permission question that allows the call and nothing more. */
export const ALLOW_ONCE = "Allow once";

/** Starts the last line of such a question's detail, if it offers more than that. */
export const LASTING_NOTE = "A lasting answer allows";

export type PermissionMode = "plan" | "ask" | "auto" | "dont-ask";

/** What each mode means, in the words that the user chooses by. */
export const PERMISSION_MODES: ReadonlyMap<PermissionMode, string> = new Map([
  ["plan", "Reads, and changes nothing"],
  ["ask", "Asks before each edit and command"],
  ["auto", "Edits, and runs commands in the sandbox"],
  ["dont-ask", "As auto, but refuses where that would ask"],
]);

/** Globs on real, absolute paths. Match them with dot files included and case ignored. */
export interface GuardedPaths {
  /** Secret files, and what the user's rules keep from being read without a question. */
  readonly read: readonly string[];
  /** What the user's rules keep from being written without a question. */
  readonly write: readonly string[];
  /** Matches of `read` that are free to read after all, such as `.env.example`. */
  readonly except: readonly string[];
  /** The part of `read` that comes from the user's rules. `except` does not apply to it. */
  readonly ruled: readonly string[];
}

export type PermissionRequest = Pick<VettedCall, "name" | "effects" | "signal"> &
  Partial<Pick<VettedCall, "id" | "input">>;

/**
 * Provided by the plugin whose `ToolGuard` listener enforces permissions. Without it, the executor
 * runs only reads inside the workspace, unless `--yolo` is given.
 */
export interface Permissions {
  mode(scope: Scope): PermissionMode;
  /**
   * Judges effects that come up outside a tool call, such as a sandboxed command's connection, and asks
   * the user if need be. `name` says to the user what wants them. Nothing means that they are allowed.
   */
  request(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined>;
  /** Whether `request` would allow them without a question. It asks and records nothing. */
  allows(call: PermissionRequest, scope: Scope): Promise<boolean>;
  /** For what the user asked for by name, such as an attached file: a deny rule refuses it, and a secret file asks if there is a `Ui`. */
  denial(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined>;
  /** For whatever reaches many files under one approval: a search, or a command. `tool` adds that tool's own rules. */
  guarded(scope: Scope, tool?: string): GuardedPaths;
  /** Throws for a rule that would stop a run at its start. */
  checkRule?(rule: string, scope: Scope): void;
}

export const Permissions = defineService<Permissions>("permissions");

/** While a scope has any entry here, it and those under it are in `plan` mode, whatever the user switches to. */
export const ReadOnlyReasons = definePoint<true>("readOnlyReasons");

interface Readable {
  readonly paths: readonly string[];
}

/** Files and directories that a session may read though they lie outside its workspace. Rules and secret files still count. Contribute to a session's scope. */
export const ReadablePaths = definePoint<Readable, Readable>("readablePaths");

/** Fires when `request` refuses, since no tool result records that. */
export const RequestRefused = defineNotice<Refusal>("permissions.refused");
