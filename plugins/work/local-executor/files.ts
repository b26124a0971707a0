// What a task's files are now, and how they differ from before.
import { createHash } from "node:crypto";
import { copyFileSync, createReadStream, existsSync, readlinkSync, rmSync, statSync, utimesSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import type { Scope } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { shortened } from "tenon/plugin-api/kit/text";
import { Permissions } from "tenon/plugin-api/permissions";
import type { JobContext, PlaceJob, Snapshot } from "tenon/plugin-api/task-executor";
import { isRepository } from "./worktrees.ts";

const MAX_DIFF = 200_000;
const PLAIN = ["--no-ext-diff", "--no-textconv", "--no-color"];

/** Through a scratch index, which starts as a copy so that unchanged files are not read. */
export async function treeOf(git: Git): Promise<string> {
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
  { place, includes = [] }: PlaceJob & { readonly includes?: readonly string[] },
  { scope, signal }: JobContext,
): Promise<Snapshot> {
  if (!isRepository(place.directory)) return { tree: await hashOf(place.cwd, signal), uncommitted: [], missing: [] };
  const git = new Git(scope, place.directory, signal);
  const [tree, head, uncommitted] = await Promise.all([treeOf(git), git.commitOf("HEAD"), git.uncommitted()]);
  const missing: string[] = [];
  for (const commit of includes) if (!(await git.contains("HEAD", commit))) missing.push(commit);
  return { tree, head: place.worktree && head, uncommitted, missing };
}

async function guardOf(scope: Scope): Promise<(path: string) => boolean> {
  if (!scope.has(Permissions)) return () => false;
  const { read, except, ruled } = (await scope.load(Permissions)).guarded(scope);
  const [isGuarded, isExcepted, isRuled] = [read, except, ruled].map((globs) =>
    picomatch([...globs], { dot: true, flags: "is" }),
  );
  return (path) => isGuarded?.(path) === true && (isRuled?.(path) === true || !isExcepted?.(path));
}

export async function diff(
  { place, since }: PlaceJob & { readonly since?: string | undefined },
  context: JobContext,
): Promise<string> {
  if (!isRepository(place.directory)) return "";
  const git = new Git(context.scope, place.directory, context.signal);
  const from = since ?? (await git.ask("merge-base", place.worktree?.base ?? "HEAD", "HEAD"));
  if (from === undefined) return "";
  const [tree, isGuarded] = await Promise.all([treeOf(git), guardOf(context.scope)]);
  const paths = (await git.run("diff", "--name-only", "--no-renames", "-z", from, tree)).split("\0");
  const hidden = paths.filter((path) => path && isGuarded(join(place.root, path)));
  const text = await git.run(
    "diff",
    ...PLAIN,
    "--patch-with-stat",
    from,
    tree,
    "--",
    ...hidden.map((path) => `:(exclude,literal)${path}`),
  );
  return [
    ...hidden.map((path) => `[${path} changed. It is guarded, so it is not shown.]`),
    shortened(text, MAX_DIFF),
  ].join("\n");
}
