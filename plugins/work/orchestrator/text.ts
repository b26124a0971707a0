// Tasks in words, for the model and for the user.
import { localTime } from "tenon/plugin-api/kit/time";
import type { TaskRecords, TaskStatus } from "tenon/plugin-api/tasks";

export const isUnfinished = ({ state }: TaskStatus): boolean => state !== "completed" && state !== "closed";

export const isCurrent = (task: TaskStatus, sessionId: string): boolean =>
  isUnfinished(task) || task.owner === sessionId;

/** A task that merges into another shows that one's. */
export function pullRequestOf({ pullRequest, mergeInto }: TaskStatus, records: TaskRecords): string {
  if (mergeInto !== undefined) return pullRequestOf(records.get(mergeInto), records);
  if (!pullRequest) return "";
  const { number, state, head, ci, mergeability } = pullRequest;
  return `#${number} ${state} at ${head.slice(0, 8)}${state === "open" ? `, CI ${ci}, ${mergeability}` : ""}`;
}

export const progressOf = (task: TaskStatus, records: TaskRecords): string =>
  [task.state, task.activity, pullRequestOf(task, records)].filter(Boolean).join("; ");

export const lineOf = (task: TaskStatus, records: TaskRecords): string =>
  `${task.id} ${task.title} [${progressOf(task, records)}]`;

export function detailsOf(task: TaskStatus, records: TaskRecords): string {
  const { place, checks = [], pullRequest } = task;
  const fields = {
    Round: task.round,
    Session: task.owner,
    "Depends on": task.dependsOn.join(", "),
    "Merges into": task.mergeInto,
    Condition: task.condition,
    Model: task.model,
    Branch: place?.worktree && `${place.worktree.branch}, in ${place.directory}`,
    "Pull request": pullRequest && `${pullRequest.url} at ${pullRequest.head}`,
    "Current state": task.currentState,
    "Goal state": task.goalState,
    Checks: checks.map((check) => JSON.stringify(check)).join("\n"),
  };
  const facts = Object.entries(fields).flatMap(([name, value]) =>
    value ? [`${name}: ${value.replaceAll("\n", "\n  ")}`] : [],
  );
  const reports = records.reports(task.id).map(({ at, text }) => `\n${localTime(at)} ${text}`);
  return [lineOf(task, records), ...facts, ...reports].join("\n");
}
