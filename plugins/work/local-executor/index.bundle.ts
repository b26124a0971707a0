import { definePlugin } from "tenon/plugin-api";
import { TaskExecutor } from "tenon/plugin-api/task-executor";
import { runChecks } from "./checks.ts";
import { discardCopy } from "./copies.ts";
import { diff, snapshot } from "./files.ts";
import { runThread } from "./thread.ts";
import { prepare } from "./worktrees.ts";

export default definePlugin((ctx) => {
  ctx.provide(TaskExecutor, {
    prepare,
    runChecks,
    snapshot,
    diff,
    runThread: (job, context) => runThread(job, context, ctx),
    discardCopy: (job) => discardCopy(job, ctx),
  });
});
