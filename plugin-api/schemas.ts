import { defineService } from "./tokens.ts";

export type JsonSchema = Readonly<Record<string, unknown>>;

/** Returns one sentence for each way in which `value` is wrong. `subject` names the value in them. */
export type Validate = (value: unknown, subject: string) => string[];

export interface Schemas {
  /** Rejects if the schema itself is wrong. Each schema is compiled once. */
  validator(schema: JsonSchema): Promise<Validate>;
}

export const Schemas = defineService<Schemas>("schemas");
