import { defineService } from "./tokens.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** What plugins use in place of `process` and `console`. */
export interface Host {
  readonly version: string;
  readonly env: Environment;
  /** Where tenon keeps its state: `~/.tenon`, or `TENON_HOME`. */
  readonly home: string;
  /** Where tenon was started. A session has its own directory: see `Workspace`. */
  readonly cwd: string;
  /** The project's `.tenon` directory, only if it is trusted. */
  readonly projectDir: string | undefined;
  /** The process belongs to another program, so nothing that is process-wide may be changed. */
  readonly isEmbedded?: boolean | undefined;
  /** The user has not accepted the project's `.tenon`, or gave `-na`. One with nothing to trust is not distrusted. */
  readonly distrustsProject: boolean;
  /** Tells the user about a problem that does not stop the run. `cause` is shown under `--debug`. */
  warn(message: string, cause?: unknown): void;
  /** Shown only under `--debug`. */
  debug(message: string): void;
}

export const Host = defineService<Host>("host");
