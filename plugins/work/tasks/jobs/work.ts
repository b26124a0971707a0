import { TenonError } from "tenon/plugin-api";
import type { PullRequest } from "tenon/plugin-api/forge";
import {
  TaskExecutor,
  type Diff,
  type DiffJob,
  type JobContext,
  type PlaceJob,
  type TaskJob,
} from "tenon/plugin-api/task-executor";
import type { TaskRecord } from "../machine/state.ts";
import type { Store } from "../store.ts";

/** One step of one task, being carried out. */
export interface Work extends Omit<JobContext, "callTool"> {
  readonly task: TaskRecord;
  readonly store: Store;
  /** So that a stop or a replan in the same turn knows of the pull request. */
  onPublished(pullRequest: PullRequest): void;
}

export const executorOf = ({ scope }: Work): Promise<TaskExecutor> => scope.load(TaskExecutor);

export const contextOf = (work: Work): JobContext => ({
  ...work,
  callTool: async (name, input) => (await import("./thread-tools.ts")).callTool(work, name, input),
});

export const jobOf = ({ task }: Work): TaskJob => ({ taskId: task.id, attempt: task.serial, hosts: task.hosts ?? [] });

export function placeJobOf(work: Work): PlaceJob {
  const { place, id } = work.task;
  if (!place) throw new TenonError(`${id} has no directory yet.`, { code: "internal" });
  return { ...jobOf(work), place };
}

/** The completed tasks whose commits this one needs, since its base does not have them. */
export function includedIn({ task, store: { tasks } }: Work): TaskRecord[] {
  const isLanded = (other: TaskRecord | undefined): boolean =>
    other !== undefined && (other.mergeCommit !== undefined || isLanded(tasks.get(other.mergeInto ?? "")));
  if (task.policy.worktrees === "none") return [];
  return task.dependsOn.flatMap((id) => tasks.get(id) ?? []).filter((other) => other.result && !isLanded(other));
}

/** The task's own change: on a branch of its own, that leaves out what it merged at its start. */
export async function diffOf(work: Work, range: Omit<DiffJob, keyof PlaceJob> = {}): Promise<Diff> {
  const { place, policy, kind } = work.task;
  const since = policy.delivery === "branch" && kind !== "closing" ? place?.worktree?.start : undefined;
  return (await executorOf(work)).diff({ ...placeJobOf(work), since, ...range }, contextOf(work));
}

export const commitsOf = (work: Work): string[] => includedIn(work).flatMap(({ result }) => result ?? []);
