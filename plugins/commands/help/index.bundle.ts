import { definePlugin, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal, type Run } from "tenon/plugin-api/cli";
import { commandHelp, generalHelp } from "tenon/plugin-api/kit/help-text";
import { manualPages } from "tenon/plugin-api/kit/plugin-paths";
import { columns } from "tenon/plugin-api/kit/report";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { printable } from "tenon/plugin-api/kit/text";
import { pageText, topics } from "./pages.ts";
import { markdown, roff } from "./reference.ts";

function help(scope: Scope): string {
  const topic = scope.use(Args).positionals.join(" ").toLowerCase();
  if (topic === "") return generalHelp(scope);
  if (topic === "topics") return columns(topics());
  const page = manualPages().get(topic);
  const parts = [page && pageText(page), commandHelp(scope, topic)].filter(Boolean);
  if (parts.length > 0) return parts.join("\n");
  const known = [...manualPages().keys(), ...scope.list(Commands).keys()];
  const remedy = suggest(topic, known, "See `tenon help topics`. To send these words as a prompt, add -p.");
  throw new UsageError(`There is no help on "${topic}".`, { code: "unknown_topic", remedy });
}

const printing = (textOf: (scope: Scope) => string): { run: Run } => ({
  run: (scope) => void scope.use(Terminal).stdout.write(printable(textOf(scope))),
});

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "help", printing(help));
  ctx.contribute(
    Commands,
    "man",
    printing((scope) => (scope.use(Args).has("markdown") ? markdown : roff)(scope)),
  );
});
