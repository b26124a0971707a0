import { once } from "node:events";
import { definePlugin, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { Server } from "tenon/plugin-api/serve";
import { listen } from "./listen.ts";
import { OwnerToken } from "./token.ts";

export default definePlugin((ctx) => {
  const token = new OwnerToken(ctx);
  ctx.provide(Server, {
    token: () => token.get(),
    async listen(scope, options = {}) {
      await token.get();
      return listen(scope, options);
    },
  });
  ctx.contribute(Commands, "serve", { run: serve });
  ctx.contribute(Commands, "serve token", {
    async run(scope) {
      if (scope.use(Args).has("rotate")) await token.rotate();
      printReport(scope, { token: await token.get() }, `${await token.get()}\n`);
    },
  });
});

async function serve(scope: Scope): Promise<void> {
  const [server, { signal }] = [scope.use(Server), scope.use(Terminal)];
  const listening = await server.listen(scope);
  const [{ url }, token] = [listening, await server.token()];
  printReport(scope, { url, token }, `Web UI: ${url}/?token=${token}\nAPI:    ${url}/v1, with the token as its key\n`);
  if (!signal.aborted) await once(signal, "abort");
  await listening.close();
}
