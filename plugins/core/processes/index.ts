import { definePlugin, Host } from "tenon/plugin-api";
import { Processes } from "tenon/plugin-api/processes";
import { Redaction } from "tenon/plugin-api/redaction";
import { Launcher } from "./launcher.ts";

export default definePlugin(async (ctx) => {
  const redaction = ctx.has(Redaction) ? await ctx.load(Redaction) : undefined;
  // Being activated is no reason to start the watcher.
  let launcher: Launcher | undefined;
  const get = (): Launcher => (launcher ??= new Launcher(ctx.use(Host).env, redaction));
  ctx.onDispose(() => launcher?.close());
  ctx.provide(Processes, { run: async (spec) => get().run(spec), spawn: async (spec) => get().spawn(spec) });
});
