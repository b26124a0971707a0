import { messageOf, type Scope } from "tenon/plugin-api";
import type { PermissionRequest } from "tenon/plugin-api/permissions";
import { Tools } from "tenon/plugin-api/tools";
import type { View } from "tenon/plugin-api/views";

/** What the user is asked to approve: the command, the tool's own preview, or else the call's arguments. */
export async function previewOf({ name, input, effects }: PermissionRequest, scope: Scope): Promise<View | undefined> {
  const commands = effects.filter((effect) => effect.kind === "run");
  const text = commands.map(({ command }) => command).join("\n");
  if (commands[0]) return { type: "code", language: commands[0].shell, text };
  if (!input || effects.every(({ kind }) => kind === "read")) return undefined;
  const raw: View = { type: "code", language: "json", text: JSON.stringify(input, null, 2) };
  try {
    const tool = await scope.list(Tools).get(name)?.load();
    return (await tool?.preview?.(input as never, scope)) ?? raw;
  } catch (error) {
    return { type: "group", children: [{ type: "text", tone: "warning", text: messageOf(error) }, raw] };
  }
}
