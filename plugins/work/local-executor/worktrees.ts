import { existsSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { TenonError } from "tenon/plugin-api";
import { besideCheckout, Git } from "tenon/plugin-api/kit/git";
import type { JobContext, PrepareJob } from "tenon/plugin-api/task-executor";
import type { Place } from "tenon/plugin-api/tasks";
import { runChecks } from "./checks.ts";
import { copySubmodules } from "./submodules.ts";

export const isRepository = (directory: string): boolean => existsSync(join(directory, ".git"));

/** What is there now may be files that were written after the worktree was deleted, so it is never cleared away. */
export function requireWorktree(directory: string): void {
  if (isRepository(directory)) return;
  throw new TenonError(`${directory} is no longer a git worktree.`, {
    code: "worktree_lost",
    remedy: `${existsSync(directory) ? "Move it away, and rerun" : "Rerun"} the task, which checks its branch out again.`,
  });
}

async function resolveBase(git: Git, base: string | undefined): Promise<string> {
  if (base === undefined && (await git.ask("remote", "get-url", "origin")) !== undefined) {
    await git.run("fetch", "--quiet", "origin");
    const ask = (): Promise<string | undefined> => git.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD");
    return (await ask()) ?? (await git.run("remote", "set-head", "origin", "--auto").then(ask)) ?? "origin/HEAD";
  }
  if (base !== undefined && base !== "HEAD") return base;
  const head = await git.commitOf("HEAD");
  if (head) return (await git.ask("symbolic-ref", "--short", "HEAD")) ?? head;
  throw new TenonError("The repository has no commit to branch from.", {
    code: "no_commit",
    remedy: "Make one, then rerun the task.",
  });
}

/** A branch that has no commits of its own yet catches up with the base. */
async function ensureBranch(git: Git, branch: string, start: string): Promise<void> {
  const tip = await git.commitOf(`refs/heads/${branch}`);
  if (!tip) await git.run("branch", "--no-track", branch, start);
  else if (await git.contains(start, tip)) await git.ask("branch", "--no-track", "--force", branch, start);
}

/** The marker lies in the worktree's own git directory, so it goes when the worktree does. */
const markerOf = async (git: Git, name: string): Promise<string> =>
  join(await git.run("rev-parse", "--absolute-git-dir"), name);

async function addWorktree(git: Git, directory: string, branch: string): Promise<void> {
  if (existsSync(directory) && readdirSync(directory).length > 0) {
    requireWorktree(directory);
    // git holds this lock until the checkout is whole, so nobody has worked there.
    if (!existsSync(await markerOf(git.at(directory), "locked"))) return;
    if (existsSync(await markerOf(git.at(directory), "tenon-set-up"))) return;
  }
  if (existsSync(directory) && !isRepository(directory)) rmdirSync(directory);
  await git.ask("worktree", "remove", "--force", "--force", directory);
  await git.run("worktree", "add", "--quiet", directory, branch);
}

async function mergeIn(git: Git, commits: readonly string[]): Promise<void> {
  for (const commit of commits) {
    if ((await git.contains("HEAD", commit)) || (await git.uncommitted()).length > 0) continue;
    if ((await git.ask("merge", "--quiet", "--ff", "--no-edit", commit)) === undefined)
      await git.ask("merge", "--abort");
  }
}

export async function prepare(job: PrepareJob, context: JobContext): Promise<Place> {
  const { root, name, fromName } = job;
  if (name === undefined || !isRepository(root)) return { root, directory: root, cwd: job.cwd };
  const git = new Git(context.scope, root, context.signal);
  const [branch, directory] = [`task/${name}`, await besideCheckout(git, (repository) => `${repository}-${name}`)];
  const base = await git.exclusively(async () => {
    const found = await resolveBase(git, job.base);
    if (fromName) await ensureBranch(git, `task/${fromName}`, found);
    if (!existsSync(directory)) await ensureBranch(git, branch, fromName ? `task/${fromName}` : found);
    await addWorktree(git, directory, branch);
    return found;
  });
  const inside = git.at(directory);
  await mergeIn(inside, job.includes);
  const cwd = join(directory, relative(root, job.cwd));
  mkdirSync(cwd, { recursive: true });
  const place = {
    root,
    directory,
    cwd,
    worktree: { name, branch, base, start: await inside.run("rev-parse", "HEAD") },
  };
  await setUpOnce(job, place, await markerOf(inside, "tenon-set-up"), context);
  return place;
}

async function setUpOnce(job: PrepareJob, place: Place, marker: string, context: JobContext): Promise<void> {
  if (existsSync(marker)) return;
  const git = new Git(context.scope, place.root, context.signal);
  await copySubmodules(git, git.at(place.directory));
  const checks = job.setUp === undefined ? [] : [{ command: job.setUp }];
  const [result] = await runChecks({ ...job, place: { ...place, cwd: place.directory }, checks, isOwn: true }, context);
  if (result && !result.passed)
    throw new TenonError(`The set-up command failed in ${place.directory}:\n${result.output}`, {
      code: "set_up_failed",
    });
  writeFileSync(marker, "");
}
