// Settings by their dotted paths.
import { Host, Settings, UsageError, type Scope, type SettingSchema, type SettingsFile } from "tenon/plugin-api";
import { isRecord, nestedAt } from "tenon/plugin-api/kit/records";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { leavesOf, settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { suggest } from "tenon/plugin-api/kit/suggest";

const SECRET_KEY = /(key|token|secret|password|authorization|cookie)$/i;

export function schemasOf(scope: Scope): Map<string, SettingSchema> {
  const leaves = leavesOf(scope.use(Settings).schemas()).map(([keys, schema]) => [keys.join("."), schema] as const);
  return new Map(leaves.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

/** A path may also name a group of settings, or a part of one whose keys are the user's own. */
export function schemaAt(path: string, scope: Scope): SettingSchema {
  const schemas = schemasOf(scope);
  const isRelated = ([known, { type }]: [string, SettingSchema]): boolean =>
    known.startsWith(`${path}.`) || (type === "object" && path.startsWith(`${known}.`));
  const inPreset = /^presets\.[^.]+\.(.+)/.exec(path)?.[1];
  const schema = inPreset ? schemaAt(inPreset, scope) : (schemas.get(path) ?? ([...schemas].some(isRelated) && {}));
  if (schema) return schema;
  const remedy = suggest(path, schemas.keys(), "`tenon config show --all` lists them.");
  throw new UsageError(`There is no setting "${path}".`, { code: "bad_setting", remedy });
}

export const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

function masked(value: unknown, key: string): unknown {
  if (typeof value === "string")
    return SECRET_KEY.test(key) && !/^[$!]/.test(value) ? "[secret]" : withoutSecrets(value);
  if (Array.isArray(value)) return value.map((item) => masked(item, key));
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([name, part]) => [name, masked(part, name)]))
    : value;
}

export const maskedValue = (path: string, scope: Scope): unknown =>
  redacted(scope, masked(settingAt(path, scope), path));

/** No value removes the setting. `note` says why the change will have no effect, if so. */
export async function saveSetting(
  path: string,
  value: unknown,
  target: SettingsFile,
  scope: Scope,
): Promise<{ file: string; note: string | undefined }> {
  const settings = scope.use(Settings);
  if (value !== undefined)
    await settings.check(nestedAt(path.replace(/^presets\.[^.]+\./, "").split("."), value), target);
  const file = await settings.save(target, path, () => value);
  if (target !== "user" && scope.use(Host).distrustsProject) return { file, note: "It applies after `tenon trust`." };
  const order = ["default", ...(["user", "project", "local"] as const).map((layer) => settings.fileOf(layer))];
  const source = settings.sourceOf(path);
  const isOverridden = !order.slice(0, order.indexOf(file) + 1).includes(source) && !schemasOf(scope).get(path)?.append;
  return { file, note: isOverridden ? `${source} sets it too, and comes later.` : undefined };
}
