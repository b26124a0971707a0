import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { Host } from "../host.ts";
import { ReadablePaths } from "../permissions.ts";
import type { Scope } from "../scope.ts";
import { ancestors, isInside } from "./paths.ts";

const real = (path: string): string[] => (existsSync(path) ? [realpathSync.native(path)] : []);

/** The outermost real paths of the entries at `ReadablePaths`, but none that holds tenon's own directory. */
export function readablePaths(scope: Scope): string[] {
  const paths = [...scope.list(ReadablePaths).values()].flatMap(({ data }) => data.paths ?? []).flatMap(real);
  const [home] = paths.length > 0 ? real(scope.use(Host).home) : [];
  const allowed = new Set(paths.filter((path) => home === undefined || !isInside(path, home)));
  return [...allowed].filter((path) => !ancestors(dirname(path)).some((above) => allowed.has(above)));
}
