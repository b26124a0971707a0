import { defineSetting, Host, Settings, type Scope, type SettingSchema } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { valueAt } from "tenon/plugin-api/kit/records";
import { parseTyped, settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { SlashCommand, SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { asText, maskedValue, savedText, saveSetting, schemaAt, schemasOf } from "./values.ts";

const shown = (path: string, scope: Scope): string => asText(maskedValue(path, scope)) || "unset";

function optionsOf(schema: SettingSchema | undefined): string[] {
  const listed = schema?.["enum"];
  return schema?.["type"] === "boolean" ? ["true", "false"] : Array.isArray(listed) ? listed.map(String) : [];
}

export const config: SlashCommand = {
  complete(args, scope) {
    const [schemas, [path = ""]] = [schemasOf(scope), args.split(" ")];
    const lines = args.includes(" ")
      ? optionsOf(schemas.get(path)).map((option) => `${path} ${option}`)
      : [...schemas.keys()];
    return lines.filter((line) => line.startsWith(args));
  },
  async run(args, context) {
    const { scope } = context;
    const schemas = schemasOf(scope);
    if (!args && !scope.has(Ui))
      return { view: { type: "table", rows: [...schemas.keys()].map((path) => [path, shown(path, scope)]) } };
    const [, typedPath, typedValue] = /^([^\s=]+)[\s=]*([^]*)$/.exec(args) ?? [];
    const path = typedPath ?? (await pickSetting(schemas, context));
    if (path === undefined) return undefined;
    const schema = schemaAt(path, scope);
    if (!typedValue && !scope.has(Ui)) return { view: shown(path, scope) };
    const text = typedValue || (await askValue(path, schema, context));
    return text === undefined ? undefined : save(path, text === "" ? undefined : parseTyped(text, schema), scope);
  },
};

async function pickSetting(
  schemas: Map<string, SettingSchema>,
  { scope, signal }: SlashContext,
): Promise<string | undefined> {
  const choices = [...schemas].map(([path, { description = "" }]) => ({
    value: path,
    label: `${path} = ${oneLine(shown(path, scope), 30)}`,
    detail: String(description),
  }));
  return (await scope.use(Ui).pick({ title: "Settings", choices, signal }))?.value;
}

async function askValue(
  path: string,
  schema: SettingSchema,
  { scope, signal }: SlashContext,
): Promise<string | undefined> {
  const [ui, current] = [scope.use(Ui), asText(settingAt(path, scope))];
  const choices = optionsOf(schema).map((value) => ({ value, label: value }));
  if (choices.length > 0) return (await ui.pick({ title: path, choices, current, signal }))?.value;
  // A list that adds up holds the project's entries too, which must not be copied into the user's file.
  const [name = "", ...keys] = path.split(".");
  const { home } = scope.use(Host);
  const own = scope
    .use(Settings)
    .layersOf(defineSetting(name))
    .find(({ base }) => base === home)?.value;
  const initial = schema.append ? JSON.stringify(valueAt(own, keys) ?? []) : current;
  return (await ui.input({ title: `${path} (empty for the default)`, initial, signal }))?.trim();
}

async function save(path: string, value: unknown, scope: Scope): Promise<SlashResult> {
  const saved = await saveSetting(path, value, "user", scope);
  const note = saved.note ?? (scope.has(Chat) ? "/reload applies it now." : undefined);
  return { view: savedText(path, value, { ...saved, note }) };
}
