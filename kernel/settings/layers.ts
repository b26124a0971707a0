import { UsageError, type Environment, type Origin, type SettingSchema, type SettingValues } from "tenon/plugin-api";
import { isRecord, nestedAt } from "tenon/plugin-api/kit/records";
import { keysOf, leavesOf, parseTyped } from "tenon/plugin-api/kit/setting-schemas";

export interface SettingsLayer {
  /** The file, variable or flag that the values came from. */
  readonly source: string;
  /** The directory of a file. */
  readonly directory?: string;
  readonly origin: Origin;
  readonly values: SettingValues;
}

export type SettingSchemas = Readonly<Record<string, SettingSchema>>;

export function defaultOf(schema: SettingSchema | undefined): unknown {
  if (!schema?.properties) return schema?.default;
  const entries = Object.entries(schema.properties).map(([key, property]) => [key, defaultOf(property)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Objects merge key by key. Lists replace each other, unless the schema says that they add up. */
export function merge(lower: unknown, upper: unknown, schema: SettingSchema | undefined): unknown {
  if (upper === undefined) return lower;
  if (schema?.append && Array.isArray(lower) && Array.isArray(upper)) return [...lower, ...upper];
  if (!isRecord(lower) || !isRecord(upper)) return upper;
  const merged = Object.entries(upper).map(([key, value]) => [
    key,
    merge(lower[key], value, schema?.properties?.[key]),
  ]);
  return { ...lower, ...Object.fromEntries(merged) };
}

/** `TENON_RETRY_MAX_RETRIES` sets `retry.maxRetries`. */
export function environmentLayers(env: Environment, schemas: SettingSchemas): SettingsLayer[] {
  const letters = (name: string): string => name.replaceAll("_", "").toUpperCase();
  const given = Object.keys(env).filter((name) => name.startsWith("TENON_") && name !== "TENON_HOME");
  if (given.length === 0) return [];
  // Only the settings that a variable could name are walked, since every start pays for it.
  const names = ` ${given.map(letters).join(" ")}`;
  const named = Object.entries(schemas).filter(([key]) => names.includes(` TENON${letters(key)}`));
  return leavesOf(Object.fromEntries(named)).flatMap(([keys, schema]) => {
    const source = `TENON_${keys
      .join("_")
      .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
      .toUpperCase()}`;
    const text = env[source];
    return text ? [{ source, origin: "user" as const, values: nestedAt(keys, parseTyped(text, schema)) }] : [];
  });
}

/** The layer for one `key=value`. */
export function assignmentLayer(assignment: string, schemas: SettingSchemas): SettingsLayer {
  const [, path, text] = /^([^=]+)=([^]*)$/.exec(assignment) ?? [];
  if (path === undefined || text === undefined) {
    throw new UsageError(`--set needs key=value, not "${assignment}".`, {
      code: "bad_setting",
      remedy: "For example: --set retry.maxRetries=5",
    });
  }
  const keys = keysOf(path, schemas);
  const root: SettingSchema = { properties: schemas };
  const schema = keys.reduce<SettingSchema | undefined>((at, key) => at?.properties?.[key], root);
  return { source: `--set ${path}`, origin: "flag", values: nestedAt(keys, parseTyped(text, schema)) };
}
