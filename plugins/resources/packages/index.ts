import { definePlugin, PluginSources } from "tenon/plugin-api";
import { Commands, type Run } from "tenon/plugin-api/cli";
import { findPackages } from "./find.ts";

const COMMANDS: Record<string, () => Promise<Run>> = {
  install: async () => (await import("./install-command.ts")).installCommand,
  remove: async () => (await import("./remove-command.ts")).removeCommand,
  uninstall: async () => (await import("./remove-command.ts")).removeCommand,
  list: async () => (await import("./list-command.ts")).listCommand,
  config: async () => (await import("./config-command.ts")).configCommand,
  update: async () => (await import("./update-command.ts")).updateCommand,
  "plugin pin": async () => (await import("./packs.ts")).pinCommand,
  "plugin marketplace add": async () => (await import("./marketplaces.ts")).addMarketplace,
  "plugin marketplace list": async () => (await import("./marketplaces.ts")).listMarketplaces,
  "plugin marketplace remove": async () => (await import("./marketplaces.ts")).removeMarketplace,
  "plugin marketplace upgrade": async () => (await import("./marketplaces.ts")).upgradeMarketplaces,
};

export default definePlugin((ctx) => {
  ctx.contribute(PluginSources, "packages", {
    find: (request) => findPackages(request, Object.keys(COMMANDS)),
  });
  for (const [name, load] of Object.entries(COMMANDS)) {
    ctx.contribute(Commands, name, { run: async (scope) => (await load())(scope) });
  }
});
