// The private checkout of an advisor or a triage: the worker's files as they are, committed or not.
import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import type { Scope } from "tenon/plugin-api";
import { besideCheckout, Git } from "tenon/plugin-api/kit/git";
import type { JobContext, PlaceJob } from "tenon/plugin-api/task-executor";
import { treeOf } from "./files.ts";
import { isRepository } from "./worktrees.ts";

type CopyJob = PlaceJob & { readonly thread: string };

async function pathOf({ place: { root }, thread }: CopyJob, git: Git): Promise<string> {
  const name = (repository: string): string => `tenon-advisor-${repository}-${thread}`;
  return isRepository(root) ? besideCheckout(git, name) : join(dirname(root), name(basename(root)));
}

/** Resolves to the directory to work in. */
export async function makeCopy(job: CopyJob, context: JobContext): Promise<string> {
  const { root, directory, cwd } = job.place;
  await discardCopy(job, context.scope);
  const git = new Git(context.scope, root, context.signal).at(directory);
  const copy = await pathOf(job, git);
  if (!isRepository(directory)) return cp(cwd, copy, { recursive: true, verbatimSymlinks: true }).then(() => copy);
  const commit = await git.commitTree(await treeOf(git), [await git.commitOf("HEAD")]);
  await git.exclusively(() => git.run("worktree", "add", "--quiet", "--detach", copy, commit));
  return existsSync(join(copy, relative(directory, cwd))) ? join(copy, relative(directory, cwd)) : copy;
}

/** It takes no signal, and a scope that outlives the session, since it must also run when those have ended. */
export async function discardCopy(job: CopyJob, scope: Scope): Promise<void> {
  const git = new Git(scope, job.place.root);
  const copy = await pathOf(job, git);
  if (!existsSync(copy)) return;
  if (isRepository(git.cwd)) await git.exclusively(() => git.ask("worktree", "remove", "--force", "--force", copy));
  await rm(copy, { recursive: true, force: true });
}
