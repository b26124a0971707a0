import { definePlugin, Host } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { Forge } from "tenon/plugin-api/forge";
import { Tools } from "tenon/plugin-api/tools";
import { gitHubForge } from "./forge.ts";
import { Repositories } from "./repositories.ts";
import { installWrapper, restrain } from "./restraint/index.ts";
import { printSquashMessage } from "./squash-message.ts";
import { watchTool } from "./watch/tool.ts";

export default definePlugin((ctx) => {
  const repositories = new Repositories(ctx);
  ctx.provide(
    Forge,
    gitHubForge(repositories, async (scope) => restrain(scope, installWrapper(ctx.use(Host).home))),
  );
  ctx.contribute(Commands, "squash-message", { run: (scope) => printSquashMessage(scope, repositories) });
  ctx.contribute(Tools, "pr_watch", watchTool(repositories));
});
