// The graph and its live threads, kept in sight beside the conversation.
import { SessionOpened, type Session } from "tenon/plugin-api/agent";
import type { SessionEvent } from "tenon/plugin-api/events";
import { inOrder } from "tenon/plugin-api/kit/task-reports";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import type { TaskGraph, TaskState, TaskStatus } from "tenon/plugin-api/tasks";
import { Ui } from "tenon/plugin-api/ui";
import type { ListItem, View } from "tenon/plugin-api/views";
import { isUnfinished, pullRequestOf } from "./text.ts";

const REDRAW_MS = 200;
const MAX_TASKS = 40;

const MARKS: Readonly<Record<TaskState, ListItem["mark"]>> = {
  waiting: "todo",
  running: "doing",
  "needs-decision": "failed",
  stopped: "failed",
  failed: "failed",
  completed: "done",
  closed: undefined,
};

function lastWordOf(event: SessionEvent): string | undefined {
  if (event.type === "tool_execution_start")
    return `${event.toolName} ${Object.values(event.args).find((value) => typeof value === "string") ?? ""}`;
  return event.type === "message_end" && event.message.role === "assistant" ? textOf(event.message.content) : undefined;
}

function viewOf(tasks: readonly TaskStatus[], graph: TaskGraph, live: ReadonlyMap<string, string>): View {
  const unfinished = tasks.filter(isUnfinished);
  const rows = inOrder(tasks.length > MAX_TASKS ? unfinished : tasks).slice(0, MAX_TASKS);
  const children = rows.flatMap(({ task }): View[] => {
    const isAtRest = task.state === "completed" || task.state === "waiting" || task.state === "running";
    const progress = [isAtRest ? task.activity : task.state, pullRequestOf(task, graph)].filter(Boolean).join(" · ");
    const lines = [progress, live.get(task.thread ?? "")].flatMap((line) => (line ? [`  ${oneLine(line, 100)}`] : []));
    const tone = isAtRest ? "muted" : "warning";
    return [
      { type: "list", items: [{ text: task.title, mark: MARKS[task.state] }] },
      ...lines.map((text): View => ({ type: "text", tone, text })),
    ];
  });
  return { type: "group", title: `Tasks ${tasks.length - unfinished.length}/${tasks.length}`, children };
}

export function keepPane(graph: TaskGraph, { scope, log, closing }: Session): void {
  const live = new Map<string, string>();
  let timer: NodeJS.Timeout | undefined;
  function draw(): void {
    timer = undefined;
    if (closing.aborted) return;
    const tasks = graph.list().filter(({ owner, state }) => owner === log.id && state !== "closed");
    scope.use(Ui).place("pane", "tasks", tasks.some(isUnfinished) ? viewOf(tasks, graph, live) : undefined);
  }
  const redraw = (): void => void (timer ??= setTimeout(draw, REDRAW_MS).unref());
  graph.subscribe(redraw);
  scope.on(SessionOpened, (thread) => {
    thread.scope.onDispose(() => void live.delete(thread.log.id));
    thread.subscribe((event) => {
      const said = lastWordOf(event);
      if (said) live.set(thread.log.id, said);
      if (said) redraw();
    });
  });
  redraw();
}
