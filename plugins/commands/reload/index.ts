import { definePlugin } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { SlashCommands } from "tenon/plugin-api/slash";

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "reload", {
    async run(_args, { scope }) {
      await scope.use(Chat).reload();
      return { view: { type: "text", tone: "success", text: "Reloaded settings and plugins." } };
    },
  });
});
