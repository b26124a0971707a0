import { definePlugin } from "tenon/plugin-api";
import { Chats } from "tenon/plugin-api/chat";
import { SessionChat } from "./chat.ts";

export default definePlugin((ctx) => {
  ctx.provide(Chats, {
    async start(scope, options) {
      const chat = new SessionChat(scope, options);
      await chat.open({ target: { kind: "requested" } });
      return chat;
    },
  });
});
