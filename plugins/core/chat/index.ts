import { definePlugin } from "tenon/plugin-api";
import { Chat, Chats } from "tenon/plugin-api/chat";
import { oneLine } from "tenon/plugin-api/kit/text";
import { NoticeRenderers } from "tenon/plugin-api/views";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { SlashCommands } from "tenon/plugin-api/slash";
import { SessionChat } from "./chat.ts";
import { openFirstSession } from "./first-session.ts";
import { SHELL_NOTICE } from "./shell.ts";

export default definePlugin((ctx) => {
  ctx.provide(Chats, {
    async start(scope, options) {
      const chat = new SessionChat(scope, options);
      await (options.session ? chat.open(options.session) : openFirstSession(chat, scope, options));
      if (!options.session) chat.started = chat.submitArguments();
      return chat;
    },
  });
  ctx.contribute(SlashCommands, "exit", { run: (_, { scope }) => scope.use(Chat).close() });
  ctx.contribute(SlashCommands, "clear", {
    async run(_, { scope }) {
      const [chat, { model }] = [scope.use(Chat), scope.use(Session)];
      await chat.open({ target: { kind: scope.use(Args).has("no-session") ? "memory" : "new" } });
      chat.session.model = model;
    },
  });
  ctx.contribute(NoticeRenderers, SHELL_NOTICE, ({ details }) => ({
    type: "text",
    tone: "muted",
    text: `The model is given the output of ${oneLine(String(details?.["command"]), 80)}`,
  }));
});
