import { definePlugin, defineSetting, Settings, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { Args, Commands, Frontends } from "tenon/plugin-api/cli";
import { Models, type ModelPolicy } from "tenon/plugin-api/models";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { SlashCommands } from "tenon/plugin-api/slash";
import { ModelService } from "./service.ts";

const Policy = defineSetting<ModelPolicy>("modelPolicy");

export default definePlugin((ctx) => {
  const models = new ModelService(ctx.use(Settings).get(Policy));
  ctx.provide(Models, models);

  for (const [name, key] of [
    ["model", "model"],
    ["effort", "effort"],
    ["scoped-models", "scopedModels"],
  ] as const)
    ctx.contribute(
      SlashCommands,
      name,
      lazyCommand(async () => (await import("./slash.ts"))[key]),
    );

  const list = async (scope: Scope, search = ""): Promise<void> =>
    (await import("./reports.ts")).listModels(scope, models.policy, search);
  ctx.contribute(Frontends, "list-models", { run: (scope) => list(scope, scope.use(Args).string("list-models")) });
  ctx.contribute(Commands, "models list", { run: (scope) => list(scope, scope.use(Args).positionals[0]) });
  ctx.contribute(Commands, "providers", { run: async (scope) => (await import("./reports.ts")).listProviders(scope) });
  ctx.contribute(DoctorChecks, "model", async (examination) => (await import("./doctor.ts")).check(examination));
});
