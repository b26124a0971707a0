// The commands that go to another session.
import { codeOf, UsageError } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { textOf } from "tenon/plugin-api/kit/text";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import type { Connection, Handlers } from "./connection.ts";

async function open({ chat, session, settings }: Connection, target: SessionTarget): Promise<{ cancelled: boolean }> {
  try {
    await chat.open({ target, settings });
  } catch (error) {
    if (codeOf(error) === "switch_refused") return { cancelled: true };
    throw error;
  }
  if (target.kind !== "existing") chat.session.model = session.model;
  return { cancelled: false };
}

export const switching = {
  new_session: (connection) =>
    open(connection, { kind: connection.scope.use(Args).has("no-session") ? "memory" : "new" }),
  switch_session: (connection, { sessionPath: id }) =>
    id === connection.session.log.id ? { cancelled: false } : open(connection, { kind: "existing", id }),
  clone: (connection) => open(connection, { kind: "fork", id: connection.session.log.id }),
  async fork(connection, { entryId }) {
    const { log } = connection.session;
    const entry = log.tree().find(({ id }) => id === entryId);
    if (!entry) throw new UsageError(`This session has no entry ${entryId}.`, { code: "entry_not_found" });
    const prompt = entry.type === "message" && entry.message.role === "user" ? entry.message : undefined;
    const outcome = await open(connection, { kind: "fork", id: log.id, entryId: prompt ? entry.parentId : entryId });
    return { ...outcome, text: textOf(prompt?.content ?? []) };
  },
} satisfies Partial<Handlers>;
