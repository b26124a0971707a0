// What a task's files are now, and how they differ from before.
import { createHash } from "node:crypto";
import { copyFileSync, createReadStream, existsSync, readlinkSync, rmSync, statSync, utimesSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import type { Scope } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { NOT_SECRET, SECRET_FILES } from "tenon/plugin-api/kit/secret-files";
import { shortened } from "tenon/plugin-api/kit/text";
import { Permissions } from "tenon/plugin-api/permissions";
import type { Diff, DiffJob, JobContext, Snapshot, SnapshotJob } from "tenon/plugin-api/task-executor";
import { isRepository, requireWorktree } from "./worktrees.ts";

const MAX_DIFF = 200_000;
const PLAIN = ["--no-ext-diff", "--no-textconv", "--no-color"];

const matcherOf = (globs: readonly string[]): picomatch.Matcher => picomatch([...globs], { dot: true, flags: "is" });

/** Takes new secret files out of the index, and resolves to their paths. Those that a merge brings are not new. */
async function unstageSecrets(git: Git): Promise<string[]> {
  const [isListed, isExcepted] = [matcherOf(SECRET_FILES), matcherOf(NOT_SECRET)];
  // The globs are for absolute paths. Where a machine keeps its clone must make no difference.
  const isSecret = (path: string): boolean => isListed(`/clone/${path}`) && !isExcepted(`/clone/${path}`);
  const added = await git.run("diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", "HEAD", "--");
  const secrets: string[] = [];
  for (const path of added.split("\0").filter(isSecret))
    if ((await git.ask("cat-file", "-e", `MERGE_HEAD:${path}`)) === undefined) secrets.push(path);
  for (const path of secrets) await git.run("update-index", "--force-remove", "--", path);
  return secrets;
}

/** Through a scratch index, which starts as a copy so that unchanged files are not read. `amend` may change it. */
export async function treeOf(git: Git, amend?: (staging: Git) => Promise<unknown>): Promise<string> {
  const index = await git.run("rev-parse", "--path-format=absolute", "--git-path", "index");
  const scratch = `${index}.tenon-${randomHex(8)}`;
  try {
    if (existsSync(index)) {
      const { atime, mtime } = statSync(index);
      copyFileSync(index, scratch);
      // git trusts a file's times only if they are older than the index's own.
      utimesSync(scratch, atime, mtime);
    }
    const staging = git.at(git.cwd, { GIT_INDEX_FILE: scratch });
    await staging.run("add", "--all");
    await amend?.(staging);
    return await staging.run("write-tree");
  } finally {
    rmSync(scratch, { force: true });
  }
}

async function hashOf(directory: string, signal: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  const paths = entries.map((entry) => ({ entry, path: join(entry.parentPath, entry.name) }));
  for (const { entry, path } of paths.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    hash.update(`\0${relative(directory, path)}\0`);
    if (entry.isSymbolicLink()) hash.update(readlinkSync(path));
    if (entry.isFile()) for await (const chunk of createReadStream(path, { signal })) hash.update(chunk);
  }
  return hash.digest("hex");
}

export async function snapshot(
  { place, includes = [], withoutSecrets }: SnapshotJob,
  { scope, signal }: JobContext,
): Promise<Snapshot> {
  if (place.worktree) requireWorktree(place.directory);
  if (!isRepository(place.directory)) return { tree: await hashOf(place.cwd, signal), uncommitted: [], missing: [] };
  const git = new Git(scope, place.root, signal).at(place.directory);
  let withheld: string[] | undefined;
  const [tree, head, uncommitted] = await Promise.all([
    treeOf(git, async (staging) => withoutSecrets && (withheld = await unstageSecrets(staging))),
    git.commitOf("HEAD"),
    git.uncommitted(),
  ]);
  const missing: string[] = [];
  for (const commit of includes) if (!(await git.contains("HEAD", commit))) missing.push(commit);
  const hasStrayed =
    place.worktree && (await git.ask("symbolic-ref", "HEAD")) !== `refs/heads/${place.worktree.branch}`;
  return { tree, head: place.worktree && head, hasStrayed, uncommitted, missing, ...(withheld && { withheld }) };
}

async function guardOf(scope: Scope): Promise<(path: string) => boolean> {
  if (!scope.has(Permissions)) return () => false;
  const { read, except, ruled } = (await scope.load(Permissions)).guarded(scope);
  const [isGuarded, isExcepted, isRuled] = [read, except, ruled].map(matcherOf);
  return (path) => isGuarded?.(path) === true && (isRuled?.(path) === true || !isExcepted?.(path));
}

export async function diff({ place, since, until, paths = [] }: DiffJob, context: JobContext): Promise<Diff> {
  const git = new Git(context.scope, place.root, context.signal).at(place.directory);
  const from =
    isRepository(place.directory) && (since ?? (await git.ask("merge-base", place.worktree?.base ?? "HEAD", "HEAD")));
  if (!from) return { text: "", files: [] };
  const [tree, isGuarded] = await Promise.all([until ?? treeOf(git), guardOf(context.scope)]);
  const listing = await git.run("diff", "--name-status", "--no-renames", "-z", from, tree);
  const files = [...listing.matchAll(/(.)\0([^\0]+)\0/g)].map(([, status, path = ""]) => ({
    path,
    isNew: status === "A",
  }));
  const hidden = files.map(({ path }) => path).filter((path) => isGuarded(join(place.root, path)));
  const chosen = [...paths.map((path) => `:(literal)${path}`), ...hidden.map((path) => `:(exclude,literal)${path}`)];
  // With chosen paths, no attribute that the work has set can pass them off as binary.
  const text = await git.run(
    "diff",
    ...PLAIN,
    paths.length > 0 ? "--text" : "--patch-with-stat",
    from,
    tree,
    "--",
    ...chosen,
  );
  const notes = hidden.map((path) => `[${path} changed. It is guarded, so it is not shown.]`);
  return { text: [...notes, shortened(text, MAX_DIFF)].join("\n"), files };
}
