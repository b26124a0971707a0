import { definePlugin, Host } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "where", {
    run(scope) {
      const root = projectRoot(scope.use(Host).cwd);
      printReport(scope, { root }, `${root}\n`);
    },
  });
});
