// /tasks: the graph as a picker, with a key for each thing that the user can do to a task.
import { explain, type Undo } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { inOrder } from "tenon/plugin-api/kit/task-reports";
import type { TaskCommand, TaskGraph, TaskStatus } from "tenon/plugin-api/tasks";
import { Ui, type Choice, type Picker } from "tenon/plugin-api/ui";
import { graphOf } from "./supervision.ts";
import { detailsOf, isCurrent, lineOf, progressOf } from "./text.ts";

type Action = (task: TaskStatus, ui: Ui) => Promise<TaskCommand | undefined>;

const editing =
  (field: "currentState" | "goalState", title: string): Action =>
  async ({ id, [field]: initial }, ui) => {
    const text = await ui.input({ title: `${title} of ${id}`, initial, kind: "lines" });
    return text === undefined || text === initial ? undefined : { type: "edit", id, change: { [field]: text } };
  };

async function editDependencies({ id, dependsOn }: TaskStatus, ui: Ui): Promise<TaskCommand | undefined> {
  const text = await ui.input({ title: `The ids that ${id} depends on`, initial: dependsOn.join(" ") });
  return text === undefined
    ? undefined
    : { type: "edit", id, change: { dependsOn: text.split(/[\s,]+/).filter(Boolean) } };
}

async function write({ id, question }: TaskStatus, ui: Ui): Promise<TaskCommand | undefined> {
  if (question) ui.show(question);
  const text = await ui.input({ title: question ? `Your decision for ${id}` : `A message for ${id}`, kind: "lines" });
  return text?.trim() ? { type: "message", id, text } : undefined;
}

const ACTIONS: readonly { id: string; key: string; label: string; run?: Action }[] = [
  { id: "depends", key: "d", label: "depends", run: editDependencies },
  { id: "current", key: "w", label: "current state", run: editing("currentState", "The current state") },
  { id: "goal", key: "g", label: "goal", run: editing("goalState", "The goal") },
  { id: "advise", key: "a", label: "advisor", run: async ({ id }) => ({ type: "advise", id, text: "" }) },
  { id: "message", key: "m", label: "answer", run: write },
  {
    id: "stop",
    key: "s",
    label: "stop",
    run: async ({ id }) => ({ type: "stop", id, reason: "Stopped by the user." }),
  },
  { id: "rerun", key: "r", label: "rerun", run: async ({ id }) => ({ type: "rerun", id }) },
  { id: "back", key: "shift+left", label: "back" },
];

async function act(graph: TaskGraph, ui: Ui, run: Action, id: string): Promise<void> {
  try {
    const command = await run(graph.get(id), ui);
    if (command) graph.send(command);
  } catch (error) {
    ui.show({ type: "text", tone: "error", text: explain(error) });
  }
}

export async function showTasks({ scope, signal }: SlashContext): Promise<SlashResult | void> {
  const graph = await graphOf(scope);
  const rows = (): ReturnType<typeof inOrder> =>
    inOrder(graph.list().filter((task) => isCurrent(task, scope.use(Session).log.id)));
  if (rows().length === 0) return { view: "No tasks. Ask for something large, and the model will split it up." };
  if (!scope.has(Ui))
    return {
      view: rows()
        .map(({ task }) => lineOf(task, graph))
        .join("\n"),
    };
  const ui = scope.use(Ui);
  const actions = ACTIONS.map(({ id, key, label }) => ({ id, key, label }));
  const choices = (): Choice[] =>
    rows().map(({ task, depth }) => ({
      value: task.id,
      label: `${task.id} ${task.title}`,
      detail: progressOf(task, graph),
      depth: Math.min(depth, 8),
    }));
  for (let current: string | undefined; ;) {
    let unfollow: Undo | undefined;
    const follow: Picker["follow"] = (update) => (unfollow = graph.subscribe(() => update(choices())));
    const picked = await ui.pick({ title: "Tasks", choices: choices(), follow, current, actions, signal });
    unfollow?.();
    if (picked && !picked.action) return { view: detailsOf(graph.get(picked.value), graph) };
    const run = ACTIONS.find(({ id }) => id === picked?.action)?.run;
    if (!picked || !run) return undefined;
    await act(graph, ui, run, (current = picked.value));
  }
}
