import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "tenon/plugin-api/kit/git";

/** Gives a new worktree the submodules that the user has checked out, from those copies and with no network. */
export async function copySubmodules(from: Git, into: Git): Promise<void> {
  if (!existsSync(join(from.cwd, ".gitmodules"))) return;
  const listed = (await from.ask("config", "--null", "--file=.gitmodules", "--get-regexp", "\\.path$")) ?? "";
  const keys = new Map([...listed.matchAll(/([^\0\n]+)\.path\n([^\0]*)\0/g)].map(([, key, path]) => [path, key]));
  for (const { path, commit } of await into.submodules()) {
    const [source, copy] = [from.at(join(from.cwd, path)), into.at(join(into.cwd, path))];
    const key = keys.get(path);
    if (!key || !existsSync(join(source.cwd, ".git")) || !(await source.commitOf(commit))) continue;
    const settings = [
      "protocol.allow=never",
      "protocol.file.allow=always",
      `${key}.url=${source.cwd}`,
      `${key}.active=true`,
    ];
    const update = ["submodule", "update", "--checkout", "--no-fetch", "--no-recommend-shallow", "--", path];
    await into.ask(...settings.flatMap((setting) => ["-c", setting]), ...update);
    if (!existsSync(join(copy.cwd, ".git"))) continue;
    // The source may have this commit on no branch. It must not count as work that only the copy holds.
    await copy.run("update-ref", "refs/remotes/origin/checked-out", commit);
    await copySubmodules(source, copy);
  }
}
