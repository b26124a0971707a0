import { defineSetting, Settings, type Refusal, type Scope } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { Permissions } from "tenon/plugin-api/permissions";
import { type Effect } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";

const Yolo = defineSetting<boolean>("yolo");

export const UNKNOWN: readonly Effect[] = [{ kind: "unknown" }];

/** A command may touch any file, so it is ordered against everything that touches one. */
function interferes(a: Effect, b: Effect, onlyFiles: boolean): boolean {
  if (onlyFiles && !("path" in a || "path" in b)) return false;
  if (a.kind === "unknown" || b.kind === "unknown") return true;
  if (a.kind === "net" || b.kind === "net") return false;
  if (!("path" in a && "path" in b)) return true;
  return (a.kind === "write" || b.kind === "write") && (isInside(a.path, b.path) || isInside(b.path, a.path));
}

/** Whether the order of two calls could change what either does. With `onlyFiles`, one of them must name a path. */
export function overlap(first: readonly Effect[], second: readonly Effect[], onlyFiles: boolean): boolean {
  return first.some((a) => second.some((b) => interferes(a, b, onlyFiles)));
}

/** What holds when no plugin enforces permissions. */
export function failClosed(effects: readonly Effect[], scope: Scope): (Refusal & { plugin: string }) | undefined {
  if (scope.has(Permissions) || scope.use(Settings).get(Yolo)) return undefined;
  const { roots } = scope.use(Workspace);
  if (effects.every((effect) => effect.kind === "read" && roots.some((root) => isInside(root, effect.path))))
    return undefined;
  return {
    plugin: "builtin:tools",
    reason: "No permissions plugin is loaded, so only reading inside the workspace is allowed.",
    remedy: "Add -e builtin:permissions, or pass --yolo.",
  };
}
