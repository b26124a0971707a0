import type { Scope } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { Thread } from "tenon/plugin-api/threads";

export const NONE = "none";

/** What `/role` chose. Neither another session nor a reload may quietly lift a role's limits. */
export const chosen = new WeakMap<Chat, string>();

/** The role that a session should open with. */
export function wantedRole(scope: Scope): string | undefined {
  if (scope.has(Thread)) return undefined;
  const name = (scope.has(Chat) ? chosen.get(scope.use(Chat)) : undefined) ?? scope.use(Args).string("role");
  return name === NONE ? undefined : name;
}
