import { UsageError } from "tenon/plugin-api";
import { fitsPieces, usualSpelling } from "tenon/plugin-api/kit/name-patterns";
import { shortened } from "tenon/plugin-api/kit/text";
import { REGISTRIES, VERIFY } from "./presets.ts";

export interface Rule {
  /** As the user wrote it. */
  readonly text: string;
  /** A tool or a class, in lower case. */
  readonly name: string;
  /** Its spellings, each cut at the wildcards. */
  readonly spellings: readonly (readonly string[])[];
  /** With presets expanded. Without any, the rule covers all that its name does. */
  readonly patterns: readonly Pattern[];
}

export interface Pattern {
  readonly text: string;
  /** What lies between the wildcards, for commands and hosts. Paths are matched as globs. */
  readonly pieces: readonly string[];
  /** What comes before the first wildcard. */
  readonly start: string;
}

export const LISTS = ["deny", "ask", "allow"] as const;
export type Rules = Readonly<Record<(typeof LISTS)[number], readonly Rule[]>>;

export const CLASSES = ["read", "write", "net", "merge"];

/** After a tool's name, it limits a rule to the calls whose effects are unknown. */
export const UNSTATED = ":unstated";

const MAX_GLOB = 10_000;
const HOST = /^([a-z\d_*.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*|localhost:(\d+|\*))$/;

/** `*` is any text and `\*` a star. A closing ` *` also matches no arguments at all. */
function compile(text: string): Pattern {
  const pieces = text.split(/(?<!\\)\*+/).map((piece) => piece.replaceAll("\\*", "*"));
  const isOpen = pieces.length > 1 && pieces.at(-1) === "";
  return { text, pieces: isOpen ? pieces : pieces.with(-1, `${pieces.at(-1)} `), start: pieces[0] ?? "" };
}

export const matches = ({ pieces }: Pattern, subject: string): boolean => fitsPieces(pieces, `${subject} `);

export function parseRule(text: string): Rule {
  const fail = (problem: string): UsageError =>
    new UsageError(`The permission rule ${JSON.stringify(shortened(text, 500))} ${problem}.`, {
      code: "bad_rule",
      remedy: "Write a tool or a class, with or without a pattern: edit, bash(git *), read(./src/**), net(npm).",
    });
  if (text.trim().toLowerCase() === "bash:verify") return ruleOf(text, "bash", VERIFY);
  if (/^[\w*-]+:unstated$/i.test(text.trim())) return ruleOf(text, text.trim().toLowerCase(), []);
  const [, typedName, typedPattern] = /^([\w*-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (typedName === undefined) throw fail("is not of the form tool or tool(pattern)");
  const [name, pattern] = [typedName.toLowerCase(), typedPattern?.trim()];
  if (pattern === undefined) return ruleOf(text, name, []);
  if (pattern === "") throw fail("has an empty pattern");
  if (/^[^(]*\)[\s,]*[\w-]+\(/.test(pattern)) throw fail("holds several rules; give each on its own");
  if (name !== "bash" && pattern.length > MAX_GLOB) throw fail(`has a pattern of over ${MAX_GLOB} characters`);
  if (name === "merge") throw fail("takes no pattern");
  if (name === "bash" && /^[\w./ -]+:\*$/.test(pattern))
    throw fail("needs a space in place of the colon, or no colon before the *");
  if (name !== "net") return ruleOf(text, name, [pattern]);
  const host = pattern.toLowerCase().replace(/\.$/, "");
  if (!HOST.test(host)) throw fail("must name a host, without a scheme, port or path");
  return ruleOf(text, name, REGISTRIES.get(host) ?? [host]);
}

function ruleOf(text: string, name: string, patterns: readonly string[]): Rule {
  return {
    text,
    name,
    spellings: [name, usualSpelling(name)].map((spelling) => spelling.split("*")),
    patterns: patterns.map(compile),
  };
}

export const speaksOf = ({ spellings }: Rule, name: string): boolean =>
  spellings.some((pieces) => fitsPieces(pieces, name.toLowerCase()));

/** The rules that speak of any of these tools or classes. */
export const rulesFor = (rules: readonly Rule[], ...names: string[]): Rule[] =>
  rules.filter((rule) => names.some((name) => speaksOf(rule, name)));

export const isBare = ({ patterns }: Rule): boolean => patterns.length === 0;

export const covers = (rule: Rule, subject: string): boolean =>
  isBare(rule) || rule.patterns.some((pattern) => matches(pattern, subject));
