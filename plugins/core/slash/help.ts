import type { Scope } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import type { SlashEntry } from "tenon/plugin-api/slash";
import { Keys } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";

const TYPING = [
  ["@path", "Attach a file to the prompt"],
  ["!command", "Run it yourself, and show the model its output"],
  ["!!command", "Run it yourself, and keep it from the model"],
];

export function overview(entries: readonly SlashEntry[], scope: Scope): View {
  const inChat = scope.has(Chat);
  const usable = entries.filter(({ interactive }) => inChat || !interactive);
  const rows = usable.map(({ name, description = "" }) => [`/${name}`, description]);
  return { type: "table", rows: [...rows, ...(inChat ? TYPING : [])] };
}

export function details({ name, args = "", description = "", aliases = [], source }: SlashEntry, scope: Scope): View {
  const keys = [...scope.list(Keys).values()]
    .filter(({ data }) => data.command?.split(" ")[0] === `/${name}`)
    .map(({ data }) => ["Default key", `${data.keys?.join(", ")}: ${data.description}`]);
  const rows = [...aliases.map((alias) => ["Also", `/${alias}`]), ...keys, ["From", source]];
  return { type: "group", title: `/${name} ${args}`, children: [description, { type: "table", rows }] };
}
