import type { SettingSchema } from "../manifest.ts";
import type { Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { isRecord, tryParseJson, valueAt } from "./records.ts";

/** Each setting that is not an object of further settings, with its path. */
export function leavesOf(
  schemas: Readonly<Record<string, SettingSchema>>,
  above: readonly string[] = [],
): [string[], SettingSchema][] {
  return Object.entries(schemas).flatMap(([key, schema]) =>
    schema.properties ? leavesOf(schema.properties, [...above, key]) : [[[...above, key], schema]],
  );
}

/** The keys of a dotted path. One that the user chooses may hold dots itself, as `openai/gpt-4.1` does. */
export function keysOf(path: string, schemas: Readonly<Record<string, SettingSchema>>): string[] {
  const [key = "", ...rest] = path.split(".");
  const schema = schemas[key];
  if (rest.length === 0) return [key];
  if (key === "presets" && rest.length > 1) return [key, rest[0] ?? "", ...keysOf(rest.slice(1).join("."), schemas)];
  if (schema?.properties) return [key, ...keysOf(rest.join("."), schema.properties)];
  const entry = schema?.["additionalProperties"] as SettingSchema | undefined;
  if (!isRecord(entry) || (entry["type"] === "object" && !entry.properties)) return [key, ...rest];
  const end = rest.findIndex((part, index) => index > 0 && entry.properties?.[part]);
  return end < 0 ? [key, rest.join(".")] : [key, rest.slice(0, end).join("."), ...rest.slice(end)];
}

/** A comma in brackets, as in `read(./{a,b})`, is part of its item. */
const LIST_ITEM = /(?:\([^)]*\)?|\{[^}]*\}?|[^,])+/g;

/** Reads a value typed in a flag or variable: as it is for a string setting, otherwise as JSON. */
export function parseTyped(text: string, schema: SettingSchema | undefined): unknown {
  if (schema?.["type"] === "string") return text;
  if (schema?.["type"] === "boolean" && /^[01]$/.test(text)) return text === "1";
  const value = tryParseJson(text) ?? text;
  return schema?.["type"] === "array" && !Array.isArray(value) ? [...(text.match(LIST_ITEM) ?? [])] : value;
}

/** The value at a dotted path. */
export function settingAt(path: string, scope: Scope): unknown {
  const [name = "", ...keys] = keysOf(path, scope.use(Settings).schemas());
  return valueAt(scope.use(Settings).get(defineSetting(name)), keys);
}
