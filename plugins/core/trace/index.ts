import { definePlugin } from "tenon/plugin-api";
import { SessionOpened } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";

export default definePlugin(async (ctx) => {
  if (ctx.use(Args).has("trace")) ctx.on(SessionOpened, (await import("./tracer.ts")).traceSession);
});
