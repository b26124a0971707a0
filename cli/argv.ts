import { cac } from "cac";
import { UsageError } from "tenon/plugin-api";
import type { Args, Flag } from "tenon/plugin-api/cli";
import { suggest } from "tenon/plugin-api/kit/suggest";

export type FlagTable = ReadonlyMap<string, Flag>;

export interface ParsedArgs extends Args {
  /** Flags that the table lacks, as typed. */
  readonly unknown: readonly string[];
  /** Flags with a value too few or too many. A command may yet give them another meaning. */
  readonly misused: readonly UsageError[];
}

// cac splits `-nt` into letters, reads `--no-x` as a negation and turns `007` into a number. So each
// flag reaches it in long form and every name and value behind a mark that argv cannot contain.
const MARK = "\0";
const FLAG_SHAPE = /^(--?[A-Za-z][\w-]*)(?:=([^]*))?$/;

const unmark = (value: unknown): string => String(value).slice(MARK.length);
const keyOf = (name: string): string => MARK + name.replaceAll("-", "_");

function spellingsOf(table: FlagTable): Map<string, [string, Flag]> {
  const spellings = new Map<string, [string, Flag]>();
  for (const entry of table) {
    const [name, { short }] = entry;
    spellings.set(`--${name}`, entry);
    if (short && !spellings.has(`-${short}`)) spellings.set(`-${short}`, entry);
  }
  return spellings;
}

function rewriteForCac(
  argv: readonly string[],
  table: FlagTable,
): { words: string[] } & Pick<ParsedArgs, "unknown" | "misused"> {
  const spellings = spellingsOf(table);
  const rest = [...argv];
  const words: string[] = [];
  const unknown: string[] = [];
  const misused: UsageError[] = [];

  /** A value may start with a dash, as in `-e -builtin:bash`, unless it is itself a flag. */
  function takeValue(flag: Flag): string | undefined {
    const next = rest[0];
    const spelling = next && FLAG_SHAPE.exec(next)?.[1];
    const isFlag = next === "--" || (spelling && (flag.optionalValue || spellings.has(spelling)));
    if (next !== undefined && !isFlag) return rest.shift() ?? "";
    return flag.optionalValue ? "" : undefined;
  }

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === "--") return { words: [...words, word, ...rest], unknown, misused };
    const [, typed, inline] = FLAG_SHAPE.exec(word) ?? [];
    const [name, flag] = spellings.get(typed ?? "") ?? [];
    if (typed === undefined) words.push(MARK + word);
    else if (name === undefined || flag === undefined) unknown.push(typed);
    else if (flag.type === "boolean" && inline !== undefined) {
      misused.push(badFlag(`${typed} takes no value.`, `Write ${typed} alone, or leave it out.`));
    } else {
      const value = flag.type === "boolean" ? "" : (inline ?? takeValue(flag));
      if (value !== undefined) words.push(`--${keyOf(name)}=${MARK}${value}`);
      else misused.push(badFlag(`${typed} needs a value.`, `Write ${typed} <${flag.value ?? "value"}>.`));
    }
  }
  return { words, unknown, misused };
}

/** Unknown flags are only collected, since a plugin that has not run yet may add them. */
export function parseArgs(argv: readonly string[], table: FlagTable): ParsedArgs {
  const { words, ...problems } = rewriteForCac(argv, table);
  const { args, options } = cac().parse(["", "", ...words], { run: false });
  const strings = (name: string): string[] => {
    const values = [options[keyOf(name)] ?? []].flat().map(unmark);
    if (table.get(name)?.type !== "list") return values;
    return values.flatMap((value) => value.split(",").map((item) => item.trim())).filter(Boolean);
  };
  const has = (name: string): boolean => keyOf(name) in options;
  return {
    positionals: args.map(unmark),
    literals: options["--"],
    ...problems,
    has,
    strings,
    string: (name) => strings(name).at(-1),
  };
}

/** The value that a flag gives to its setting. */
export function valueOf(name: string, flag: Flag, args: Args): unknown {
  if (flag.type === "boolean") return flag.sets ?? true;
  const { choices, optionalValue } = flag;
  const wrong = choices && args.strings(name).find((text) => !choices.includes(text) && (text || !optionalValue));
  if (wrong !== undefined) throw badFlag(`--${name} cannot be "${wrong}".`, `Choose from: ${choices?.join(", ")}.`);
  if (flag.type === "list" || flag.repeat) return args.strings(name);
  const text = args.string(name) ?? "";
  if (flag.type === "string") return text;
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw badFlag(`--${name} needs a number, not "${text}".`, "Write it in digits.");
}

/** Throws for the first flag that is unknown, has a wrong value or conflicts with another. */
export function checkFlags(args: ParsedArgs, table: FlagTable): void {
  if (args.misused[0]) throw args.misused[0];
  const [unknown] = args.unknown;
  if (unknown !== undefined) {
    const longNames = [...table.keys()].map((name) => `--${name}`);
    const remedy = suggest(unknown, longNames, "See `tenon --help`. Put -- before a prompt that starts with a dash.");
    throw badFlag(`Unknown flag ${unknown}.`, remedy);
  }
  for (const [name, flag] of table) {
    if (!args.has(name)) continue;
    valueOf(name, flag, args);
    const rival = flag.conflicts?.find((other) => args.has(other));
    if (rival) throw badFlag(`--${name} cannot be combined with --${rival}.`, "Leave one of them out.");
  }
}

/** Checks a command's words against its pattern, such as `<source> [name]`. */
export function checkArity(name: string, pattern: string, words: readonly string[]): void {
  const cli = cac();
  const command = cli.command(`${name} ${pattern}`);
  cli.args = words;
  try {
    command.checkRequiredArgs();
    command.checkUnusedArgs();
  } catch (cause) {
    throw new UsageError(`Wrong number of arguments for \`tenon ${name}\`.`, {
      code: "bad_arguments",
      remedy: `Usage: ${`tenon ${name} ${pattern}`.trim()}. To send these words as a prompt, add -p.`,
      cause,
    });
  }
}

function badFlag(message: string, remedy: string): UsageError {
  return new UsageError(message, { code: "bad_flag", remedy });
}
