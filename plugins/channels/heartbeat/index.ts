import { definePlugin } from "tenon/plugin-api";
import { Channels } from "tenon/plugin-api/channels";
import { ChatOpened } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { NoticeRenderers } from "tenon/plugin-api/views";

export default definePlugin((ctx) => {
  ctx.contribute(Channels, "heartbeat", { run: async (link) => (await import("./wakers.bundle.ts")).beat(link) });
  ctx.contribute(NoticeRenderers, "heartbeat", () => ({ type: "text", tone: "muted", text: "Woken by a tick." }));
  ctx.on(ChatOpened, async (session) => {
    if (ctx.use(Args).has("autonomous")) (await import("./wakers.bundle.ts")).keepAwake(session);
  });
});
