import { defineService } from "./tokens.ts";

/** Where a session works. Provided by the session's scope. Both paths are real paths. */
export interface Workspace {
  readonly cwd: string;
  /** The repository's root or, outside git, the working directory. */
  readonly root: string;
}

export const Workspace = defineService<Workspace>("workspace");
