import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { Host } from "../host.ts";
import { ReadablePaths } from "../permissions.ts";
import type { Scope } from "../scope.ts";
import { Thread } from "../threads.ts";
import { Workspace } from "../workspace.ts";
import { followLinks } from "./links.ts";
import { ancestors, isInside } from "./paths.ts";

const rootsOf = (scope: Scope): string[] => [
  ...scope.use(Workspace).roots,
  ...(scope.has(Thread) ? rootsOf(scope.use(Thread).parent.scope) : []),
];

/**
 * The outermost real paths of the entries at `ReadablePaths`. None holds tenon's own directory, and none is
 * reached by a link out of the workspace, since the model could have made that.
 */
export function readablePaths(scope: Scope): string[] {
  const given = [...scope.list(ReadablePaths).values()].flatMap(({ data }) => data.paths ?? []);
  if (given.length === 0) return [];
  const [home, roots] = [followLinks(scope.use(Host).home).path, rootsOf(scope)];
  const isWritable = (path: string): boolean => roots.some((root) => isInside(root, path));
  const allowed = new Set<string>();
  for (const path of given.filter((one) => existsSync(one))) {
    const real = realpathSync.native(path);
    const escapes = real !== path && !isWritable(real) && [...followLinks(path).links.keys()].some(isWritable);
    if (!escapes && !isInside(real, home)) allowed.add(real);
  }
  return [...allowed].filter((path) => !ancestors(dirname(path)).some((above) => allowed.has(above)));
}
