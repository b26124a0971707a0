import { UsageError } from "tenon/plugin-api";
import { usualSpelling } from "tenon/plugin-api/kit/name-patterns";
import { REGISTRIES, VERIFY } from "./presets.ts";

export interface Rule {
  /** As the user wrote it. */
  readonly text: string;
  /** A tool or a class, in lower case. */
  readonly name: string;
  readonly nameMatcher: RegExp;
  /** With presets expanded. Without any, the rule covers all that its name does. */
  readonly patterns: readonly Pattern[];
}

export interface Pattern {
  readonly text: string;
  /** For commands and hosts. Paths are matched as globs. */
  readonly matcher: RegExp;
  /** What comes before the first wildcard. */
  readonly start: string;
}

export const LISTS = ["deny", "ask", "allow"] as const;
export type Rules = Readonly<Record<(typeof LISTS)[number], readonly Rule[]>>;

export const CLASSES = ["read", "write", "net", "merge"];

/** After a tool's name, it limits a rule to the calls whose effects are unknown. */
export const UNSTATED = ":unstated";

const HOST = /^([a-z\d_*.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*|localhost:(\d+|\*))$/;

/** `*` is any text and `\*` a star. A closing ` *` also matches no arguments at all. */
function compile(text: string): Pattern {
  const pieces = text.split(/(?<!\\)\*+/).map((piece) => piece.replaceAll("\\*", "*"));
  const escaped = pieces.map((piece) => piece.replace(/[^\w ]/g, "\\$&"));
  const last = escaped.length > 1 ? escaped.pop() : undefined;
  const [first = "", ...middle] = escaped;
  // Taking each middle piece where it first occurs, for good, keeps matching linear.
  const body = first + middle.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join("");
  const source = last === undefined ? `${body} ` : last === "" ? `${body}.*` : `${body}.*${last} `;
  return { text, matcher: new RegExp(`^${source}$`, "s"), start: pieces[0] ?? "" };
}

export const matches = ({ matcher }: Pattern, subject: string): boolean => matcher.test(`${subject} `);

export function parseRule(text: string): Rule {
  const fail = (problem: string): UsageError =>
    new UsageError(`The permission rule ${JSON.stringify(text)} ${problem}.`, {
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
  if (/^[^(]*\)\s*,?\s*[\w-]+\(/.test(pattern)) throw fail("holds several rules; give each on its own");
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
    nameMatcher: new RegExp(`^(${name}|${usualSpelling(name)})$`.replace(/\*+/g, ".*"), "i"),
    patterns: patterns.map(compile),
  };
}

/** The rules that speak of any of these tools or classes. */
export const rulesFor = (rules: readonly Rule[], ...names: string[]): Rule[] =>
  rules.filter(({ nameMatcher }) => names.some((name) => nameMatcher.test(name)));

export const isBare = ({ patterns }: Rule): boolean => patterns.length === 0;

export const covers = (rule: Rule, subject: string): boolean =>
  isBare(rule) || rule.patterns.some((pattern) => matches(pattern, subject));
