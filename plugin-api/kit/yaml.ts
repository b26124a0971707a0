import type { Document, Node } from "yaml";
import { messageOf } from "../errors.ts";
import { isTooDeep, MAX_NESTING, MAX_YAML_BYTES, requireSize, TOO_DEEP } from "./limits.ts";
import { CODE_FENCE, ODD_SPACE } from "./user-files.ts";

/** Each is looked for among all the nodes before it. */
const MAX_ALIASES = 1000;

/** Slips for which the parser's own message points somewhere else. */
const SLIPS = [
  [/^```/m, CODE_FENCE],
  [/^ *\t/m, "this line is indented with a tab. Use spaces"],
  [/[:-][\u00a0\u3000]|^ *[\u00a0\u3000]/m, ODD_SPACE],
] as const;

export interface Fault {
  readonly offset: number;
  readonly message: string;
}

export interface Yaml {
  readonly document: Document;
  /** Nothing if there are faults. */
  readonly value?: unknown;
  /** The likeliest cause comes first. */
  readonly faults: readonly Fault[];
}

/** Loading it would double a start, so it waits for the first YAML. */
const library = (): typeof import("yaml") =>
  process.getBuiltinModule("node:module").createRequire(import.meta.filename)("yaml");

/** In the `failsafe` schema every value is text. Throws only for a text that is too long. */
export function parseYaml(text: string, name: string, schema: "core" | "failsafe"): Yaml {
  requireSize(text.length, MAX_YAML_BYTES, name);
  const yaml = library();
  const deep = offsetOfTooDeep(text);
  if (deep !== undefined)
    return { document: new yaml.Document(), faults: [{ offset: deep, message: `this ${TOO_DEEP}` }] };
  // The library's own check compares each key with every other.
  const document = yaml.parseDocument(text, { schema, uniqueKeys: false, prettyErrors: false, logLevel: "error" });
  const faults = [
    ...document.errors.map(({ pos, message }) => ({ offset: pos[0], message })),
    ...faultsIn(document, schema),
  ];
  if (faults.length > 0) return { document, faults: [...slipsIn(text), ...faults] };
  try {
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES + 1 });
    if (isTooDeep(value)) throw new Error(`with its aliases expanded, it ${TOO_DEEP}`);
    return { document, value, faults };
  } catch (error) {
    const message = messageOf(error).replace(/^Excessive alias.*/, `its aliases make over ${MAX_ALIASES} copies`);
    return { document, faults: [{ offset: 0, message }] };
  }
}

const slipsIn = (text: string): Fault[] =>
  SLIPS.map(([pattern, message]) => ({ offset: text.search(pattern), message })).filter(({ offset }) => offset >= 0);

/** Asked first, since the steps after this one call themselves for each level. */
function offsetOfTooDeep(text: string): number | undefined {
  const { Lexer, Parser } = library();
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    // The document and a scalar are on the stack too.
    if (parser.stack.length > MAX_NESTING + 2) return parser.offset;
  }
  return undefined;
}

function faultsIn(document: Document, schema: string): Fault[] {
  const { isAlias, isMap, isScalar, visit } = library();
  const faults: Fault[] = [];
  const add = ({ range }: Node, message: string): void => void faults.push({ offset: range?.[0] ?? 0, message });
  let aliases = 0;
  visit(document, {
    Node(_, node) {
      // An unquoted `! grep x` would be read as a tag, and lose its negation.
      if (node.tag && (schema === "failsafe" || !node.tag.startsWith("tag:yaml.org")))
        add(node, "a value that starts with ! must be in quotes");
      if (isAlias(node) && ++aliases === MAX_ALIASES + 1) add(node, `there are over ${MAX_ALIASES} aliases`);
      const seen = new Set<string>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (!isScalar(key)) continue;
        if (seen.has(String(key.value))) add(key, `the key "${String(key.value)}" appears twice`);
        seen.add(String(key.value));
      }
    },
  });
  return faults;
}
