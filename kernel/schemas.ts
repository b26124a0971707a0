import type { ErrorObject, Options } from "ajv";
import type { JsonSchema, Schemas, Validate } from "tenon/plugin-api";

export interface CompiledSchema {
  (value: unknown): boolean;
  errors?: ErrorObject[] | null;
}

/** Validators made by the build, by the JSON of their schema. Any other schema loads the compiler. */
export type Precompiled = (json: string) => CompiledSchema | undefined;

export const AJV_OPTIONS: Options = {
  allErrors: true,
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  addUsedSchema: false,
  logger: false,
};

const MAX_PROBLEMS = 8;

export function createSchemas(precompiled: Precompiled): Schemas {
  const byText = new Map<string, CompiledSchema>();
  const bySchema = new WeakMap<JsonSchema, Validate>();
  return {
    async validator(schema) {
      const known = bySchema.get(schema);
      if (known) return known;
      const text = JSON.stringify(schema);
      const check = byText.get(text) ?? precompiled(text) ?? (await compile(schema, text));
      const validate: Validate = (value, subject) =>
        check(value)
          ? []
          : (check.errors ?? [])
              .filter(({ keyword }) => keyword !== "propertyNames")
              .slice(0, MAX_PROBLEMS)
              .map((error) => describe(error, subject));
      byText.set(text, check);
      bySchema.set(schema, validate);
      return validate;
    },
  };
}

async function compile(schema: JsonSchema, text: string): Promise<CompiledSchema> {
  // Draft 2020-12 changed what `items` means; the 2019 compiler reads the drafts before it.
  const Ajv = /2020-12\/schema|"prefixItems"/.test(text)
    ? (await import("ajv/dist/2020.js")).Ajv2020
    : (await import("ajv/dist/2019.js")).Ajv2019;
  return new Ajv(AJV_OPTIONS).compile(schema);
}

function describe({ instancePath, keyword, params, message, propertyName }: ErrorObject, subject: string): string {
  const place = subject + instancePath.replaceAll("/", ".");
  if (propertyName !== undefined) return `the key "${propertyName}" of ${place} ${message}`;
  if (keyword === "additionalProperties") return `${place} has an unknown key "${params["additionalProperty"]}"`;
  if (keyword === "enum") return `${place} must be one of ${JSON.stringify(params["allowedValues"])}`;
  return `${place} ${message}`;
}
