import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Scope } from "tenon/plugin-api";
import { isInside, projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { ToolGuard } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";

interface Place {
  readonly cwd: string;
  readonly roots: readonly [string, ...string[]];
  readonly isApart: boolean;
}

/** A thread shares its parent's workspace, unless its directory lies outside that or in another checkout. */
export function placeOf(parent: Workspace, given = "."): Place {
  const cwd = workingDirectory(resolve(parent.cwd, given));
  const root = projectRoot(cwd);
  const isOtherCheckout = existsSync(join(root, ".git")) && !parent.roots.some((own) => isInside(root, own));
  const isApart = isOtherCheckout || !parent.roots.some((own) => isInside(own, cwd));
  return { cwd, isApart, roots: isApart ? [root] : [parent.root, ...parent.roots] };
}

/** No mode, rule or answer lifts this. */
export function guardCheckout(scope: Scope, parent: Workspace): void {
  const { root } = scope.use(Workspace);
  const isParents = (path: string): boolean => !isInside(root, path) && parent.roots.some((own) => isInside(own, path));
  scope.on(ToolGuard, ({ effects }) => {
    const paths = effects.flatMap((effect) => (effect.kind === "write" ? [effect.path] : []));
    const stray = paths.find(isParents);
    return stray ? { reason: `${stray} is in another checkout. This thread works in ${root}.` } : undefined;
  });
}
