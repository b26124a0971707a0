import type { Scope } from "tenon/plugin-api";
import { inOrder } from "tenon/plugin-api/kit/task-reports";
import { Tasks, type TaskStatus } from "tenon/plugin-api/tasks";
import { cleaned } from "./items.ts";
import { rootOf } from "./sessions.ts";
import type { Graph, TaskNode } from "./wire.ts";

function nodeOf({ task, depth }: { task: TaskStatus; depth: number }): TaskNode {
  const { id, title, state, activity, dependsOn, goalState, summary, question, thread, owner, proof, place } = task;
  const checks = (task.checks ?? []).map(({ command }) => ({
    command,
    passed: proof?.checks.find(({ check }) => check.command === command)?.passed,
  }));
  const branch = place?.worktree?.branch;
  return { id, title, state, activity, dependsOn, goalState, summary, question, thread, owner, depth, checks, branch };
}

/** The tasks of each session that has unfinished ones, and of the one that worked last. */
function current(tasks: readonly TaskStatus[]): TaskStatus[] {
  const open = tasks.filter(({ state }) => state !== "closed").toSorted((a, b) => b.updatedAt - a.updatedAt);
  const owners = new Set(open.filter(({ state }, at) => at === 0 || state !== "completed").map(({ owner }) => owner));
  return tasks.filter(({ owner, state }) => owners.has(owner) && state !== "closed");
}

/** The orchestrator's graph, and those of the plans that are under way. */
export async function graphsOf(scope: Scope): Promise<Graph[]> {
  if (!scope.has(Tasks)) return [];
  const [tasks, root] = [await scope.load(Tasks), rootOf(scope)];
  const graphs: Graph[] = [];
  for (const name of new Set(["", ...(await tasks.unfinished(root))]))
    graphs.push({ name, tasks: inOrder(current((await tasks.read(root, name)).list())).map(nodeOf) });
  return cleaned(graphs.filter((graph) => graph.tasks.length > 0));
}
