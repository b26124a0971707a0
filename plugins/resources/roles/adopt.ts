// The role of a session that the user drives.
import { UsageError, type Scope, type Undo } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { ChatOpened } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { Models } from "tenon/plugin-api/models";
import { Roles, type Role } from "tenon/plugin-api/roles";
import { Ui } from "tenon/plugin-api/ui";
import { apply } from "./apply.ts";

const undos = new WeakMap<Session, Undo>();

export async function usersRole(scope: Scope, name: string): Promise<Role> {
  const role = await scope.use(Roles).get(scope, name);
  if (!role.internal) return role;
  throw new UsageError(`Only plugins start the role "${name}".`, {
    code: "unknown_role",
    remedy: "`tenon roles list` has the others.",
  });
}

/** Changes nothing if it fails. `--model` wins over the role's model. */
export async function adopt(scope: Scope, name: string): Promise<void> {
  const [session, role] = [scope.use(Session), await usersRole(scope, name)];
  const wanted = scope.use(Args).has("model") ? undefined : role.model;
  const model = wanted ? await scope.use(Models).selectBeside(scope, session.model, wanted) : session.model;
  drop(session);
  const before = session.model;
  session.model = model;
  const show = (text?: string): void => {
    if (scope.has(Ui)) scope.use(Ui).place("status", "role", text && { type: "text", tone: "accent", text });
  };
  const label = `role: ${name}${role.readOnly ? " (read-only)" : ""}`;
  // A frontend clears what was placed when it turns to a session.
  const parts = [apply(scope, role), scope.on(ChatOpened, () => show(label))];
  show(label);
  undos.set(session, () => {
    for (const undo of parts) undo();
    if (session.model === model) session.model = before;
    show();
  });
}

export function drop(session: Session): void {
  undos.get(session)?.();
  undos.delete(session);
}
