import type { FromSchema, JSONSchema } from "json-schema-to-ts";
import { Schemas, type JsonSchema, type Scope } from "tenon/plugin-api";
import type { Usage } from "tenon/plugin-api/messages";

/** What the functions of one script share. */
export interface Script {
  readonly scope: Scope;
  /** Aborts when the script ends, however it ends. */
  readonly signal: AbortSignal;
  readonly callId: string;
  readonly showProgress: (line: string) => void;
  readonly addUsage: (usage: Usage) => void;
}

/** The functions that a script can call, by name. Their arguments are any JSON, with `null` for `undefined`. */
export type Methods = Readonly<Record<string, (...args: readonly unknown[]) => Promise<unknown>>>;

/** Throws what is wrong with an argument. */
export async function checked<const Schema extends JSONSchema & JsonSchema, Value = FromSchema<Schema>>(
  scope: Scope,
  schema: Schema,
  value: unknown,
  subject: string,
): Promise<NoInfer<Value>> {
  const problems = (await scope.use(Schemas).validator(schema))(value, subject);
  if (problems.length > 0) throw new Error(`${problems.join("; ")}.`);
  return value as Value;
}
