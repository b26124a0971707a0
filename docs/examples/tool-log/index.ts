import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host } from "tenon/plugin-api";
import { SessionEvents } from "tenon/plugin-api/agent";
import { dataDirectory } from "tenon/plugin-api/kit/plugin-paths";

export default definePlugin((ctx) => {
  const directory = dataDirectory(ctx.use(Host).home, "tool-log");
  ctx.on(SessionEvents, (event) => {
    if (event.type !== "tool_execution_end") return;
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    appendFileSync(join(directory, "calls.log"), `${event.toolName} ${event.isError ? "failed" : "ok"}\n`);
  });
});
