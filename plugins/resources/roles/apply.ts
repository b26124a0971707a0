import type { Scope, Undo } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { roleAllows, turnedOnBy } from "tenon/plugin-api/kit/name-patterns";
import { ReadOnlyReasons } from "tenon/plugin-api/permissions";
import { PromptSections } from "tenon/plugin-api/prompt";
import { CurrentRole, type Role } from "tenon/plugin-api/roles";
import { ToolLimits, WantedTools } from "tenon/plugin-api/tools";

export function apply(scope: Scope, role: Role): Undo {
  // Under one name, a thread's limit would take the place of its parent's.
  const name = `role-${randomHex(8)}`;
  const undos = [
    scope.provide(CurrentRole, role),
    scope.contribute(PromptSections, "role", { order: 75, text: () => role.prompt }),
    scope.contribute(ToolLimits, name, (tool) => roleAllows(role, tool)),
    scope.contribute(WantedTools, name, turnedOnBy(role.tools)),
    ...(role.readOnly ? [scope.contribute(ReadOnlyReasons, name, true)] : []),
  ];
  return () => {
    for (const undo of undos) undo();
  };
}
