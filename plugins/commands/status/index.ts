import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { definePlugin } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { ancestors } from "tenon/plugin-api/kit/paths";
import { textOf } from "tenon/plugin-api/kit/text";
import { SlashCommands } from "tenon/plugin-api/slash";
import { statusOf } from "./status.ts";

export default definePlugin((ctx) => {
  ctx.contribute(SlashCommands, "status", {
    run: async (_, { scope }) => ({ view: await statusOf(scope.use(Session)) }),
  });
  ctx.contribute(SlashCommands, "last", {
    run(_, { scope }) {
      const text = lastAnswer(scope.use(Session));
      return { view: text ? { type: "markdown", text } : "There is no answer yet." };
    },
  });
  ctx.contribute(SlashCommands, "release-notes", { run: () => ({ view: { type: "markdown", text: latestNotes() } }) });
});

function lastAnswer({ log }: Session): string | undefined {
  return pathTo(log.tree(), log.entries.at(-1)?.id ?? null)
    .map((entry) =>
      entry.type === "message" && entry.message.role === "assistant" ? textOf(entry.message.content) : "",
    )
    .findLast((text) => text.trim());
}

function latestNotes(): string {
  const candidates = ancestors(import.meta.filename).map((directory) => join(directory, "CHANGELOG.md"));
  const file = candidates.find((candidate) => existsSync(candidate));
  const changelog = file ? readFileSync(file, "utf8") : "This installation has no CHANGELOG.md.";
  return changelog.split(/^(?=## )/m)[1] ?? changelog;
}
