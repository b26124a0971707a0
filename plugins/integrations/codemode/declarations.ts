// Tools as a script sees them.
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import type { ToolInfo } from "tenon/plugin-api/tools";

const MAX_DEPTH = 6;
const PRIMITIVES = new Set<unknown>(["string", "number", "boolean", "null"]);

export const identifier = (name: string): string => name.replace(/[^\w$]/g, "_");

export const isCallable = ({ exposure }: ToolInfo): boolean => exposure !== "model-only";

const listOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

const comment = (text: unknown): string =>
  typeof text === "string" && text ? `/** ${text.replaceAll("*/", "* /")} */ ` : "";

/** A JSON Schema as a TypeScript type. What it cannot say is `unknown`. */
function typeOf(schema: unknown, root: unknown = schema, depth = 0): string {
  if (!isRecord(schema) || depth > MAX_DEPTH) return "unknown";
  const inner = (part: unknown): string => typeOf(part, root, depth + 1);
  const { type, properties, $ref: reference } = schema;
  const [choices, variants] = [
    "const" in schema ? [schema["const"]] : listOf(schema["enum"]),
    listOf(schema["anyOf"] ?? schema["oneOf"]),
  ];
  if (typeof reference === "string") return inner(valueAt(root, reference.split("/").slice(1)));
  if (choices.length > 0) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  if (isRecord(properties)) {
    const fields = Object.entries(properties).map(([name, field]) => {
      const key = /^[a-z_$][\w$]*$/i.test(name) ? name : JSON.stringify(name);
      return `${comment(valueAt(field, ["description"]))}${key}${listOf(schema["required"]).includes(name) ? "" : "?"}: ${inner(field)}`;
    });
    return fields.length > 0 ? `{ ${fields.join("; ")} }` : "{}";
  }
  if (variants.length > 0) return variants.map(inner).join(" | ");
  if (Array.isArray(type)) return type.map((one: unknown) => inner({ ...schema, type: one })).join(" | ");
  if (type === "array") return `Array<${inner(schema["items"])}>`;
  if (type === "object") return `Record<string, ${inner(schema["additionalProperties"])}>`;
  return type === "integer" ? "number" : PRIMITIVES.has(type) ? String(type) : "unknown";
}

/** For a tool that the model has been told of already, `brief` gives only what is new to it. */
export function declarationOf({ name, description, input, output }: ToolInfo, brief = false): string {
  const signature = `tools.${identifier(name)}(args${brief ? "" : `: ${typeOf(input)}`}): Promise<${output ? typeOf(output) : "string"}>`;
  return brief ? signature : comment(description) + signature;
}
