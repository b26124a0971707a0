import { definePlugin } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Headless } from "tenon/plugin-api/headless";
import { LineOutput } from "tenon/plugin-api/kit/json-lines";
import { Workspace } from "tenon/plugin-api/workspace";

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "json", {
    async run(scope) {
      const output = new LineOutput(scope.use(Terminal));
      const start = (session: Session): void => {
        output.print(JSON.stringify(headerOf(session)));
        session.subscribe((event) => output.print(JSON.stringify(event)));
        output.pace(session.scope);
      };
      await scope
        .use(Headless)
        .run(scope, { start, summary: (line) => output.print(line) })
        .finally(() => output.flush());
    },
  });
});

function headerOf({ log, scope }: Session): object {
  return {
    type: "session",
    version: 3,
    id: log.id,
    timestamp: new Date(log.createdAt).toISOString(),
    cwd: scope.use(Workspace).cwd,
  };
}
