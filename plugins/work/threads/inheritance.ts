// A thread's scope lies under its parent's, so it inherits everything. These take back what is the parent's alone.
import type { Scope } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { PromptSections } from "tenon/plugin-api/prompt";
import { Thread } from "tenon/plugin-api/threads";
import { ToolLimits } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";

const ignore = (): undefined => undefined;

/** Its chat, its prompt sections, such as its role or an output schema, and the tools that its own opener gave it. */
export function dropParentsOwn(scope: Scope, root: Scope): void {
  scope.hide(Chat);
  for (const name of scope.list(PromptSections).keys())
    if (!root.list(PromptSections).has(name)) scope.contribute(PromptSections, name, { text: ignore });
  const above = scope.use(Thread).parent.scope;
  if (!above.has(Thread)) return;
  const { ownTools } = above.use(Thread);
  scope.contribute(ToolLimits, `thread-${randomHex(8)}`, (name) => !ownTools.includes(name));
}

/** A `Ui` that the thread's opener provided stays. */
export function limitUi(scope: Scope): void {
  const { parent, label, unattended } = scope.use(Thread);
  if (!parent.scope.has(Ui) || scope.use(Ui) !== parent.scope.use(Ui)) return;
  if (unattended) scope.hide(Ui);
  else scope.provide(Ui, labelled(scope.use(Ui), label));
}

function labelled(ui: Ui, label: string): Ui {
  const titled = <T extends { readonly title: string }>(dialog: T): T => ({
    ...dialog,
    title: `${label}: ${dialog.title}`,
  });
  return {
    // A thread's call may have the same id as one of the session that the user sees.
    select: (question) => ui.select(titled({ ...question, approval: question.approval && { callId: undefined } })),
    pick: (picker) => ui.pick(titled(picker)),
    input: (request) => ui.input(titled(request)),
    show: (view) => ui.show({ type: "group", title: label, children: [view] }),
    place: ignore,
    setDraft: ignore,
    copy: ignore,
    setTitle: ignore,
  };
}
