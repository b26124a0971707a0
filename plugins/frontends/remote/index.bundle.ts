import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { DaemonJobs, Routes, TokenIssuers } from "tenon/plugin-api/serve";
import { Listener } from "./listener.ts";
import { callerOf, pair, PAIR_ROUTE } from "./pairing.ts";

export default definePlugin((ctx) => {
  const listener = new Listener();
  ctx.contribute(TokenIssuers, "remote", callerOf);
  ctx.contribute(DaemonJobs, "remote", (scope, signal) => listener.run(scope, signal));
  ctx.contribute(Routes, PAIR_ROUTE, { handle: pair });
  ctx.contribute(Routes, "POST /api/remote", { handle: async () => Response.json({ url: await listener.sync() }) });
  for (const name of ["on", "off", "status"] as const)
    ctx.contribute(Commands, `remote ${name}`, {
      run: async (scope) => (await import("./commands.bundle.ts"))[name](scope),
    });
});
