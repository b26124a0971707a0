import { getNodeValue, parseTree, printParseErrorCode, visit, type Node, type ParseError } from "jsonc-parser";
import { UsageError } from "../errors.ts";
import { MAX_NESTING, requireShallow, TOO_DEEP } from "./limits.ts";
import { tryParseJson } from "./records.ts";
import { CODE_FENCE, ODD_SPACE, placeIn } from "./user-files.ts";

/**
 * Parses a hand-edited JSON file: comments, trailing commas and a byte order mark are fine.
 * A repeated key is an error, since one of its values would be lost.
 */
export function parseJsonc(source: string, file: string): unknown {
  const text = source.replace(/^\ufeff/, "");
  // Plain JSON is read many times faster by the engine. A repeated key shows as a colon that went missing.
  const plain = text.includes("\\u") ? undefined : tryParseJson(text);
  requireShallow(plain, file);
  if (plain !== undefined && JSON.stringify(plain).split(":").length === text.split(":").length) return plain;
  const malformed = (offset: number, problem: string): UsageError =>
    new UsageError(`${placeIn(file, text, offset)}: ${problem}.`, {
      code: "malformed_file",
      remedy: text.includes("\0") ? "Save the file as UTF-8." : "Correct the JSON there. The file was left as it is.",
    });
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > MAX_NESTING) throw malformed(offset, `this ${TOO_DEEP}`);
  };
  const leave = (): number => depth--;
  visit(text, { onArrayBegin: enter, onObjectBegin: enter, onArrayEnd: leave, onObjectEnd: leave });
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) throw malformed(error.offset, problemOf(error, text));
  if (!root) return undefined;
  const repeated = repeatedKey(root);
  if (repeated) throw malformed(repeated.offset, `the key "${repeated.value}" appears twice`);
  // The parser's objects have no prototype; their copies are ordinary ones.
  return structuredClone(getNodeValue(root));
}

function problemOf({ error, offset, length }: ParseError, text: string): string {
  const found = text.slice(offset, offset + length);
  if (found.startsWith("```")) return CODE_FENCE;
  if (/^['\u2018\u201c]/.test(found)) return 'JSON takes only straight double quotes, as in "name"';
  if (/^[\u00a0\u3000]/.test(found)) return ODD_SPACE;
  return printParseErrorCode(error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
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
