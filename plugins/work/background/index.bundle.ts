import { definePlugin, type Scope } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { LiveOpening } from "tenon/plugin-api/live";
import { DaemonJobs, Routes } from "tenon/plugin-api/serve";
import { Tools } from "tenon/plugin-api/tools";
import { attach, list, logs, start, stop } from "./agent-commands.ts";
import { withAgentLimits } from "./continuing.ts";
import { cronTool } from "./cron-tool.ts";
import { check, CRON_COMMANDS } from "./cron.ts";
import { events, messages } from "./routes.ts";
import { Store } from "./store.ts";
import { Supervisor } from "./supervisor.ts";

export default definePlugin((ctx) => {
  let opening: Promise<Store> | undefined;
  let supervisor: Promise<Supervisor> | undefined;
  const store = (): Promise<Store> => (opening ??= Store.open(ctx));

  for (const [group, commands] of Object.entries({ agent: { start, list, attach, stop, logs }, cron: CRON_COMMANDS })) {
    for (const [name, run] of Object.entries(commands))
      ctx.contribute(Commands, `${group} ${name}`, { run: async (scope: Scope) => run(scope, await store()) });
  }
  ctx.contribute(Tools, "cron", cronTool(store));
  ctx.contribute(DaemonJobs, "background", async (scope, signal) => {
    supervisor = store().then((opened) => new Supervisor(opened));
    await (await supervisor).run(scope, signal);
  });
  ctx.on(LiveOpening, (options) => withAgentLimits(options, store));
  // What an agent may do is in its record, so that no request can give it more.
  ctx.contribute(Routes, "POST /api/agents/:id/start", {
    async handle(_, { scope, params: { id = "" } }) {
      const agent = (await store()).agents.get(id);
      await (await supervisor)?.takeUp(agent, scope);
      return Response.json({ id });
    },
  });
  ctx.contribute(Routes, "POST /api/schedules/:id/check", {
    async handle(_, { scope, params: { id = "" } }) {
      await check((await store()).schedules.get(id), scope);
      return Response.json({ id });
    },
  });
  ctx.contribute(Routes, "GET /api/agents/:id/events", events);
  ctx.contribute(Routes, "POST /api/agents/:id/messages", messages);
});
