import { definePlugin } from "tenon/plugin-api";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Headless } from "tenon/plugin-api/headless";
import { printable } from "tenon/plugin-api/kit/text";

export default definePlugin((ctx) => {
  ctx.contribute(Frontends, "print", {
    run(scope) {
      const terminal = scope.use(Terminal);
      const print = (text: string): void => {
        const shown = terminal.kindOf("stdout") === "terminal" ? printable(text) : text;
        if (shown) terminal.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`);
      };
      return scope.use(Headless).run(scope, { answer: print, summary: print });
    },
  });
});
