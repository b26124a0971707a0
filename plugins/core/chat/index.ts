import { definePlugin } from "tenon/plugin-api";
import { Chats } from "tenon/plugin-api/chat";
import { oneLine } from "tenon/plugin-api/kit/text";
import { NoticeRenderers } from "tenon/plugin-api/views";
import { SessionChat } from "./chat.ts";
import { SHELL_NOTICE } from "./shell.ts";

export default definePlugin((ctx) => {
  ctx.provide(Chats, {
    async start(scope, options) {
      const chat = new SessionChat(scope, options);
      await chat.open({ target: { kind: "requested" } });
      setImmediate(() => void chat.submitArguments());
      return chat;
    },
  });
  ctx.contribute(NoticeRenderers, SHELL_NOTICE, ({ details }) => ({
    type: "text",
    tone: "muted",
    text: `The model is given the output of ${oneLine(String(details?.["command"]), 80)}`,
  }));
});
