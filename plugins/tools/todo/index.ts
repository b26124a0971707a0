import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { ChatOpened } from "tenon/plugin-api/chat";
import { outputCard } from "tenon/plugin-api/kit/cards";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { NoticeRenderers, ToolRenderers } from "tenon/plugin-api/views";

const TODO = "todo";

interface Item {
  readonly text: string;
  readonly status: "todo" | "doing" | "done";
}

const tool = defineTool({
  description:
    "Show the user your plan for work of three or more steps. Send the whole list each time a step starts or ends.",
  interactive: true,
  input: {
    type: "object",
    properties: {
      items: {
        type: "array",
        maxItems: 30,
        items: {
          type: "object",
          properties: {
            text: { type: "string", minLength: 1 },
            status: { type: "string", enum: ["todo", "doing", "done"] },
          },
          required: ["text", "status"],
        },
      },
    },
    required: ["items"],
  },
  effects: () => [],
  run({ items }, { scope }) {
    scope.use(Session).append({ type: "custom", customType: TODO, data: items, lasting: true });
    return { text: `${items.filter(({ status }) => status === "done").length} of ${items.length} done` };
  },
});

/** The list on the current branch, or none once all of it is done. */
function openList({ log }: Session): readonly Item[] | undefined {
  const entry = log.entries.findLast((each) => each.type === "custom" && each.customType === TODO);
  const items = entry?.type === "custom" ? (entry.data as readonly Item[]) : [];
  return items.some(({ status }) => status !== "done") ? items : undefined;
}

function show(session: Session): void {
  const items = openList(session)?.map(({ text, status }) => ({ text: oneLine(text, 200), mark: status }));
  session.scope.use(Ui).place("above", TODO, items && { type: "list", items });
}

/** The calls that held the list may have left the model's context. */
function remind(session: Session): void {
  const items = openList(session);
  if (items) session.tell({ customType: TODO, content: `Your todo list: ${JSON.stringify(items)}` });
}

export default definePlugin((ctx) => {
  ctx.contribute(Tools, TODO, tool);
  ctx.contribute(ToolRenderers, TODO, (_, result) =>
    result && !result.isError ? { summary: textOf(result.content) } : outputCard("", result),
  );
  ctx.contribute(NoticeRenderers, TODO, () => undefined);
  ctx.on(ChatOpened, (session) => {
    show(session);
    session.subscribe((event) => {
      if (event.type === "head_moved") show(session);
      if (event.type !== "entry_appended") return;
      if (event.entry.type === "custom" && event.entry.customType === TODO) show(session);
      if (event.entry.type === "compaction") remind(session);
    });
  });
});
