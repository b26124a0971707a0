import { definePlugin } from "tenon/plugin-api";
import { SlashCommands } from "tenon/plugin-api/slash";

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "explain", {
    run: (topic) => ({ prompt: `Explain ${topic} to someone who is new to this project.` }),
  });
});
