import { definePlugin } from "tenon/plugin-api";
import { TaskExecutor } from "tenon/plugin-api/task-executor";
import { runChecks } from "./checks.ts";
import { discardCopy } from "./copies.ts";
import { diff, snapshot } from "./files.ts";
import { runThread } from "./thread.ts";
import { prepare } from "./worktrees.ts";

export default definePlugin((ctx) => {
  ctx.provide(TaskExecutor, { prepare, runThread, runChecks, snapshot, diff, discardCopy });
});
