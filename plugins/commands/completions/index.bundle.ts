import { definePlugin, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { candidates } from "./candidates.ts";
import { SCRIPTS } from "./scripts.ts";

/** A shell puts the word on the command line as it is, and a server may have chosen a model's name. */
const PLAIN_WORD = /^[\w@+=:,./-]+$/;

async function complete(line: string, scope: Scope): Promise<string> {
  const words = line.trimStart().split(/\s+/).slice(1);
  const found = (await candidates(words, scope)).filter(
    ([word]) => word.startsWith(words.at(-1) ?? "") && PLAIN_WORD.test(word),
  );
  return [
    ...new Map(found.map(([word, description = ""]) => [word, `${word}\t${oneLine(description, 80)}\n`])).values(),
  ].join("");
}

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "completions", {
    async run(scope) {
      const [line, [shell = ""]] = [scope.use(Args).string("line"), scope.use(Args).positionals];
      const text = line === undefined ? new Map(Object.entries(SCRIPTS)).get(shell) : await complete(line, scope);
      if (text === undefined)
        throw new UsageError(`Name a shell: ${Object.keys(SCRIPTS).join(", ")}.`, { code: "bad_arguments" });
      scope.use(Terminal).stdout.write(printable(text));
    },
  });
});
