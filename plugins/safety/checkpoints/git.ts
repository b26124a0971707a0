import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { Host, TenonError, type Environment } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { Processes } from "tenon/plugin-api/processes";
import { ifReachable, readPlainFile, statsOf } from "./states.ts";
import type { Store } from "./store.ts";

const TIMEOUT_MS = 120_000;

export interface Repository {
  /** Holds HEAD and the index. */
  readonly gitDir: string;
  /** Holds the refs and objects. It differs from `gitDir` in a linked worktree. */
  readonly commonDir: string;
}

export const readLine = (path: string): string | undefined => readPlainFile(path)?.toString().trim();

/** Finds a work tree's git directories without running git, which would read their config. */
export function repositoryAt(directory: string): Repository | undefined {
  const pointer = readLine(join(directory, ".git"))?.replace(/^gitdir: /, "");
  return ifReachable(() => {
    const gitDir = realpathSync.native(resolve(directory, pointer ?? ".git"));
    const commonDir = realpathSync.native(resolve(gitDir, readLine(join(gitDir, "commondir")) ?? "."));
    return statsOf(join(commonDir, "objects")) && { gitDir, commonDir };
  });
}

export interface GitCall {
  /** The name of a git directory in the store. It is made if need be. */
  readonly shadow: string;
  readonly sha256?: boolean;
  readonly workTree?: string;
  readonly env?: Environment;
  readonly input?: readonly string[];
}

export type Git = (args: readonly string[], call: GitCall) => Promise<string>;

/**
 * Runs git outside the sandbox, on files that the model controls. So the git directory is always one of
 * tenon's own, no config or hook of anyone else's is read, and git itself never comes from the workspace.
 */
export function gitFor(store: Store, roots: readonly string[], signal?: AbortSignal): Git {
  return async (args, { shadow, sha256 = false, workTree, env, input = [] }) => {
    const gitDir = join(store.directory, shadow);
    createShadow(gitDir, sha256);
    const processes = await store.ctx.load(Processes);
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const child = await processes.spawn({
      argv: ["git", `--git-dir=${gitDir}`, `--work-tree=${workTree ?? gitDir}`, ...args],
      cwd: workTree ?? gitDir,
      env: { ...isolated(store.ctx.use(Host).env, roots, gitDir), ...env },
      owner: store.ctx,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    child.stdin.end(input.map((line) => `${line}\n`).join(""));
    const [output, errors, { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exit]);
    signal?.throwIfAborted();
    if (code === 0) return output;
    const cause = timeout.aborted ? "it took over two minutes" : errors.trim();
    throw new TenonError(`git ${args[0]} failed: ${cause}`, { code: "git_failed" });
  };
}

function isolated(env: Environment, roots: readonly string[], gitDir: string): Environment {
  const inherited = Object.keys(env).filter((name) => name.startsWith("GIT_"));
  const path = (env["PATH"] ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !roots.some((root) => root !== "/" && isInside(root, resolve(entry))));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    // An empty PATH would mean the working directory.
    PATH: path.join(delimiter) || "/usr/bin",
    HOME: gitDir,
    XDG_CONFIG_HOME: gitDir,
    GIT_CONFIG_NOSYSTEM: "1",
  };
}

function createShadow(gitDir: string, sha256: boolean): void {
  if (existsSync(join(gitDir, "HEAD"))) return;
  for (const name of ["objects/pack", "refs"]) mkdirSync(join(gitDir, name), { recursive: true, mode: 0o700 });
  const format = sha256 ? "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" : "";
  writeFileSync(join(gitDir, "config"), `[core]\nsharedRepository = 0600\n${format}`, { mode: 0o600 });
  writeFileSync(join(gitDir, "HEAD"), "ref: refs/heads/none\n", { mode: 0o600 });
}
