import { definePlugin, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { LocalExecutor, TaskExecutor, TaskExecutors } from "tenon/plugin-api/task-executor";
import { OrchestratorSettings } from "tenon/plugin-api/tasks";
import { runChecks } from "./checks.ts";
import { discardCopy } from "./copies.ts";
import { diff, snapshot } from "./files.ts";
import { runThread } from "./thread.ts";
import { prepare } from "./worktrees.ts";

async function chosen(scope: Scope, local: TaskExecutor): Promise<TaskExecutor> {
  const [name, others] = [scope.use(Settings).get(OrchestratorSettings).executor, scope.list(TaskExecutors)];
  if (name === "local") return local;
  const other = others.get(name);
  if (other) return (await other.load())(local);
  throw new UsageError(`There is no executor "${name}". Choose from: ${["local", ...others.keys()].join(", ")}.`, {
    code: "unknown_executor",
  });
}

export default definePlugin(async (ctx) => {
  const local: TaskExecutor = {
    prepare,
    runChecks,
    snapshot,
    diff,
    runThread: (job, context) => runThread(job, context, ctx),
    discardCopy: (job) => discardCopy(job, ctx),
  };
  const executor = await chosen(ctx, local);
  ctx.provide(LocalExecutor, local);
  ctx.provide(TaskExecutor, executor);
});
