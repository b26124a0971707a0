import { parse, printParseErrorCode, type ParseError } from "jsonc-parser";
import { UsageError } from "../errors.ts";

/** Parses a hand-edited JSON file: comments, trailing commas and a byte order mark are fine. */
export function parseJsonc(source: string, file: string): unknown {
  const text = source.replace(/^\ufeff/, "");
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return value;
  const lines = text.slice(0, error.offset).split("\n");
  const column = (lines.at(-1)?.length ?? 0) + 1;
  const problem = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new UsageError(`${file}:${lines.length}:${column}: ${problem}.`, {
    code: "malformed_file",
    remedy: text.includes("\0") ? "Save the file as UTF-8." : "Correct the JSON there. The file was left as it is.",
  });
}
