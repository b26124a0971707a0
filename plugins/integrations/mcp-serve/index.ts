import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "mcp serve", { run: async (scope) => (await import("./serve.bundle.ts")).serve(scope) });
});
