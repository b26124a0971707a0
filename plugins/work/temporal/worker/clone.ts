// A worker's repository. Each job gets a new worktree there, which goes when the job ends.
import { join } from "node:path";
import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { besideCheckout, Git } from "tenon/plugin-api/kit/git";
import { Storage } from "tenon/plugin-api/storage";
import { LocalExecutor, type JobContext } from "tenon/plugin-api/task-executor";
import type { Place } from "tenon/plugin-api/tasks";
import { fetchFiles } from "../files.ts";
import { isThread, type Assignment } from "../protocol.ts";

/** A ref under here marks the branch `task/<name>` and its worktree as the worker's own, which it may delete. */
const OWN = "refs/tenon/worker/";

export class Clone {
  readonly scope: Scope;
  readonly git: Git;
  /** By name, the end of the last job that wants that worktree. */
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(scope: Scope, root: string) {
    this.scope = scope;
    this.git = new Git(scope, root);
  }

  /** Keeps other workers out, and removes what a crash left behind. */
  async claim(): Promise<void> {
    const shared = await this.git.run("rev-parse", "--path-format=absolute", "--git-common-dir");
    const release = (await this.scope.load(Storage)).tryLock(join(shared, "tenon-worker.lock"));
    if (!release) {
      const remedy = "Give this one a clone of its own, or raise the other's --slots.";
      throw new UsageError(`Another worker is using ${this.git.cwd}.`, { code: "clone_in_use", remedy });
    }
    this.scope.onDispose(release);
    const left = await this.git.run("for-each-ref", "--format=%(refname:lstrip=3)", OWN);
    for (const name of left.split("\n").filter(Boolean)) await this.#remove(name);
  }

  /** Brings what a thread may be told to merge. */
  async fetchBase({ worktree }: Place): Promise<void> {
    if (worktree?.base.startsWith("origin/"))
      await this.git.exclusively(() => this.git.run("fetch", "--quiet", "origin"));
  }

  /** The worktree is at the job's head. An earlier attempt of the job that is still winding down here goes first. */
  async inWorktree<T>(assignment: Assignment, context: JobContext, work: (place: Place) => Promise<T>): Promise<T> {
    const { job } = assignment;
    const name = [job.place.worktree?.name, isThread(job) && job.isolated && job.thread].filter(Boolean).join("-");
    const done = Promise.resolve(this.#queues.get(name)).then(async () => {
      await this.#mark(name, assignment, context);
      try {
        return await work(await this.#add(name, assignment, context));
      } finally {
        await this.#remove(name);
      }
    });
    const ended = done.catch(() => {});
    this.#queues.set(name, ended);
    return done.finally(() => this.#queues.get(name) === ended && this.#queues.delete(name));
  }

  async #mark(name: string, { job, files }: Assignment, { signal }: JobContext): Promise<void> {
    if ((await this.git.commitOf(`refs/heads/task/${name}`)) && !(await this.git.commitOf(OWN + name))) {
      const remedy = "A worker needs a clone in which nobody else runs tasks.";
      throw new TenonError(`The worker's ${this.git.cwd} already has task/${name}.`, { code: "clone_in_use", remedy });
    }
    await Promise.all([fetchFiles(new Git(this.scope, this.git.cwd, signal), files), this.fetchBase(job.place)]);
    await this.git.run("update-ref", OWN + name, files.commit);
  }

  async #add(name: string, { job, files }: Assignment, context: JobContext): Promise<Place> {
    const [root, { taskId, attempt, place }] = [this.git.cwd, job];
    const wanted = { taskId, attempt, root, cwd: root, name, base: files.head, includes: [], hosts: [] };
    const made = await (await this.scope.load(LocalExecutor)).prepare(wanted, context);
    return { ...made, worktree: place.worktree && { ...place.worktree, name, branch: `task/${name}` } };
  }

  /** It is found by its directory, since it may have left its branch. */
  #remove(name: string): Promise<void> {
    const { git } = this;
    return git.exclusively(async () => {
      await git.ask(
        "worktree",
        "remove",
        "--force",
        "--force",
        await besideCheckout(git, (repository) => `${repository}-${name}`),
      );
      await git.run("update-ref", "-d", `refs/heads/task/${name}`);
      await git.run("update-ref", "-d", OWN + name);
    });
  }
}
