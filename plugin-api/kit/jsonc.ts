import { getNodeValue, parseTree, printParseErrorCode, type Node, type ParseError } from "jsonc-parser";
import { UsageError } from "../errors.ts";
import { tryParseJson } from "./records.ts";

/**
 * Parses a hand-edited JSON file: comments, trailing commas and a byte order mark are fine.
 * A repeated key is an error, since one of its values would be lost.
 */
export function parseJsonc(source: string, file: string): unknown {
  const text = source.replace(/^\ufeff/, "");
  // Plain JSON is read many times faster by the engine. A repeated key shows as a colon that went missing.
  const plain = text.includes("\\u") ? undefined : tryParseJson(text);
  if (plain !== undefined && JSON.stringify(plain).split(":").length === text.split(":").length) return plain;
  const malformed = (offset: number, problem: string): UsageError => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return new UsageError(`${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}.`, {
      code: "malformed_file",
      remedy: text.includes("\0") ? "Save the file as UTF-8." : "Correct the JSON there. The file was left as it is.",
    });
  };
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw malformed(
      error.offset,
      printParseErrorCode(error.error)
        .replace(/\B[A-Z]/g, " $&")
        .toLowerCase(),
    );
  if (!root) return undefined;
  const repeated = repeatedKey(root);
  if (repeated) throw malformed(repeated.offset, `the key "${repeated.value}" appears twice`);
  // The parser's objects have no prototype; their copies are ordinary ones.
  return structuredClone(getNodeValue(root));
}

function repeatedKey({ children = [] }: Node): Node | undefined {
  const seen = new Set<unknown>();
  for (const child of children) {
    const key = child.type === "property" ? child.children?.[0] : undefined;
    const repeated = key && seen.has(key.value) ? key : repeatedKey(child);
    if (repeated) return repeated;
    seen.add(key?.value);
  }
  return undefined;
}
