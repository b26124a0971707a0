import { readdirSync, realpathSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { codeOf, Host, TenonError } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { repositoryAt, type Git } from "./git.ts";
import { MB } from "./settings.ts";
import { identityOf, ifReachable, statsOf, type State } from "./states.ts";
import type { Store } from "./store.ts";

const PATHS_PER_BREATH = 5000;

/** Gets each path, parents first. `skipped` is the state of one whose content is not to be read. */
type Visitor = (path: string, stats: Stats, skipped?: State) => void;

/** The top of a repository, or of the workspace. Git is asked what it ignores once a `.gitignore` turns up. */
interface Territory {
  readonly top: string;
  ignored?: ReadonlySet<string>;
}

const refusal = (reason: string): TenonError => new TenonError(reason, { code: "not_recordable" });

/** Visits all under `root` but `.git`, and returns the repositories on the way. Rejects past the limits. */
export async function walk(store: Store, git: Git, root: string, visit: Visitor): Promise<string[]> {
  const { maxFiles, maxFileMb, maxTotalMb } = store.limits;
  const host = store.ctx.use(Host);
  const userHome = ifReachable(() => realpathSync.native(host.env["HOME"] ?? homedir()));
  if (userHome && isInside(root, userHome)) throw refusal("it is, or holds, your home directory");
  const ownHome = realpathSync.native(host.home);
  const repositories: string[] = [];
  let [count, bytes] = [0, 0];

  async function enter(directory: string, names: readonly string[], outer: Territory): Promise<void> {
    const isRepository = names.includes(".git");
    if (isRepository) repositories.push(directory);
    const territory = isRepository && repositoryAt(directory) ? { top: directory } : outer;
    if (names.includes(".gitignore")) territory.ignored ??= await ignoredIn(git, territory.top);
    for (const name of names) {
      const path = `${directory}/${name}`;
      const stats = name === ".git" || path === ownHome ? undefined : statsOf(path);
      if (!stats) continue;
      if (++count > maxFiles) throw refusal(`it has over ${maxFiles} files (checkpoints.maxFiles)`);
      if (count % PATHS_PER_BREATH === 0) await breathe();
      if (territory.ignored?.has(path)) {
        visit(path, stats, `ignored ${identityOf(stats)}`);
      } else if (stats.isDirectory()) {
        const children = ifReachable(() => readdirSync(path));
        visit(path, stats, children ? undefined : `unread ${identityOf(stats)}`);
        if (children) await enter(path, children, territory);
      } else {
        if (stats.size <= maxFileMb * MB) bytes += stats.size;
        if (bytes > (maxTotalMb * MB) / 2)
          throw refusal(`it holds over ${maxTotalMb / 2} MB (half of checkpoints.maxTotalMb)`);
        visit(path, stats);
      }
    }
  }

  await enter(root, ifReachable(() => readdirSync(root)) ?? [], { top: root });
  return repositories;
}

async function ignoredIn(git: Git, top: string): Promise<Set<string>> {
  const list = (index: string | undefined): Promise<string> =>
    git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"], {
      shadow: "empty.git",
      workTree: top,
      env: { GIT_INDEX_FILE: index },
    });
  const repository = repositoryAt(top);
  // The index is only read, so that a tracked file never counts as ignored. Split and SHA-256 ones are unreadable.
  const output = await list(repository && join(repository.gitDir, "index")).catch((error: unknown) => {
    if (codeOf(error) !== "git_failed") throw error;
    return list(undefined);
  });
  const paths = output
    .split("\0")
    .filter(Boolean)
    .map((name) => resolve(top, name));
  // Git also lists a directory that is not ignored itself, when all that it holds is.
  const parents = new Set(paths.map((path) => dirname(path)));
  return new Set(paths.filter((path) => !parents.has(path)));
}
