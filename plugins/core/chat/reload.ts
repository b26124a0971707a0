import { explain, Host, Plugins, TenonError, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import type { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { Models } from "tenon/plugin-api/models";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";

const SERVER_FLAGS = ["base-url", "api-key", "api-key-env"];

/** `root` is the frontend's scope, which follows a reload. */
export async function reloadChat(chat: Chat, root: Scope): Promise<void> {
  const { jobs } = chat.session;
  if (jobs.length > 0) {
    throw new TenonError(`A reload would end these background jobs: ${jobs.join(", ")}.`, {
      code: "session_busy",
      remedy: "Wait for them, or stop them first.",
    });
  }
  if (chat.session.busy)
    chat.session.scope.use(Ui).show({ type: "text", tone: "muted", text: "Reloading when the run ends." });
  let reopen: (() => Promise<void>) | undefined;
  try {
    await root.use(Plugins).reload(async () => {
      while (chat.session.busy) await chat.session.settled();
      // The user may have left meanwhile.
      chat.session.closing.throwIfAborted();
      reopen = opener(chat, root);
      await chat.session.close();
      await reopen();
    });
  } catch (error) {
    await reopen?.();
    throw error;
  }
}

/** Notes what the current session is, so that it can be opened again once it is closed. */
function opener(chat: Chat, root: Scope): () => Promise<void> {
  const { log, scope, model } = chat.session;
  const { cwd } = scope.use(Workspace);
  const { id, name, entries } = log;
  const hasPrompt = entries.some((entry) => entry.type === "message" && entry.message.role === "user");
  const target: SessionTarget =
    hasPrompt && !root.use(Args).has("no-session")
      ? { kind: "existing", id }
      : { kind: "unsaved", id, tree: log.tree(), headId: entries.at(-1)?.id ?? null };
  return async () => {
    await chat.open({ cwd, target });
    if (chat.session.log.name !== name) chat.session.log.name = name;
    await keepModel(chat.session, model).catch((error: unknown) => root.use(Host).warn(explain(error), error));
  };
}

async function keepModel(session: Session, { provider, id, thinkingLevel }: Session["model"]): Promise<void> {
  const { scope, model } = session;
  if (model.provider === provider && model.id === id && model.thinkingLevel === thinkingLevel) return;
  const models = scope.use(Models);
  const needsFlags = model.provider === provider && SERVER_FLAGS.some((flag) => scope.use(Args).has(flag));
  session.model = needsFlags
    ? await models.selectBeside(scope, model, `${id}:${thinkingLevel}`)
    : await models.select(scope, { choice: { provider, model: id, thinking: thinkingLevel } });
}
