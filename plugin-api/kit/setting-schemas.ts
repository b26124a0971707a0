import type { SettingSchema } from "../manifest.ts";
import { tryParseJson } from "./records.ts";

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
