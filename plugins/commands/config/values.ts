// Settings by their dotted paths.
import { existsSync } from "node:fs";
import { Host, Settings, UsageError, type Scope, type SettingSchema, type SettingsFile } from "tenon/plugin-api";
import { isRecord, nestedAt, valueAt } from "tenon/plugin-api/kit/records";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { keysOf, leavesOf, settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { Permissions } from "tenon/plugin-api/permissions";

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

/** No schema catches a malformed permission rule, and it would stop every run. */
export async function checkRules(values: unknown, scope: Scope): Promise<void> {
  const blocks = [values, ...Object.values(valueAt(values, ["presets"]) ?? {})];
  const rules = blocks.flatMap((block) =>
    ["allow", "ask", "deny"].flatMap((list) => valueAt(block, ["permissions", list]) ?? []),
  );
  if (rules.length === 0 || !scope.has(Permissions)) return;
  const permissions = await scope.load(Permissions);
  for (const rule of rules) if (typeof rule === "string") permissions.checkRule?.(rule, scope);
}

export interface Saved {
  readonly file: string;
  /** What the file held for the setting, masked. */
  readonly previous: unknown;
  /** Why the change will have no effect, if so. */
  readonly note: string | undefined;
}

/** No value removes the setting. */
export async function saveSetting(path: string, value: unknown, target: SettingsFile, scope: Scope): Promise<Saved> {
  const settings = scope.use(Settings);
  const file = settings.fileOf(target);
  if (value !== undefined) {
    const values = nestedAt(keysOf(path, settings.schemas()), value);
    await settings.check(values, target);
    await checkRules(values, scope);
  }
  let previous: unknown;
  if (value !== undefined || existsSync(file))
    await settings.save(target, path, (current) => {
      previous = redacted(scope, masked(current, path));
      return value;
    });
  return { file, previous, note: whyNoEffect(path, value, target, scope) };
}

function whyNoEffect(path: string, value: unknown, target: SettingsFile, scope: Scope): string | undefined {
  if (target !== "user" && scope.use(Host).distrustsProject) return "It applies after `tenon trust`.";
  const settings = scope.use(Settings);
  const [source, file] = [settings.sourceOf(path), settings.fileOf(target)];
  if (source === "default" || source === file) return undefined;
  if (value === undefined) return `${source} still sets it.`;
  const files = (["user", "project", "local"] as const).map((layer) => settings.fileOf(layer));
  const isBelow = files.slice(0, files.indexOf(file)).includes(source);
  return isBelow || schemasOf(scope).get(path)?.append ? undefined : `${source} sets it too, and comes later.`;
}

/** It names what was replaced, since that may have been a list of deny rules. */
export function savedText(path: string, value: unknown, { file, previous, note }: Saved): string {
  const removal = previous === undefined ? `There is no ${path} in` : `Removed ${path} from`;
  const was = previous === undefined ? undefined : `It was ${asText(previous)}.`;
  return [`${value === undefined ? removal : `Saved ${path} in`} ${file}.`, was, note].filter(Boolean).join(" ");
}
