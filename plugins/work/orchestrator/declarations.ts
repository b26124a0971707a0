// What the model is told of the tools, and what each call will need.
import type { Check } from "tenon/plugin-api/tasks";
import type { Effect, Tool, ToolData } from "tenon/plugin-api/tools";

/** A task's arguments, as the schemas below allow them. */
export interface TaskInput {
  readonly title: string;
  readonly currentState: string;
  readonly goalState: string;
  readonly checks?: readonly Check[];
  readonly hosts?: readonly string[];
  readonly condition?: string;
  readonly cwd?: string;
  readonly dependsOn?: readonly string[];
  readonly mergeInto?: string;
  readonly model?: string;
  readonly thinkingLevel?: string;
  readonly round?: string;
}

const text = (description?: string): object => ({ type: "string", ...(description && { description }) });
const list = (items: object, description?: string): object => ({
  type: "array",
  items,
  ...(description && { description }),
});
const object = (properties: object, ...required: string[]): ToolData["input"] => ({
  type: "object",
  properties,
  ...(required.length > 0 && { required }),
  additionalProperties: false,
});

const taskId = text();
const ids = list(text());
const checks = list(
  object({ command: text(), exitCode: { type: "integer" }, output: text("A regular expression.") }, "command"),
  "Commands that measure the goal.",
);
const hosts = list(text(), "Hosts that its commands need.");
const modelFields = { model: text(), thinkingLevel: text() };
const taskFields = {
  title: text(),
  currentState: text(),
  goalState: text("What must be true, not how. One requirement to a line."),
  checks,
  hosts,
  dependsOn: ids,
  mergeInto: text("A task, not yet started, that delivers this one's work."),
  cwd: text(),
  round: text(),
  ...modelFields,
};
const REQUIRED = ["title", "currentState", "goalState"];

/** A task's commands are approved now, since nobody may be watching when they run. */
function needsOf({ checks: commands = [], hosts: names = [], condition }: Partial<TaskInput>): Effect[] {
  const all = [...commands.map(({ command }) => command), ...(condition?.trim() ? [condition] : [])];
  return [
    ...all.map((command): Effect => ({ kind: "run", command, shell: "bash" })),
    ...names.map((host): Effect => ({ kind: "net", host })),
  ];
}

const declare = (description: string, input: ToolData["input"], effects?: Tool["effects"]): Omit<Tool, "run"> => ({
  description,
  input,
  ...(effects && { effects }),
});

export const DECLARATIONS = {
  create_task: declare(
    "For large work only: hand a part to a worker in its own git worktree, to be checked and reviewed. Chain tasks that " +
      "share an area, a branch or a precondition. Reports come by themselves, so end your turn and do not poll.",
    object({ ...taskFields, condition: text("A command that must succeed before it starts.") }, ...REQUIRED),
    needsOf,
  ),
  list_tasks: declare("List the project's unfinished tasks, and this session's.", object({})),
  read_task: declare("Show a task with its reports, and its pull request as it is now.", object({ taskId }, "taskId")),
  set_task_depends: declare(
    "Replace the dependencies of a task that is not running.",
    object({ taskId, dependsOn: ids }, "taskId", "dependsOn"),
  ),
  set_task_state: declare(
    "Change the states or checks of a task that is not running.",
    object({ taskId, currentState: text(), goalState: text(), checks, hosts }, "taskId"),
    needsOf,
  ),
  set_task_model: declare(
    "Set the model of a task's worker, from its next turn.",
    object({ taskId, ...modelFields }, "taskId"),
  ),
  send_message: declare(
    "Answer a task's question, or instruct its worker.",
    object({ taskId, text: text() }, "taskId", "text"),
  ),
  consult_advisor: declare(
    "Ask for a recommendation on a task that needs a decision.",
    object({ taskId, question: text() }, "taskId"),
  ),
  send_note: declare("Leave a note that every new worker is shown.", object({ text: text() }, "text")),
  search_reports: declare("Search the tasks' reports and notes.", object({ query: text() }, "query")),
  stop_task: declare("Stop a task. Its work is kept.", object({ taskId, reason: text() }, "taskId")),
  rerun_task: declare(
    "Continue a stopped or failed task, or take one over from a closed session.",
    object({ taskId }, "taskId"),
  ),
  merge_pull_request: declare(
    "Squash-merge a pull request at the head that you checked, if its CI has passed.",
    object({ number: { type: "integer", minimum: 1 }, head: text("The whole commit id.") }, "number", "head"),
    () => [{ kind: "merge" }],
  ),
  set_max_concurrent_threads: declare(
    "Set how many tasks work at once.",
    object({ count: { type: "integer" } }, "count"),
  ),
  replan: declare(
    "Change the graph in one step. Replaced and dropped tasks are closed for good. dependsOn and mergeInto may name keys.",
    object(
      {
        reason: text(),
        tasks: list(
          object({ key: text(), from: list(text(), "The tasks that it replaces."), ...taskFields }, "key", ...REQUIRED),
        ),
        keep: ids,
        drop: list(object({ taskId, reason: text() }, "taskId", "reason")),
        rewire: list(object({ taskId, dependsOn: ids }, "taskId", "dependsOn")),
        maxConcurrentThreads: { type: "integer" },
        stop: {
          type: "boolean",
          description: "Workers first save their work, and each running task must be named. Default true.",
        },
        resume: { type: "boolean", description: "The kept tasks then go on. Default true." },
      },
      "reason",
    ),
    ({ tasks = [] }: { tasks?: TaskInput[] }) => tasks.flatMap(needsOf),
  ),
  handoff: declare(
    "Write down the work so far, with the tasks and notes, for a fresh session.",
    object({ premise: text(), goals: text(), donts: text(), path: text() }, "premise", "goals", "donts"),
    ({ path }: { path?: string }) => (path === undefined ? [] : [{ kind: "write", path }]),
  ),
};

export type ToolName = keyof typeof DECLARATIONS;

export const TOOL_NAMES = Object.keys(DECLARATIONS) as ToolName[];
