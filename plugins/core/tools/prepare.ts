import { Schemas, type JsonSchema, type Scope } from "tenon/plugin-api";
import type { ToolCall } from "tenon/plugin-api/messages";
import { ToolInput, Tools, type Tool } from "tenon/plugin-api/tools";

type Arguments = ToolCall["arguments"];

export type Offered = readonly { readonly name: string }[];

export interface PreparedCall {
  readonly tool: Tool<Arguments>;
  readonly input: Arguments;
}

/** Finds a call's tool and makes its input final. Throws what the model should be told. */
export async function prepareCall(
  call: ToolCall,
  offered: Offered,
  scope: Scope,
  byUser?: boolean,
): Promise<PreparedCall> {
  const { id, name, malformed } = call;
  if (malformed) throw new Error(`Not run: ${malformed.problem}`);
  const entry = offered.some((tool) => tool.name === name) ? scope.list(Tools).get(name) : undefined;
  if (!entry)
    throw new Error(
      `There is no tool "${name}". The tools are: ${offered.map((tool) => tool.name).join(", ") || "none"}.`,
    );

  const tool = (await entry.load()) as Tool<Arguments>;
  const validate = await scope.use(Schemas).validator(tool.input);
  const check = (input: Arguments): Arguments => {
    const problems = validate(input, "arguments");
    if (problems.length > 0) throw new Error(`Not run: ${problems.join("; ")}.`);
    return input;
  };

  const reshaped = tool.prepare?.(call.arguments) ?? call.arguments;
  const input = validate(reshaped, "").length === 0 ? reshaped : check(withoutOptionalNulls(reshaped, tool.input));
  const transformed = await scope.transform(ToolInput, { id, name, input, byUser });
  return { tool, input: check(transformed.input) };
}

/** Models often send `null` for an argument that they mean to leave out. */
function withoutOptionalNulls(input: Arguments, schema: JsonSchema): Arguments {
  const required = (schema["required"] ?? []) as readonly string[];
  return Object.fromEntries(Object.entries(input).filter(([key, value]) => value !== null || required.includes(key)));
}
