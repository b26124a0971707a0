import type { Readable, Writable } from "node:stream";
import type { Environment } from "./host.ts";
import type { Access } from "./sandbox.ts";
import type { Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export interface ProcessSpec {
  readonly argv: readonly [program: string, ...args: string[]];
  readonly cwd: string;
  /** Added to tenon's own environment. */
  readonly env?: Environment;
  /** The process and all that it starts end with this scope, or with tenon, however tenon dies. */
  readonly owner: Scope;
  /**
   * Set for anything that a model, or a project's code, can influence. The process then runs in the
   * sandbox of `owner`'s session whenever `Sandbox.status` says that there is one.
   */
  readonly confine?: Access | undefined;
  /** Stops the process and all that it started: SIGTERM, then SIGKILL after two seconds. */
  readonly signal?: AbortSignal | undefined;
}

export interface Exit {
  readonly code: number | null;
  /** In the Linux sandbox, a signal shows as it does in a shell: as a code of 128 plus its number. */
  readonly signal: string | null;
  /** What the sandbox refused or undid, for the model. */
  readonly notes?: readonly string[];
}

export interface LoggedSpec extends ProcessSpec {
  /** Gets stdout and stderr, merged, as they come. Past 16 MB only the end of the rest is kept. */
  readonly outputFile: string;
  /** Gets the end of the output so far, a few times a second. */
  readonly onOutput?: ((tail: string) => void) | undefined;
}

export interface Running {
  /** Also the id of its process group. For a confined process, it is the id inside the sandbox. */
  readonly pid: number;
  /** Resolves when the process itself exits, even if its children live on. */
  readonly exit: Promise<Exit>;
}

export interface Piped extends Running {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

/** Starts processes without a terminal. Both methods reject if the program cannot start. */
export interface Processes {
  /** With stdin closed and the output in a file. */
  run(spec: LoggedSpec): Promise<Running>;
  /** With the standard streams piped to the caller. */
  spawn(spec: ProcessSpec): Promise<Piped>;
}

export const Processes = defineService<Processes>("processes");

/**
 * Each entry gets the whole environment of a process that has `confine`, in its scope or one under it, and returns
 * the changes. This holds with or without a sandbox.
 */
export const CommandEnvironments = definePoint<(env: Environment) => Environment>("commandEnvironments");
