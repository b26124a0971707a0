import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TenonError } from "../errors.ts";
import { Host, type Environment } from "../host.ts";
import type { Scope } from "../scope.ts";
import { Storage } from "../storage.ts";
import type { Place } from "../tasks.ts";
import { runProgram } from "./program.ts";
import { withoutSecrets } from "./secret-patterns.ts";

const TIMEOUT_MS = 600_000;

/** A hook could run code that a model wrote, and these commands are outside the sandbox. */
const RUNS_NOTHING = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];

const DRIVERS = String.raw`^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$`;
const READS_NO_FILE = new Set(["config", "rev-parse", "rev-list", "merge-base", "symbolic-ref"]);

const ENV = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_OPTIONAL_LOCKS: "0",
  // Set while tenon runs from a git hook, they would point git at that repository.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
};

const IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) => [
    [`GIT_${who}_NAME`, "tenon"],
    [`GIT_${who}_EMAIL`, "tenon@localhost"],
  ]),
);

/** git in one of the user's checkouts, with their settings and credentials but without their hooks. */
export class Git {
  readonly scope: Scope;
  readonly cwd: string;
  readonly #signal: AbortSignal | undefined;
  readonly #env: Environment;
  /** The checkout that it was made for, whose files are the user's own. */
  #checkout: string;
  #drivers: Promise<string[]> | undefined;

  constructor(scope: Scope, cwd: string, signal?: AbortSignal, env: Environment = {}) {
    this.scope = scope;
    this.cwd = cwd;
    this.#signal = signal;
    this.#env = env;
    this.#checkout = cwd;
  }

  /** The way into a task's worktree: none of the files there is run. */
  at(cwd: string, env?: Environment): Git {
    const other = new Git(this.scope, cwd, this.#signal, env);
    other.#checkout = this.#checkout;
    return other;
  }

  /** Resolves to the output, without its last line feed. */
  async run(...args: string[]): Promise<string> {
    const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(this.#signal ? [this.#signal] : [])]);
    const [verb = "", next] = args.filter((arg) => arg !== "-c" && !arg.includes("="));
    const isForeign =
      (verb === "worktree" && next === "add") || (!READS_NO_FILE.has(verb) && this.cwd !== this.#checkout);
    const settings = [...RUNS_NOTHING, ...(isForeign ? await (this.#drivers ??= this.#safeDrivers()) : [])];
    const argv = ["git", ...settings.flatMap((setting) => ["-c", setting]), ...args] as const;
    const env = { ...ENV, ...this.#env, TENON_MAIN_CHECKOUT: this.#checkout };
    const { code, stdout, stderr } = await runProgram({ argv, cwd: this.cwd, env, owner: this.scope, signal });
    signal.throwIfAborted();
    if (code === 0) return stdout.replace(/\n$/, "");
    throw new TenonError(withoutSecrets(`git ${verb} failed: ${(stderr || stdout).trim()}`), { code: "git_failed" });
  }

  /**
   * A filter or a merge driver may be a script of the project's, which a worker can rewrite. So filters start in the
   * user's checkout, and a merge that needs a driver is a conflict. git-lfs runs no such script, and reads the file.
   */
  async #safeDrivers(): Promise<string[]> {
    const listed = (await this.ask("config", "--null", "--get-regexp", DRIVERS)) ?? "";
    return [...listed.matchAll(/([^\0\n]+)\n([^\0]*)\0/g)].map(([, key = "", command = ""]) => {
      if (key.startsWith("merge.")) return `${key}=false`;
      return /^$|^git[- ]lfs /.test(command)
        ? `${key}=${command}`
        : `${key}=cd "$TENON_MAIN_CHECKOUT" || exit; ${command}`;
    });
  }

  /** Nothing if git fails. */
  async ask(...args: string[]): Promise<string | undefined> {
    const output = await this.run(...args).catch(() => undefined);
    this.#signal?.throwIfAborted();
    return output;
  }

  commitOf(name: string): Promise<string | undefined> {
    return this.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
  }

  /** Makes a commit of work in progress, on no branch. */
  commitTree(tree: string, parents: readonly (string | undefined)[]): Promise<string> {
    const links = parents.flatMap((parent) => (parent ? ["-p", parent] : []));
    return this.at(this.cwd, IDENTITY).run("commit-tree", "--no-gpg-sign", ...links, "-m", "Work in progress", tree);
  }

  async contains(tip: string, commit: string): Promise<boolean> {
    return (await this.ask("merge-base", "--is-ancestor", commit, tip)) !== undefined;
  }

  /** The paths that differ from HEAD, or are new and not ignored. */
  async uncommitted(): Promise<string[]> {
    const status = await this.run("status", "--porcelain", "--no-renames", "--untracked-files=normal", "-z");
    return status.split("\0").flatMap((line) => line.slice(3) || []);
  }

  /** The submodules and other nested repositories in the index, checked out or not. */
  async submodules(): Promise<{ readonly path: string; readonly commit: string }[]> {
    const listed = await this.run("ls-files", "--stage", "-z");
    return [...listed.matchAll(/(?<=^|\0)160000 (\w+) \d\t([^\0]+)/g)].map(([, commit = "", path = ""]) => ({
      path,
      commit,
    }));
  }

  /** For changes to what worktrees share. One runs at a time in a repository, across all of tenon's processes. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    const shared = await this.run("rev-parse", "--path-format=absolute", "--git-common-dir");
    const file = join(this.scope.use(Host).home, "locks", `git${shared.replace(/\W/g, "_").slice(-200)}`);
    const storage = await this.scope.load(Storage);
    for (; ; await sleep(10 + Math.random() * 20, undefined, { signal: this.#signal })) {
      const release = storage.tryLock(file);
      if (release) return work().finally(release);
    }
  }
}

/** Beside the main checkout, even if `git` is in a linked one: never inside, where it would be staged and searched. */
export async function besideCheckout(git: Git, name: (repository: string) => string): Promise<string> {
  const [first = ""] = (await git.run("worktree", "list", "--porcelain", "-z")).split("\0");
  const main = first.replace(/^worktree /, "");
  return join(dirname(main), name(basename(main)));
}

/** A worktree's submodules keep their commits in its own git directory, so those go when it does. */
export async function submoduleWithWork(git: Git): Promise<string | undefined> {
  for (const { path } of await git.submodules()) {
    const inside = git.at(join(git.cwd, path));
    if (!existsSync(join(inside.cwd, ".git"))) continue;
    const unpushed = await inside.ask("rev-list", "-1", "HEAD", "--branches", "--not", "--remotes");
    const found =
      unpushed !== "" || (await inside.uncommitted()).length > 0 ? inside.cwd : await submoduleWithWork(inside);
    if (found) return found;
  }
  return undefined;
}

/**
 * Removes a task's worktree and local branch, unless they hold work that `savedIn` lacks. Resolves to the
 * reason if they were kept. Without `savedIn`, they go whatever they hold.
 */
export function removeWorktree(
  git: Git,
  { directory, worktree }: Place,
  savedIn?: string,
): Promise<string | undefined> {
  return git.exclusively(async () => {
    if (!worktree) return undefined;
    const inside = existsSync(directory) ? git.at(directory) : undefined;
    if (inside && !existsSync(join(directory, ".git"))) return `${directory} is no longer a git worktree.`;
    const tips = [await git.commitOf(`refs/heads/${worktree.branch}`), await inside?.commitOf("HEAD")];
    if (savedIn !== undefined) {
      if (inside && (await inside.uncommitted()).length > 0) return `${directory} has uncommitted changes.`;
      const submodule = inside && (await submoduleWithWork(inside));
      if (submodule) return `The submodule ${submodule} has work that is nowhere else.`;
      for (const tip of tips)
        if (tip && !(await git.contains(savedIn, tip))) return `${worktree.branch} has commits that are not merged.`;
    }
    if (inside) await git.run("worktree", "remove", "--force", directory);
    else await git.ask("worktree", "remove", directory);
    if (tips[0]) await git.run("branch", "--delete", "--force", worktree.branch);
    return undefined;
  });
}
