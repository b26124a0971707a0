import type { ReadStream } from "node:tty";
import { definePlugin, Host, UsageError } from "tenon/plugin-api";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { SlashCommands } from "tenon/plugin-api/slash";

const loadApp = (): Promise<typeof import("./app.bundle.ts")> => import("./app.bundle.ts");

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "tui", {
    async run(scope) {
      const terminal = scope.use(Terminal);
      const isTerminal = terminal.kindOf("stdin") === "terminal" && terminal.kindOf("stdout") === "terminal";
      if (!isTerminal || scope.use(Host).env["TERM"] === "dumb") {
        throw new UsageError("The terminal UI needs a terminal that can move its cursor, on stdin and stdout.", {
          code: "no_terminal",
          remedy: "Use --frontend minimal, or -p for one answer.",
        });
      }
      // From here on, keys wait unechoed for the UI to read them.
      (terminal.stdin as ReadStream).setRawMode(true);
      return (await loadApp()).run(scope);
    },
  });
  ctx.contribute(SlashCommands, "copy", { run: async (args, context) => (await loadApp()).copy(args, context) });
  ctx.contribute(SlashCommands, "keybindings", { run: async (_, { scope }) => (await loadApp()).listKeys(scope) });
});
