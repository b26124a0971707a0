import type { SettingSchema } from "../manifest.ts";
import type { Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { tryParseJson, valueAt } from "./records.ts";

/** Each setting that is not an object of further settings, with its path. */
export function leavesOf(
  schemas: Readonly<Record<string, SettingSchema>>,
  above: readonly string[] = [],
): [string[], SettingSchema][] {
  return Object.entries(schemas).flatMap(([key, schema]) =>
    schema.properties ? leavesOf(schema.properties, [...above, key]) : [[[...above, key], schema]],
  );
}

/** Reads a value typed in a flag or variable: as it is for a string setting, otherwise as JSON. */
export function parseTyped(text: string, schema: SettingSchema | undefined): unknown {
  if (schema?.["type"] === "string") return text;
  if (schema?.["type"] === "boolean" && /^[01]$/.test(text)) return text === "1";
  const value = tryParseJson(text) ?? text;
  return schema?.["type"] === "array" && !Array.isArray(value) ? text.split(",") : value;
}

/** The value at a dotted path. */
export function settingAt(path: string, scope: Scope): unknown {
  const [name = "", ...keys] = path.split(".");
  return valueAt(scope.use(Settings).get(defineSetting(name)), keys);
}
