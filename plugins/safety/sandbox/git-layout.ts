import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { entryAt } from "tenon/plugin-api/kit/links";
import { real } from "./backend.ts";

const MAX_FILE_BYTES = 1024 * 1024;

/** Nothing unless it is a plain, small file: a command may have left a FIFO there. */
export function smallText(path: string): string | undefined {
  const stats = entryAt(path) && entryAt(real(path));
  try {
    return stats?.isFile() && stats.size < MAX_FILE_BYTES ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

export function namesIn(directory: string): string[] {
  try {
    return entryAt(directory) ? readdirSync(directory) : [];
  } catch {
    return [];
  }
}

/** Not normalised, since `..` after a link leads elsewhere than it seems to. */
const from = (base: string, path: string): string => (isAbsolute(path) ? path : `${base}/${path}`);

function pointer(file: string, prefix = ""): string | undefined {
  const text = smallText(file)?.replace(/[\r\n]+$/, "");
  return text?.startsWith(prefix) ? from(dirname(file), text.slice(prefix.length)) : undefined;
}

/** Where a `.git` leads: to itself or, for a file, to the directory that it names. */
export const gitDirOf = (dotGit: string): string => pointer(dotGit, "gitdir: ") ?? dotGit;

export const commonDirOf = (gitDir: string): string => pointer(join(gitDir, "commondir")) ?? gitDir;

export const isGitDir = (path: string): boolean =>
  ["HEAD", entryAt(join(path, "commondir")) ? "commondir" : "objects"].every((name) => entryAt(join(path, name)));

/** A submodule's name may hold slashes. */
function modulesIn(directory: string): string[] {
  return namesIn(directory)
    .map((name) => join(directory, name))
    .flatMap((path) => (isGitDir(path) ? [path] : entryAt(path)?.isDirectory() ? modulesIn(path) : []));
}

/** The real paths of these git directories, and of those of their worktrees and submodules. */
export function withRelatives(gitDirs: readonly string[]): Set<string> {
  const all = new Set(gitDirs.map(real));
  for (const gitDir of all) {
    const worktrees = namesIn(join(gitDir, "worktrees")).map((name) => join(gitDir, "worktrees", name));
    for (const other of [commonDirOf(gitDir), ...worktrees, ...modulesIn(join(gitDir, "modules"))]) {
      if (other !== gitDir) all.add(real(other));
    }
  }
  return all;
}

/** Reads from git's configuration which files it obeys. */
export class GitConfigs {
  readonly #git: string | undefined;
  readonly #home: string;
  readonly #parsed = new Map<string, string[][]>();

  constructor(git: string | undefined, home: string) {
    this.#git = git;
    this.#home = home;
  }

  /** The git directory that a linked worktree or a submodule commits to, provided that it names `root` in return. */
  sharedDirOf(root: string): string | undefined {
    const gitDir = real(gitDirOf(join(root, ".git")));
    const back = pointer(join(gitDir, "gitdir"));
    if (back && real(back) === join(root, ".git") && basename(dirname(gitDir)) === "worktrees")
      return dirname(dirname(gitDir));
    const settings = this.#settings(join(gitDir, "config"));
    return settings.some(([key, value = ""]) => key === "core.worktree" && real(from(gitDir, value)) === root)
      ? gitDir
      : undefined;
  }

  /** These files, all that they include under any condition, and the hooks that they name for a work tree. */
  obeyed(configs: readonly string[], workTree: string): string[] {
    const [files, seen, hooks] = [[...configs], new Set<string>(), new Set<string>()];
    for (const file of files) {
      const settings = this.#settings(file);
      if (settings.length === 0 || seen.has(real(file))) continue;
      seen.add(real(file));
      for (const [key = "", value = ""] of settings) {
        const path = value.replace(/^~(?=\/)/, () => this.#home);
        if (/^include(?:if\..*)?\.path$/.test(key)) files.push(from(dirname(file), path));
        // husky's hooks, in .husky/_, run the scripts beside that directory.
        if (key === "core.hookspath" && path) hooks.add(from(workTree, path.replace(/\/_\/?$/, "")));
        if (key === "core.fsmonitor" && path.includes("/")) files.push(from(workTree, path));
      }
    }
    return [...files, ...[...hooks].flatMap(withHooks)];
  }

  #settings(file: string): string[][] {
    const text = smallText(file);
    if (!this.#git || !text || !/include|hookspath|worktree|fsmonitor/i.test(text)) return [];
    const settings = this.#parsed.get(text) ?? parse(this.#git, text);
    this.#parsed.set(text, settings);
    return settings;
  }
}

function parse(git: string, input: string): string[][] {
  try {
    const args = ["config", "--file=-", "--no-includes", "--list", "--null"];
    const listed = execFileSync(git, args, { input, cwd: "/", env: {}, encoding: "utf8", stdio: "pipe" });
    return listed.split("\0").map((setting) => setting.split("\n"));
  } catch {
    // git obeys nothing in a file that it cannot parse.
    return [];
  }
}

/** A hooks directory and its hooks, each of which may be a link to elsewhere. */
export const withHooks = (directory: string): string[] => [
  directory,
  ...namesIn(directory).flatMap((name) => (name.endsWith(".sample") ? [] : [`${directory}/${name}`])),
];
