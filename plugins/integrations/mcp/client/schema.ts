// One schema that a provider rejects fails the whole request. What is loosened here, the server still checks.
import { isRecord } from "tenon/plugin-api/kit/records";
import type { ListedTool } from "../listing.ts";
import type { Params } from "./contract.ts";

const MAX_DEPTH = 40;
const MAX_CHARACTERS = 100_000;
const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const CHOICES = ["anyOf", "oneOf", "allOf"];
const MAPS = ["properties", "$defs", "definitions"];
const SETS = ["required", "type", "enum"];
const LEGAL_KEY = /^[\w.-]{1,64}$/;

const isText = (value: unknown): boolean => typeof value === "string";
const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= 0;

function isPattern(value: unknown): boolean {
  try {
    return typeof value === "string" && new RegExp(value, "u").unicode;
  } catch {
    return false;
  }
}

/** The keywords that hold no schema, and are kept if their value is of the right kind. */
const PLAIN = new Map<string, (value: unknown) => boolean>([
  ...["title", "description", "format", "x-mcp-header"].map((key) => [key, isText] as const),
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].map((key) => [key, Number.isFinite] as const),
  ...["minLength", "maxLength", "minItems", "maxItems"].map((key) => [key, isCount] as const),
  ["pattern", isPattern],
  ["const", () => true],
  ["default", () => true],
  ["examples", Array.isArray],
  ["enum", (value) => Array.isArray(value) && value.length > 0],
  ["required", (value) => Array.isArray(value) && value.every(isText)],
  [
    "type",
    (value) => TYPES.has(value) || (Array.isArray(value) && value.length > 0 && value.every((type) => TYPES.has(type))),
  ],
]);

function follow(reference: unknown, root: unknown): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce(
    (at, key) => (typeof at === "object" && at && Object.hasOwn(at, key) ? (at as Params)[key] : undefined),
    root,
  );
}

function cleaned(schema: unknown, root: Params, depth: number): Params {
  if (!isRecord(schema) || depth > MAX_DEPTH) return {};
  const inner = (value: unknown): Params => cleaned(value, root, depth + 1);
  const result: Params = {};
  for (const [key, value] of Object.entries(schema)) {
    if (PLAIN.get(key)?.(value)) result[key] = SETS.includes(key) && Array.isArray(value) ? [...new Set(value)] : value;
    else if (MAPS.includes(key) && isRecord(value))
      result[key] = Object.fromEntries(Object.entries(value).map(([name, one]) => [name, inner(one)]));
    // Loosened alternatives may overlap, which `oneOf` would not allow.
    else if (CHOICES.includes(key) && Array.isArray(value) && value.length > 0)
      result[key === "oneOf" ? "anyOf" : key] = value.map(inner);
    else if (key === "items") result[key] = Array.isArray(value) || "prefixItems" in schema ? {} : inner(value);
    else if (key === "additionalProperties" && !("patternProperties" in schema))
      result[key] = typeof value === "boolean" ? value : inner(value);
    else if (key === "$ref" && /^#\/(\$defs|definitions)\/[^/%]+$/.test(String(value)) && isRecord(follow(value, root)))
      result[key] = value;
  }
  if ([result["type"]].flat().includes("array")) result["items"] ??= {};
  if (schema["nullable"] === true && isText(result["type"])) result["type"] = [...new Set([result["type"], "null"])];
  // Generators point a repeated type at its first use. Only leaves are copied, so nothing can grow or loop.
  const copied = "$ref" in result ? undefined : follow(schema["$ref"], root);
  return isRecord(copied) && !JSON.stringify(copied).includes('"$ref"') ? { ...inner(copied), ...result } : result;
}

/** Providers want a plain object at the root, so its alternatives become optional properties. */
function flattened(schema: Params): { properties: Params; required: string[] } {
  const resolved = (part: unknown): Params[] => [part, follow(isRecord(part) && part["$ref"], schema)].filter(isRecord);
  const parts = (key: string): Params[] => ((schema[key] ?? []) as unknown[]).flatMap(resolved);
  const always = [...resolved(schema), ...parts("allOf")];
  const options = new Map<string, Map<string, unknown>>();
  for (const [name, one] of parts("anyOf").flatMap((part) => Object.entries(part["properties"] ?? {})))
    options.set(name, (options.get(name) ?? new Map<string, unknown>()).set(JSON.stringify(one), one));
  const optional = [...options].map(([name, all]) => [
    name,
    all.size === 1 ? [...all.values()][0] : { anyOf: [...all.values()] },
  ]);
  return {
    properties: Object.fromEntries([
      ...optional,
      ...always.flatMap((part) => Object.entries(part["properties"] ?? {})),
    ]),
    required: [...new Set(always.flatMap((part) => (part["required"] ?? []) as string[]))],
  };
}

/** Throws, with the reason, if the schema cannot be adapted. */
export function portableInput(given: unknown): Pick<ListedTool, "input" | "renamed"> {
  if (!isRecord(given) || ![given["type"] ?? "object"].flat().includes("object"))
    throw new Error("its input schema does not describe an object");
  if (JSON.stringify(given).length > MAX_CHARACTERS)
    throw new Error("its input schema is over 100,000 characters long");
  const schema = cleaned(given, given, 0);
  const { properties, required } = flattened(schema);
  const aliases = new Map<string, string>();
  for (const name of Object.keys(properties).filter((key) => !LEGAL_KEY.test(key))) {
    let alias = name.replace(/[^\w.-]/g, "_").slice(0, 56) || "_";
    if (Object.hasOwn(properties, alias) || [...aliases.values()].includes(alias)) alias += `_${aliases.size + 1}`;
    aliases.set(name, alias);
  }
  const aliasOf = (name: string): string => aliases.get(name) ?? name;
  const { $defs, definitions, additionalProperties } = schema;
  const input = {
    type: "object",
    properties: Object.fromEntries(Object.entries(properties).map(([name, one]) => [aliasOf(name), one])),
    ...(required.length > 0 && { required: required.map(aliasOf) }),
    ...Object.fromEntries(
      Object.entries({ additionalProperties, $defs, definitions }).filter(([, one]) => one !== undefined),
    ),
  };
  return {
    input,
    renamed: aliases.size > 0 ? Object.fromEntries([...aliases].map(([name, alias]) => [alias, name])) : undefined,
  };
}
