import type { Word as Syntax, WordPart } from "unbash";

export interface Word {
  /** Without quotes and escapes. Expansions stay as they were typed. */
  readonly value: string;
  readonly source: string;
  /** `computed` is one word that is known only when it runs; `split` may become any number of them. */
  readonly kind: "literal" | "glob" | "computed" | "split";
}

export const literal = (value: string): Word => ({ value, source: value, kind: "literal" });

/** Stands for the arguments that a program such as xargs supplies. */
export const SUPPLIED: Word = { value: "...", source: "...", kind: "split" };

export const isKnown = ({ kind }: Word): boolean => kind === "literal" || kind === "glob";

export const isOption = ({ value }: Word): boolean => /^-./.test(value);

function kindOf(part: WordPart): Word["kind"] {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return "literal";
    case "AnsiCQuoted":
      return part.value.includes("\0") ? "computed" : "literal";
    case "DoubleQuoted":
      if (part.parts.every(({ type }) => type === "Literal")) return "literal";
      return part.text.includes("@") ? "split" : "computed";
    case "Glob":
      return part.kind === "bracket" && /[$`'"\\:]/.test(part.text) ? "split" : "glob";
    case "ProcessSubstitution":
      return "computed";
    default:
      return "split";
  }
}

export function wordOf({ value, text, parts = [] }: Syntax): Word {
  // Setting HOME is a part of its own, so a path that starts with it is as good as one with `~`.
  const inHome = /^"?\$(?:HOME|\{HOME\})"?(\/[\w./-]*)"?$/.exec(text)?.[1];
  if (inHome) return literal(`~${inHome}`);
  const kinds = parts.map(kindOf);
  const kind = (["split", "computed", "glob"] as const).find((worst) => kinds.includes(worst)) ?? "literal";
  // `~user` and `~-` are directories that only the shell knows.
  if (/^~[^/]/.test(text) && kind !== "split") return { value, source: text, kind: "computed" };
  const hasQuotedMagic = kind === "glob" && parts.some((part) => part.type !== "Glob" && /[*?[\\]/.test(part.text));
  return { value, source: text, kind: hasQuotedMagic ? "split" : kind };
}

/** Whether any word is one of these options. Short ones may be bundled, and long ones cut short. */
export function hasOption(args: readonly Word[], short: string, ...long: string[]): boolean {
  return args.some(({ value }) => {
    if (/^-[^-]/.test(value)) return short.split("").some((letter) => value.includes(letter));
    const name = /^--([^=]+)/.exec(value)?.[1];
    return name !== undefined && long.some((option) => option.startsWith(name));
  });
}

/** The words that are not options. The values of options are among them. */
export function operandsOf(args: readonly Word[]): Word[] {
  const end = args.findIndex(({ value }) => value === "--");
  return args.filter((word, index) => (end >= 0 && index > end) || !isOption(word));
}
