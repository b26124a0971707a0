import type { Scope } from "tenon/plugin-api";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { SessionServers } from "./session.ts";

/** `/mcp`, and `/<server>:<prompt>` for each prompt that is known. */
export async function slashCommands(
  servers: SessionServers | undefined,
  scope: Scope,
): Promise<Map<string, SlashCommand>> {
  const commands = new Map<string, SlashCommand>();
  commands.set("mcp", {
    description: "Show the MCP servers, or change one",
    args: "[server [action]]",
    run: async (args, context) => (await import("./commands.bundle.ts")).manage(args, servers, context),
    complete: async (args) => (await import("./commands.bundle.ts")).completions(args, servers),
  });
  const members = [...(servers?.members.values() ?? [])];
  // A menu must not wait, but a headless run has only this chance.
  if (!scope.has(Ui)) await Promise.all(members.filter((one) => !one.connection.listing).map((one) => one.ready()));
  for (const { connection } of members) {
    for (const prompt of connection.listing?.prompts ?? []) {
      commands.set(`${connection.target.name}:${prompt.name.replace(/[^\p{L}\p{N}_.-]+/gu, "-")}`, {
        description: oneLine(prompt.description ?? "", 120) || `A prompt of ${connection.target.name}`,
        args: prompt.arguments?.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" "),
        run: async (args, context) => (await import("./client.bundle.ts")).getPrompt(prompt, args, connection, context),
      });
    }
  }
  return commands;
}
