import { explain, Host, type Scope } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { KeptChoices } from "tenon/plugin-api/live";
import { Thread } from "tenon/plugin-api/threads";

export const NONE = "none";

/** What `/role` chose. Neither another session nor a reload may quietly lift a role's limits. */
const chosen = new WeakMap<Chat, string>();

export function choose(chat: Chat, name: string): void {
  const { scope } = chat.session;
  chosen.set(chat, name);
  if (scope.has(KeptChoices)) scope.use(KeptChoices).set("role", name);
}

/** Takes up what `/role` chose in an earlier chat. Only a read-only role overrules `--role`. */
export async function restoreRole(scope: Scope): Promise<void> {
  const name = scope.use(KeptChoices).get("role") ?? NONE;
  if (name === NONE || scope.has(Thread) || chosen.has(scope.use(Chat))) return;
  try {
    const { readOnly } = await (await import("./adopt.ts")).usersRole(scope, name);
    if (readOnly || !scope.use(Args).has("role")) chosen.set(scope.use(Chat), name);
  } catch (error) {
    // A refusal would leave the user no way to choose another.
    scope.use(Host).warn(`A session goes on without its role. ${explain(error)}`);
  }
}

/** The role that a session should open with. */
export function wantedRole(scope: Scope): string | undefined {
  if (scope.has(Thread)) return undefined;
  const name = (scope.has(Chat) ? chosen.get(scope.use(Chat)) : undefined) ?? scope.use(Args).string("role");
  return name === NONE ? undefined : name;
}
