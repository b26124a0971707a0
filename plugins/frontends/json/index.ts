import { once } from "node:events";
import { definePlugin } from "tenon/plugin-api";
import { RequestGuard, type Session } from "tenon/plugin-api/agent";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Headless } from "tenon/plugin-api/headless";
import { printable } from "tenon/plugin-api/kit/text";
import { Workspace } from "tenon/plugin-api/workspace";

const BATCH_CHARACTERS = 64 * 1024;

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "json", {
    async run(scope) {
      const terminal = scope.use(Terminal);
      const { stdout, signal } = terminal;
      // JSON leaves 8-bit control characters as they are, and terminals act on them.
      const onScreen = terminal.kindOf("stdout") === "terminal";
      let pending = "";
      const flush = (): void => {
        if (pending) stdout.write(onScreen ? printable(pending) : pending);
        pending = "";
      };
      // One write for all the events of a network chunk, not one for each token.
      const print = (line: string): void => {
        if (pending === "") setImmediate(flush);
        pending += `${line}\n`;
        if (pending.length > BATCH_CHARACTERS) flush();
      };
      const start = (session: Session): void => {
        print(JSON.stringify(headerOf(session)));
        session.subscribe((event) => print(JSON.stringify(event)));
        // A slow reader holds up the next request, so that unread events cannot pile up in memory.
        session.scope.on(RequestGuard, async () => {
          if (stdout.writableNeedDrain) await once(stdout, "drain", { signal }).catch(() => {});
        });
      };
      await scope.use(Headless).run(scope, { start, summary: print }).finally(flush);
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
