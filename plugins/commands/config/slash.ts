import { defineSetting, Host, Plugins, Settings, UsageError, type Scope, type SettingSchema } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { nestedAt, valueAt } from "tenon/plugin-api/kit/records";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { leavesOf, parseTyped } from "tenon/plugin-api/kit/setting-schemas";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { SlashCommand, SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";

/** By dotted path. */
function schemasOf(scope: Scope): Map<string, SettingSchema> {
  const leaves = scope
    .use(Plugins)
    .all()
    .flatMap(({ manifest }) => leavesOf(manifest.settings ?? {}));
  return new Map(
    leaves.map(([keys, schema]) => [keys.join("."), schema] as const).toSorted(([a], [b]) => (a < b ? -1 : 1)),
  );
}

function valueOf(path: string, scope: Scope): string {
  const [name = "", ...keys] = path.split(".");
  const value = valueAt(scope.use(Settings).get(defineSetting(name)), keys);
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

const shown = (path: string, scope: Scope): string => redacted(scope, valueOf(path, scope)) || "unset";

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
    const schema = schemas.get(path);
    if (!schema)
      throw new UsageError(`There is no setting "${path}".`, {
        code: "bad_setting",
        remedy: suggest(path, schemas.keys(), "/config lists them."),
      });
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
  const [ui, current] = [scope.use(Ui), valueOf(path, scope)];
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
  const settings = scope.use(Settings);
  if (value !== undefined) await settings.with(nestedAt(path.split("."), value), "/config");
  const file = await settings.save("user", path, () => value);
  const source = settings.sourceOf(path);
  const when =
    source !== "default" && source !== file
      ? `${source} sets it too, and comes later.`
      : scope.has(Chat)
        ? "/reload applies it now."
        : "";
  return { view: `Saved ${path} in ${file}. ${when}` };
}
