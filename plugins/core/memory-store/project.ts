import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

/**
 * A linked worktree shares the memory of its main checkout. The repository must name the worktree in return,
 * since any downloaded folder can claim to be one.
 */
export function projectOf(root: string): string {
  const follow = (file: string): string =>
    realpathSync.native(
      resolve(
        dirname(file),
        readFileSync(file, "utf8")
          .replace(/^gitdir: /, "")
          .trim(),
      ),
    );
  try {
    const gitDir = follow(join(root, ".git"));
    if (basename(dirname(gitDir)) !== "worktrees" || follow(join(gitDir, "gitdir")) !== join(root, ".git")) return root;
    const shared = dirname(dirname(gitDir));
    return basename(shared) === ".git" ? dirname(shared) : shared;
  } catch {
    // It is a main checkout, a submodule, or no repository.
    return root;
  }
}
