import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { TaskExecutors } from "tenon/plugin-api/task-executor";
import { executorOn } from "./coordinator/executor.ts";
import { runWorker } from "./worker/command.ts";

export default definePlugin((ctx) => {
  ctx.contribute(TaskExecutors, "temporal", (local) => executorOn(ctx, local));
  ctx.contribute(Commands, "worker", { run: runWorker });
});
