// What well-known programs do with their arguments.
import { gitOnlyReads, gitWritesConfig } from "./git.ts";
import { hasOption, isOption, literal, operandsOf, type Word } from "./words.ts";

export interface Operand {
  readonly word: Word;
  /**
   * `list` sees only a name, `search` reads all under a directory, and `search-visible` all but dot files.
   * `change` is a write by a program that needs permission anyway. `mention` may be no path at all.
   */
  readonly use: "list" | "read" | "search" | "search-visible" | "write" | "change" | "mention";
}

export interface Behaviour {
  readonly onlyReads: boolean;
  readonly operands: readonly Operand[];
}

type Args = readonly Word[];

const as = (use: Operand["use"], words: Args): Operand[] => words.map((word) => ({ word, use }));

/** A path may follow `=`, `@` or `:`, as in `--env-file=.env`, `-d @.env` and `HEAD:.env`. */
const mentions = (args: Args): Operand[] =>
  as(
    "mention",
    args.flatMap((word) => {
      const tail = word.value.replace(/^[^/]*[=@:]/, "");
      return tail === word.value ? [word] : [word, { ...word, value: tail, source: tail }];
    }),
  );

const unknown = (args: Args): Behaviour => ({ onlyReads: false, operands: mentions(args) });
const text = (): Behaviour => ({ onlyReads: true, operands: [] });

/** A program that only reads its operands, unless it has one of these options. */
const reader =
  (use: Operand["use"], short = "", ...long: string[]) =>
  (args: Args): Behaviour =>
    hasOption(args, short, ...long) ? unknown(args) : { onlyReads: true, operands: as(use, operandsOf(args)) };

const unless = (isUnsafe: (args: Args) => boolean, otherwise: (args: Args) => Behaviour) => (args: Args) =>
  isUnsafe(args) ? unknown(args) : otherwise(args);

const anyWord = (pattern: RegExp) => (args: Args) => args.some(({ value }) => pattern.test(value));

function search(args: Args, use: Operand["use"]): Behaviour {
  const operands = operandsOf(args);
  const patternFirst = !hasOption(args, "e", "regexp", "files") && operands[0]?.kind === "literal";
  const mayBeValues = new Set(
    args.filter((_, index) => /^--[^=]+$|^-\w*[ABCDEMTdegjmt]$/.test(args[index - 1]?.value ?? "")),
  );
  const namesPlace = operands.filter((word) => !mayBeValues.has(word)).length > Number(patternFirst);
  const here = use === "read" || namesPlace ? [] : [literal(".")];
  return { onlyReads: true, operands: as(use, [...operands.slice(Number(patternFirst)), ...here]) };
}

function grep(args: Args): Behaviour {
  if (hasOption(args, "Rf", "dereference-recursive", "file", "exclude-from")) return unknown(args);
  return search(args, hasOption(args, "rd", "recursive", "directories") ? "search" : "read");
}

function ripgrep(args: Args): Behaviour {
  if (hasOption(args, "Lfzr") || anyWord(/^--(pre|hostname-bin|search-zip|follow|file|ignore-file)(=|$)/)(args))
    return unknown(args);
  if (anyWord(/^--files$/)(args)) return reader("list")(args);
  return search(
    args,
    hasOption(args, "u.gt", "hidden", "unrestricted", "glob", "iglob", "type") ? "search" : "search-visible",
  );
}

const ADDRESS = String.raw`(\d+|\$|/[^/\\[\n]*/)`;
const PRINTING_SCRIPT = new RegExp(
  String.raw`^((${ADDRESS}(,(${ADDRESS}|\+\d+))?)?([pdq=]|s/[^/\\[\n]*/[^/\\\n]*/[gip]*)(; ?|$))+$`,
);

function sed(args: Args): Behaviour {
  if (hasOption(args, "i", "in-place"))
    return {
      onlyReads: false,
      operands: as("change", operandsOf(args).slice(hasOption(args, "ef", "expression", "file") ? 0 : 1)),
    };
  const [script, ...files] = operandsOf(args);
  const isPlain = args.filter(isOption).every(({ value }) => /^-[nEr]+$/.test(value));
  const prints = isPlain && script?.kind === "literal" && PRINTING_SCRIPT.test(script.value);
  return prints ? { onlyReads: true, operands: as("read", files) } : unknown(args);
}

function git(args: Args): Behaviour {
  if (gitOnlyReads(args))
    return {
      onlyReads: true,
      operands: [
        ...as("list", operandsOf(args)),
        ...(anyWord(/^(check-ignore|status|ls-files)$/)(args.slice(0, 1)) ? [] : mentions(args)),
      ],
    };
  return {
    onlyReads: false,
    operands: [...mentions(args), ...as("change", gitWritesConfig(args) ? [literal(".git/config")] : [])],
  };
}

function find(args: Args): Behaviour {
  if (anyWord(/^-(delete|exec|ok|fprint|fls|files0-from|follow$|L$)/)(args)) return { onlyReads: false, operands: [] };
  const start = args.findIndex(({ value }) => !/^(-[HP]|--)$/.test(value));
  const end = args.findIndex((word, index) => index >= start && isOption(word));
  if (/^-[DOEXdfsx]\d?$/.test(args[start]?.value ?? "")) return unknown(args);
  return { onlyReads: true, operands: as("list", args.slice(start, end < 0 ? undefined : end)) };
}

const changer = (args: Args): Behaviour => ({ onlyReads: false, operands: as("change", operandsOf(args)) });
const copier = (args: Args): Behaviour => ({
  onlyReads: false,
  operands: [
    ...mentions(args),
    ...as("change", operandsOf(args).slice(hasOption(args, "t", "target-directory") ? 0 : -1)),
  ],
});

const named = (names: string, behaviour: (args: Args) => Behaviour): [string, (args: Args) => Behaviour][] =>
  names.split(" ").map((name) => [name, behaviour]);

const PROGRAMS = new Map([
  ...named("echo true false : pwd whoami id uname nproc basename dirname seq sleep tr which type exit", text),
  ...named("cat head tail nl tac rev cut paste comm cmp fold od", reader("read")),
  ...named("wc", reader("read", "", "files0-from")),
  ...named("md5sum sha1sum sha256sum", reader("read", "c", "check")),
  ...named("stat realpath readlink df", reader("list")),
  ...named("ls", reader("list", "L", "dereference")),
  ...named("du", reader("list", "LX", "files0-from", "exclude-from", "dereference")),
  ...named(
    "sort",
    reader("read", "oT", "output", "compress-program", "files0-from", "temporary-directory", "random-source"),
  ),
  ...named("diff", reader("search", "rlX", "recursive", "paginate", "from-file", "to-file", "exclude-from")),
  // A second operand is the file that uniq writes.
  ...named(
    "uniq",
    unless((args) => operandsOf(args).length > 1 || args.some(({ kind }) => kind === "glob"), reader("read")),
  ),
  ...named("test [", unless(anyWord(/^-[vR]$/), reader("list"))),
  ...named(
    "printf",
    unless((args) => anyWord(/^-v|%[^a-zA-Z%]*[hlLjzt]*n/)(args.slice(0, 2)), text),
  ),
  ...named("date", unless(anyWord(/^(?!\+|-u$|-I\w*$|-R$)/), text)),
  ...named(
    "set",
    unless((args) => args.length === 0 || anyWord(/^(?![-+][euxo]+$|pipefail$)/)(args), text),
  ),
  ...named(
    "command",
    unless((args) => !/^-[vV]$/.test(args[0]?.value ?? ""), text),
  ),
  ...named("cd", reader("list")),
  ...named("grep egrep fgrep", grep),
  ...named("rg", ripgrep),
  ...named("sed", sed),
  ...named("git", git),
  ...named("find", find),
  ...named("rm rmdir mv tee touch mkdir chmod chown truncate", changer),
  ...named("cp ln install", copier),
]);

export const behaviourOf = (program: string, args: Args): Behaviour => (PROGRAMS.get(program) ?? unknown)(args);
