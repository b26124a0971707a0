import { Host, messageOf, Schemas, TenonError, UsageError, type Scope, type Validate } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isTooDeep, TOO_DEEP } from "tenon/plugin-api/kit/limits";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { readUserFile } from "tenon/plugin-api/kit/user-files";

const MAX_CORRECTIONS = 2;

export interface OutputSchema {
  /** Tells the model what is expected. */
  readonly instruction: string;
  readonly validate: Validate;
}

export async function loadOutputSchema(typed: string, scope: Scope): Promise<OutputSchema> {
  const file = resolveTyped(typed, scope.use(Host).cwd);
  try {
    const schema = parseJsonc(readUserFile(file, { mayBePipe: true }), file);
    if (!isRecord(schema)) throw new Error("it does not hold an object");
    return {
      instruction: `When the work is done, your final message must be only JSON that fits this schema:\n${JSON.stringify(schema)}`,
      validate: await scope.use(Schemas).validator(schema),
    };
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    throw new UsageError(`Cannot use ${file} as --output-schema: ${messageOf(cause)}`, {
      code: "bad_output_schema",
      remedy: "Name a file that holds a JSON Schema.",
      cause,
    });
  }
}

/** What lies between the first code fence and the last. */
const fencedIn = (text: string): string =>
  text.slice(text.indexOf("```") + 3, text.lastIndexOf("```")).replace(/^json/i, "");

/** Resolves to the answer as one line of JSON. `ask` sends a correction and resolves to the next answer. */
export async function conform(
  answer: string,
  { validate }: OutputSchema,
  ask: (correction: string) => Promise<string>,
): Promise<string> {
  for (let [text, corrections] = [answer, 0]; ; corrections++) {
    const json = tryParseJson(text) === undefined && text.includes("```") ? fencedIn(text) : text;
    const value = tryParseJson(json);
    const fault = value === undefined ? "is not JSON" : isTooDeep(value) && TOO_DEEP;
    const problems = fault ? `the answer ${fault}` : validate(value, "answer").join("; ");
    // The model's own text is kept, since parsing would round large numbers.
    if (!problems)
      return json
        .split("\n")
        .map((line) => line.trim())
        .join("");
    if (corrections === MAX_CORRECTIONS) {
      throw new TenonError(`The answer does not fit --output-schema: ${problems}.`, {
        code: "output_schema_mismatch",
        remedy: "Simplify the schema, or use a more capable model.",
      });
    }
    text = await ask(`That does not fit the schema: ${problems}. Reply with only the corrected JSON.`);
  }
}
