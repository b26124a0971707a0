// Moves a worktree's state, committed or not, through the shared remote. Both sides use it.
import { writeFile } from "node:fs/promises";
import { Settings, TenonError } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import type { JobContext, PlaceJob, TaskExecutor } from "tenon/plugin-api/task-executor";
import type { Files } from "./protocol.ts";
import { TemporalSettings } from "./settings.ts";

const remoteOf = ({ scope }: Git): string => scope.use(Settings).get(TemporalSettings).remote;

const push = (git: Git, ...args: string[]): Promise<string> =>
  git.run("push", "--quiet", "--no-signed", "--no-follow-tags", "--no-recurse-submodules", remoteOf(git), ...args);

/** Each of these reaches git's command line, where other text could be an option or name a branch. */
export function checkNames(ref: string, objects: readonly string[] = []): void {
  const isJobs = /^refs\/tenon\/jobs(\/[\w-]+){5}$/.test(ref);
  const odd = isJobs ? objects.find((name) => !/^[\da-f]{40,64}$/.test(name)) : ref;
  if (!isJobs || odd !== undefined)
    throw new TenonError(`${JSON.stringify(odd)} cannot name a job's files.`, { code: "bad_message" });
}

/** Brings the objects, and moves no ref here. */
export async function fetchFiles(git: Git, { ref, commit, tree, head, merging }: Files): Promise<void> {
  checkNames(ref, [commit, tree, head, merging ?? head].map(String));
  await git.run(
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    remoteOf(git),
    ref,
  );
}

/** Deletes the remote's refs that match, given that this repository has none. It never fails. */
export async function removeRefs(git: Git, pattern: string): Promise<void> {
  await push(git, "--prune", `${pattern}:${pattern}`).catch(() => {});
}

/** One side's worktree for a job. */
export class SharedWorktree {
  /** What it held when it was last sent or received. */
  files: Files | undefined;
  readonly #snapshot: () => ReturnType<TaskExecutor["snapshot"]>;
  readonly #git: Git;
  readonly #inside: Git;
  readonly #branch: string;

  constructor(local: TaskExecutor, job: PlaceJob, context: JobContext) {
    this.#snapshot = () => local.snapshot({ ...job, includes: [], withoutSecrets: true }, context);
    this.#git = new Git(context.scope, job.place.root, context.signal);
    // No signal, so that an abort never leaves it half changed.
    this.#inside = new Git(context.scope, job.place.root).at(job.place.directory);
    this.#branch = `refs/heads/${job.place.worktree?.branch}`;
  }

  /** Pushes its state, if that has changed. Each such commit descends from the last, so a late fetch still finds that. */
  async send(ref: string, includes: readonly string[] = []): Promise<Files> {
    const [{ tree, head = "", hasStrayed = false, withheld = [] }, merging] = await Promise.all([
      this.#snapshot(),
      this.#inside.commitOf("MERGE_HEAD"),
    ]);
    const last = this.files;
    if (last?.tree === tree && last.head === head && last.hasStrayed === hasStrayed && last.merging === merging)
      return { ...last, withheld };
    const commit = await this.#git.commitTree(tree, [head, merging, last?.commit, ...includes]);
    await push(this.#git, `${commit}:${ref}`);
    return (this.files = { ref, commit, tree, head, hasStrayed, merging, withheld });
  }

  /** Takes on fetched files. Whatever somebody has edited here meanwhile is kept or, if it is in the way, fails this. */
  async receive(files: Files): Promise<void> {
    const { tree, head, hasStrayed, merging } = files;
    const git = this.#inside;
    const [now, committed = ""] = (await git.run("rev-parse", "HEAD", "HEAD^{tree}")).split("\n");
    const before = this.files?.tree ?? committed;
    // Most jobs start from a commit, which a new worktree has already.
    if (!this.files && tree === before && head === now && !hasStrayed && !merging) return void (this.files = files);
    if (this.files && now !== this.files.head)
      throw new TenonError(`Somebody has committed in ${git.cwd} while its job ran.`, { code: "git_failed" });
    if (tree !== before) {
      try {
        await git.run("read-tree", "--reset", before);
        await git.ask("update-index", "-q", "--refresh");
        await git.run("read-tree", "-m", "-u", before, tree);
      } catch (error) {
        await git.run("reset", "--quiet");
        throw error;
      }
    }
    await (hasStrayed
      ? git.run("update-ref", "--no-deref", "HEAD", head)
      : git.run("symbolic-ref", "HEAD", this.#branch));
    await git.run("reset", "--quiet", head, "--");
    if (merging) await this.#resumeMerge(merging, tree);
    this.files = files;
  }

  /** A commit must then have both parents, and all that the merge had staged. */
  async #resumeMerge(commit: string, tree: string): Promise<void> {
    await this.#inside.run("read-tree", "--reset", tree);
    await writeFile(
      await this.#inside.run("rev-parse", "--path-format=absolute", "--git-path", "MERGE_HEAD"),
      `${commit}\n`,
    );
  }
}
