import { definePlugin, defineSetting, Settings } from "tenon/plugin-api";
import type { CommandHook } from "./command.ts";

const CommandHooks = defineSetting<readonly CommandHook[]>("commandHooks");

export default definePlugin(async (ctx) => {
  const hooks = ctx.use(Settings).get(CommandHooks);
  if (hooks.length > 0) (await import("./listen.ts")).listen(ctx, hooks);
});
