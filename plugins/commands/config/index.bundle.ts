import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { SlashCommands } from "tenon/plugin-api/slash";
import { COMMANDS } from "./commands.ts";
import { config } from "./slash.ts";

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "config", config);
  for (const [name, run] of Object.entries(COMMANDS)) ctx.contribute(Commands, `config ${name}`, { run });
});
