import { definePlugin } from "tenon/plugin-api";
import { SlashCommands } from "tenon/plugin-api/slash";
import { config } from "./slash.ts";

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "config", config);
});
