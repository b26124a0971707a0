import { defineSetting, explain, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { textOf } from "tenon/plugin-api/kit/text";
import { Memory, type Recollection } from "tenon/plugin-api/memory";
import type { InputBlock } from "tenon/plugin-api/messages";
import { Workspace } from "tenon/plugin-api/workspace";

const Options = defineSetting<{ readonly recall: boolean }>("memory");

const NOTICE = "memory";
/** Preferences rarely share words with a prompt, so the newest facts come whether they match or not. */
const NEWEST = 10;
const MATCHES = 5;

export const factLine = ({ id, scope, text }: Recollection): string => `[${id}, ${scope}] ${text}`;

function shownAlready({ log }: Session): Set<unknown> {
  return new Set(
    log.entries.flatMap((entry) =>
      entry.type === "message" && entry.message.role === "custom" && entry.message.customType === NOTICE
        ? entry.message.details?.["ids"]
        : [],
    ),
  );
}

/** Memories join as a notice at the conversation's end, so the provider's cache holds. A failure blocks no prompt. */
export async function recallFor(prompt: readonly InputBlock[], scope: Scope): Promise<void> {
  if (!scope.use(Settings).get(Options).recall) return;
  const [memory, session, { root }] = [scope.use(Memory), scope.use(Session), scope.use(Workspace)];
  try {
    const newest = await memory.list(root, NEWEST);
    if (newest.length === 0) return;
    const shown = shownAlready(session);
    const found = [...(await memory.recall(root, textOf(prompt), MATCHES)), ...newest];
    const facts = found.filter(({ id }) => !shown.has(id) && shown.add(id));
    if (facts.length === 0) return;
    const content = `<memory>\nNotes from earlier sessions. They may be out of date.\n${facts.map(factLine).join("\n")}\n</memory>`;
    session.tell({ customType: NOTICE, content, details: { ids: facts.map(({ id }) => id) } });
  } catch (error) {
    scope.use(Host).warn(`Memories could not be recalled: ${explain(error)}`, error);
  }
}
