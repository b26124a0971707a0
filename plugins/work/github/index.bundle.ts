import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { Forge } from "tenon/plugin-api/forge";
import { gitHubForge } from "./forge.ts";
import { Repositories } from "./repositories.ts";
import { printSquashMessage } from "./squash-message.ts";

export default definePlugin((ctx) => {
  const repositories = new Repositories(ctx);
  ctx.provide(
    Forge,
    gitHubForge(repositories, async () => {}),
  );
  ctx.contribute(Commands, "squash-message", { run: (scope) => printSquashMessage(scope, repositories) });
});
