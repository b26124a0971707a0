import { existsSync } from "node:fs";
import { explain, Host, TenonError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { Git, removeWorktree } from "tenon/plugin-api/kit/git";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { inOrder } from "tenon/plugin-api/kit/task-reports";
import { Tasks, type Place, type TaskRecords, type TaskStatus } from "tenon/plugin-api/tasks";
import { detailsOf, isUnfinished, progressOf } from "./text.ts";

const rootOf = (scope: Scope): string => projectRoot(scope.use(Host).cwd);
const recordsOf = (scope: Scope): Promise<TaskRecords> => scope.use(Tasks).read(rootOf(scope));
const gitOf = (scope: Scope): Git => new Git(scope, rootOf(scope), scope.use(Terminal).signal);

const namedIn = (scope: Scope, records: TaskRecords): TaskStatus =>
  records.get((scope.use(Args).positionals[0] ?? "").replace(/^(?:t-|task\/)?/, "t-"));

async function list(scope: Scope): Promise<void> {
  const records = await recordsOf(scope);
  const tasks = records.list();
  const rows = inOrder(tasks).map(({ task }) => [task.id, task.title, progressOf(task, records)]);
  printReport(scope, { tasks }, columns(rows) || "This project has no tasks.\n");
}

async function show(scope: Scope): Promise<void> {
  const records = await recordsOf(scope);
  const task = namedIn(scope, records);
  printReport(scope, { task, reports: records.reports(task.id) }, `${detailsOf(task, records)}\n`);
}

/** Merges the commit that was checked and reviewed, wherever the branch has moved since. */
async function land(scope: Scope): Promise<void> {
  const { id, title, state, result, mergeCommit } = namedIn(scope, await recordsOf(scope));
  const refuse = (problem: string, remedy?: string): TenonError =>
    new TenonError(`${id} ${problem}`, { code: "not_landed", remedy });
  if (state !== "completed") throw refuse(`is ${state}. Only a completed task can land.`);
  if (mergeCommit) throw refuse(`was merged on the remote, as ${mergeCommit}.`, "Pull it from there.");
  if (!result) throw refuse("has no branch.");
  const git = gitOf(scope);
  if (await git.commitOf("MERGE_HEAD")) throw refuse("cannot land while another merge is under way.");
  await git.run("merge", "--no-edit", "-m", `Merge task ${id}: ${title}`, result).catch(async (error: unknown) => {
    await git.ask("merge", "--abort");
    throw refuse(
      `was not merged, and the checkout is as it was. ${explain(error)}`,
      `To resolve it by hand: git merge ${result}`,
    );
  });
  const head = await git.commitOf("HEAD");
  printReport(scope, { id, head }, `Landed ${id} at ${head}.\n`);
}

/** A squashed branch is no ancestor of anything, so its merge is known from the record. */
function mergedHeadOf({ mergeCommit, result, mergeInto }: TaskStatus, records: TaskRecords): string | undefined {
  if (mergeCommit) return result;
  return mergeInto === undefined ? undefined : mergedHeadOf(records.get(mergeInto), records);
}

/** A task whose set-up failed or was stopped has no place on record, although its worktree was made. */
async function unrecordedPlace(
  git: Git,
  { id, worktreeName: name = id.slice(2) }: TaskStatus,
): Promise<Place | undefined> {
  const branch = `task/${name}`;
  const directory = await git.run("for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`);
  const worktree = { name, branch, base: "HEAD", start: "" };
  return directory.endsWith(`-${name}`) ? { root: git.cwd, directory, cwd: directory, worktree } : undefined;
}

async function pruneOne(
  git: Git,
  task: TaskStatus,
  records: TaskRecords,
  isForced: boolean,
): Promise<string | undefined> {
  const { place } = task;
  if (!place?.worktree) return undefined;
  const name = place.worktree.name;
  const isUser = (other: TaskStatus): boolean =>
    (isUnfinished(other) || other.hasJob) &&
    ((other.worktreeName ?? other.id.slice(2)) === name ||
      (other.dependsOn.includes(task.id) && other.kind === "work" && !task.mergeCommit));
  const user = records.list().find(isUser);
  if (user) return `${user.id} still needs it.`;
  if (isForced) return removeWorktree(git, place);
  const merged = mergedHeadOf(task, records);
  if (!merged && (await git.commitOf(place.worktree.branch)) === place.worktree.start)
    return "It has no commits, so nothing shows that it is merged.";
  return removeWorktree(git, place, merged ?? "HEAD");
}

async function prune(scope: Scope): Promise<void> {
  const [records, git] = [await recordsOf(scope), gitOf(scope)];
  const worktrees = [];
  for (const task of records.list().filter((other) => !isUnfinished(other))) {
    const place = task.place ?? (await unrecordedPlace(git, task));
    const { directory = "", worktree } = place ?? {};
    if (!worktree || (!existsSync(directory) && !(await git.commitOf(worktree.branch)))) continue;
    const kept = await pruneOne(git, { ...task, place }, records, scope.use(Args).has("force"));
    worktrees.push({ id: task.id, directory, removed: kept === undefined, reason: kept });
  }
  const rows = worktrees.map(({ id, directory, reason }) => [id, reason ? `kept: ${reason}` : `removed ${directory}`]);
  printReport(scope, { worktrees }, columns(rows) || "Nothing to prune.\n");
}

export const COMMANDS = { list, show, land, prune };
