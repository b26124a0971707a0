import { definePlugin, Host } from "tenon/plugin-api";
import { Providers } from "tenon/plugin-api/providers";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { SlashCommands } from "tenon/plugin-api/slash";
import { LlamaServer, type Served } from "./server.ts";
import { sourceOf } from "./source.ts";

export default definePlugin((ctx) => {
  const servers = new Map<string, Promise<Served>>();
  ctx.contribute(
    SlashCommands,
    "llama",
    lazyCommand(async () => (await import("./slash.ts")).llama),
  );
  ctx.contribute(Providers, "local", {
    async prepare({ id, contextWindow }, scope) {
      const window = contextWindow === undefined ? [] : ["--ctx-size", String(contextWindow)];
      const source = [...sourceOf(id, ctx.use(Host).cwd), ...window];
      const key = source.join(" ");
      const known = servers.get(key);
      if (known) return known;
      // The server belongs to the plugin, so that it outlives the session that first asked for it.
      const served = new LlamaServer(ctx.child(), id).start(source, scope, () => {
        if (servers.get(key) === served) servers.delete(key);
      });
      servers.set(key, served);
      return served;
    },
  });
});
