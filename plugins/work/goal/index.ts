import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { ChatOpened } from "tenon/plugin-api/chat";
import { SlashCommands } from "tenon/plugin-api/slash";
import { NoticeRenderers } from "tenon/plugin-api/views";
import { GOAL, Pursuit } from "./pursuit.ts";

export default definePlugin((ctx) => {
  const pursuits = new WeakMap<Session, Pursuit>();
  function pursuitOf(session: Session): Pursuit {
    const pursuit = pursuits.get(session) ?? new Pursuit(session);
    pursuits.set(session, pursuit);
    return pursuit;
  }

  ctx.on(ChatOpened, (session) => void pursuitOf(session));
  ctx.contribute(NoticeRenderers, GOAL, ({ content }) => ({ type: "text", tone: "warning", text: content }));
  ctx.contribute(SlashCommands, "goal", {
    complete: (args) => ["clear"].filter((word) => word.startsWith(args)),
    run(args, { scope }) {
      const pursuit = pursuitOf(scope.use(Session));
      const { goal } = pursuit;
      if (args && args.toLowerCase() !== "clear") {
        pursuit.set(args);
        return { prompt: `Work until this holds, then show the evidence: ${args}` };
      }
      if (goal === undefined) return { view: "There is no goal. Set one with /goal <condition>." };
      if (args) pursuit.set(undefined);
      return { view: `${args ? "Cleared the goal" : "Goal"}: ${goal}` };
    },
  });
});
