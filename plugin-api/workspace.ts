import { defineService } from "./tokens.ts";

/** Where a session works. Provided by the session's scope. All paths are real paths. */
export interface Workspace {
  readonly cwd: string;
  /** The repository's root or, outside git, the working directory. */
  readonly root: string;
  /** `root`, then each directory that `--add-dir` adds. */
  readonly roots: readonly string[];
}

export const Workspace = defineService<Workspace>("workspace");
