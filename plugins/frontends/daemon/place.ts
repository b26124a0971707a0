import { createHash } from "node:crypto";
import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";

/** Each project has a daemon of its own, since settings, plugins and trust belong to a project. */
export interface Place {
  readonly root: string;
  /** Stands for the project in the names of files. */
  readonly key: string;
  readonly directory: string;
  readonly socket: string;
  /** Held for as long as the daemon lives. */
  readonly lock: string;
  readonly log: string;
}

export function placeOf(scope: Scope): Place {
  const { home, cwd } = scope.use(Host);
  const root = projectRoot(workingDirectory(cwd));
  const key = createHash("sha256").update(root).digest("hex").slice(0, 12);
  const directory = join(home, "daemon");
  const file = (ending: string): string => join(directory, `${key}.${ending}`);
  return { root, key, directory, socket: file("sock"), lock: file("lock"), log: file("log") };
}
