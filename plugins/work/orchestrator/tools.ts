import { explain, TenonError } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Forge } from "tenon/plugin-api/forge";
import { searchReports } from "tenon/plugin-api/kit/task-reports";
import type { TaskCommand, TaskGraph } from "tenon/plugin-api/tasks";
import { Thread } from "tenon/plugin-api/threads";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import type { TaskInput, ToolName } from "./declarations.ts";
import { writeHandoff } from "./handoff.ts";
import { replan } from "./replan.ts";
import { approve, checkCommands, modelOf, policyOf, refuseInPlanMode, specOf } from "./specs.ts";
import { graphOf } from "./supervision.ts";
import { detailsOf, isCurrent, lineOf } from "./text.ts";

export interface Call extends ToolContext {
  readonly graph: TaskGraph;
}

type Addressed<Rest = object> = Rest & { readonly taskId: string };

function command({ graph }: Call, sent: TaskCommand & { id: string }): string {
  graph.send(sent);
  return lineOf(graph.get(sent.id), graph);
}

async function createTask(input: TaskInput, call: Call): Promise<string> {
  const { graph, scope } = call;
  const spec = await specOf(scope, input, await policyOf(scope));
  graph.validate({ type: "create", spec });
  await approve(call, spec.policy);
  const [id = ""] = graph.send({ type: "create", spec }).created;
  return `Created ${lineOf(graph.get(id), graph)}`;
}

async function readTask({ taskId }: Addressed, { graph }: Call): Promise<string> {
  const problem = await graph
    .refresh(taskId)
    .catch((error: unknown) => `\nThe pull request could not be read: ${explain(error)}`);
  return detailsOf(graph.get(taskId), graph) + (problem ?? "");
}

/** A merge request that is under way cannot be called back, so this waits to say how it ended. */
async function stopTask(
  { taskId: id, reason = "Stopped by the main session." }: Addressed<{ reason?: string }>,
  call: Call,
): Promise<string> {
  call.graph.send({ type: "stop", id, reason });
  await call.graph.settled(call.signal, [id]);
  return lineOf(call.graph.get(id), call.graph);
}

async function mergePullRequest(
  { number, head }: { number: number; head: string },
  { graph, scope, signal }: Call,
): Promise<string> {
  const { root, cwd } = scope.use(Workspace);
  const pullRequest = await (await scope.load(Forge)).read({ root, signal }, number);
  const [id = ""] = graph.send({ type: "merge", pullRequest, head, cwd }).created;
  await graph.settled(signal, [id]);
  const { activity, mergeCommit } = graph.get(id);
  if (signal.aborted && activity && !mergeCommit) graph.send({ type: "stop", id, reason: "It was interrupted." });
  const text = graph.reports(id).at(-1)?.text ?? "It was interrupted.";
  if (graph.get(id).mergeCommit === undefined) throw new TenonError(text, { code: "not_merged" });
  return text;
}

const HANDLERS: Record<ToolName, (input: never, call: Call) => string | Promise<string>> = {
  create_task: createTask,
  read_task: readTask,
  stop_task: stopTask,
  merge_pull_request: mergePullRequest,
  replan,
  handoff: writeHandoff,
  list_tasks(_: object, { graph, scope }) {
    const own = scope.use(Session).log.id;
    const tasks = graph.list().filter((task) => isCurrent(task, own));
    return (
      tasks.map((task) => lineOf(task, graph) + (task.owner === own ? "" : ` (of session ${task.owner})`)).join("\n") ||
      "No tasks."
    );
  },
  set_task_depends: ({ taskId: id, dependsOn }: Addressed<{ dependsOn: string[] }>, call) =>
    command(call, { type: "edit", id, change: { dependsOn } }),
  set_task_state({ taskId: id, ...change }: Addressed<Partial<TaskInput>>, call) {
    checkCommands(change);
    return command(call, { type: "edit", id, change });
  },
  async set_task_model({ taskId: id, ...choice }: Addressed<Partial<TaskInput>>, call) {
    return command(call, {
      type: "edit",
      id,
      change: { model: await modelOf(call.scope, choice, call.graph.get(id).model) },
    });
  },
  send_message: ({ taskId: id, text }: Addressed<{ text: string }>, call) =>
    command(call, { type: "message", id, text }),
  consult_advisor: ({ taskId: id, question = "" }: Addressed<{ question?: string }>, call) =>
    command(call, { type: "advise", id, text: question }),
  rerun_task: ({ taskId: id }: Addressed, call) => command(call, { type: "rerun", id }),
  send_note({ text }: { text: string }, { graph }) {
    graph.addNote("main", text);
    return "Noted.";
  },
  search_reports: ({ query }: { query: string }, { graph }) => searchReports(graph, query),
  set_max_concurrent_threads({ count }: { count: number }, { graph }) {
    graph.send({ type: "limit", maxThreads: count });
    return `Up to ${count} tasks work at once.`;
  },
};

/** Each can set a worker, a check or a merge going. */
const STARTING = new Set<ToolName>([
  "create_task",
  "replan",
  "rerun_task",
  "send_message",
  "set_task_depends",
  "set_task_state",
]);

export async function runTool(name: ToolName, input: never, context: ToolContext): Promise<ToolOutput> {
  if (context.scope.has(Thread)) throw new TenonError("Only the main session steers tasks.", { code: "task_refused" });
  if (STARTING.has(name)) await refuseInPlanMode(context.scope);
  return { text: await HANDLERS[name](input, { ...context, graph: await graphOf(context.scope) }) };
}
