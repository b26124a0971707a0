// The worktrees here stay the record of each task's files. Only threads and checks go to the pool.
import type { Scope } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import type { JobContext, TaskExecutor, ThreadResult } from "tenon/plugin-api/task-executor";
import type { CheckResult } from "tenon/plugin-api/tasks";
import type { Job, Result } from "../protocol.ts";
import { queueOf } from "../settings.ts";
import { Dispatch } from "./dispatch.ts";
import { Pool } from "./pool.ts";

export function executorOn(root: Scope, local: TaskExecutor): TaskExecutor {
  const pool = new Pool(root);
  /** By task. */
  const running = new Map<string, Dispatch>();

  async function send<T extends Result>(job: Job, context: JobContext): Promise<T> {
    const queue = await queueOf(new Git(context.scope, job.place.root, context.signal));
    const dispatch = new Dispatch(root, local, job, context);
    running.set(job.taskId, dispatch);
    try {
      await pool.run(dispatch, queue, context);
      return dispatch.result as T;
    } finally {
      await dispatch.close().finally(() => running.delete(job.taskId));
    }
  }

  // A job without a worktree is about the user's own directory, which no other machine has.
  return {
    ...local,
    prepare: (job, context) => local.prepare({ ...job, setUp: undefined }, context),
    runThread: (job, context) =>
      job.place.worktree ? send<ThreadResult>(job, context) : local.runThread(job, context),
    runChecks(job, context) {
      if (!job.place.worktree || job.checks.length === 0) return local.runChecks(job, context);
      return running.get(job.taskId)?.checkBeside(job) ?? send<CheckResult[]>(job, context);
    },
  };
}
