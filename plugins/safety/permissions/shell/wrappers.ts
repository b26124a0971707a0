// Programs that run other programs.
import { unwrapGit } from "./git.ts";
import { isKnown, isOption, literal, SUPPLIED, type Word } from "./words.ts";

export interface Wrapped {
  readonly commands?: readonly (readonly Word[])[];
  readonly scripts?: readonly string[];
  /** Variables that it sets, as NAME=value. */
  readonly assignments?: readonly Word[];
  /** It does nothing but run those, so it needs no permission of its own. */
  readonly isTransparent?: boolean;
  /** It may run something that cannot be told from its words. */
  readonly isOpaque?: boolean;
  /** What it runs has another working directory. */
  readonly moves?: boolean;
}

const OPAQUE: Wrapped = { isOpaque: true };

interface Syntax {
  /** Whole options that take no further word. */
  readonly flags?: RegExp;
  /** Options that take the next word. */
  readonly valued?: RegExp;
  /** Operands before the command. */
  readonly skip?: number;
}

/** The words from the command on, or nothing if an option is unknown or a word could be several. */
function commandAfter(args: readonly Word[], { flags, valued, skip = 0 }: Syntax): readonly Word[] | undefined {
  let index = 0;
  for (let word = args[0]; word && isOption(word); word = args[index]) {
    index++;
    if (word.value === "--") break;
    if (valued?.test(word.value)) index++;
    else if (!flags?.test(word.value)) return undefined;
  }
  return args.slice(0, index + skip).every(({ kind }) => kind === "literal") ? args.slice(index + skip) : undefined;
}

const prefix =
  (syntax: Syntax, isTransparent = true) =>
  (args: readonly Word[]): Wrapped => {
    const rest = commandAfter(args, syntax);
    if (!rest) return OPAQUE;
    if (rest.length === 0) return {};
    return { commands: [rest], isTransparent };
  };

const withAssignments =
  (syntax: Syntax, isTransparent: boolean) =>
  (args: readonly Word[]): Wrapped => {
    const rest = commandAfter(args, syntax);
    if (!rest || rest[0]?.value === "-") return OPAQUE;
    const start = rest.findIndex(({ value, kind }) => !/^[^=$`]+=/.test(value) || kind === "split");
    return start < 0 ? {} : { assignments: rest.slice(0, start), commands: [rest.slice(start)], isTransparent };
  };

function script(words: readonly Word[], isTransparent: boolean): Wrapped {
  if (!words.every(({ kind }) => kind === "literal")) return OPAQUE;
  return { scripts: [words.map(({ value }) => value).join(" ")], isTransparent };
}

/** A script in a file is a program like any other. One that comes from a pipe cannot be judged. */
const scriptFile = ([file]: readonly Word[]): Wrapped =>
  file?.kind === "literal" && !/^-$|(^|\/)(dev|proc)\//.test(file.value) ? {} : OPAQUE;

function shell(args: readonly Word[]): Wrapped {
  if (args.length === 1 && args[0]?.value === "--version") return {};
  const rest = commandAfter(args, { flags: /^-[ceuxvln]+$|^--(norc|noprofile|posix|login)$/, valued: /^-[eux]*o$/ });
  if (!rest || rest[0]?.value.startsWith("+")) return OPAQUE;
  const options = args.slice(0, args.length - rest.length);
  return options.some(({ value }) => /^-\w*c\w*$/.test(value)) ? script(rest.slice(0, 1), true) : scriptFile(rest);
}

const replacing = (words: readonly Word[], mark: string): Word[] =>
  words.map((word) => (word.value.includes(mark) ? { ...word, kind: "split" } : word));

function xargs(args: readonly Word[]): Wrapped {
  const rest = commandAfter(args, {
    flags: /^-[0rtx]+$|^-[0rtx]*[nPLsdI].+|^--(null|no-run-if-empty|verbose|(max-args|max-procs|delimiter)=.*)$/,
    valued: /^-[0rtx]*[nPLsdI]$/,
  });
  if (!rest) return OPAQUE;
  const at = args.slice(0, args.length - rest.length).findLastIndex(({ value }) => /^-[0rtx]*I/.test(value));
  const mark = args[at]?.value.replace(/^-[0rtx]*I/, "") || (at < 0 ? undefined : args[at + 1]?.value);
  const command = rest.length > 0 ? rest : [literal("echo")];
  return { commands: [[...(mark ? replacing(command, mark) : command), SUPPLIED]], isTransparent: true };
}

function find(args: readonly Word[]): Wrapped {
  const commands: Word[][] = [];
  let current: Word[] | undefined;
  for (const word of args) {
    const ends = word.value === ";" || (word.value === "+" && current?.at(-1)?.value === "{}");
    if (current && ends) current = undefined;
    else if (current) current.push(word);
    else if (/^-(exec|ok)(dir)?$/.test(word.value)) commands.push((current = []));
  }
  // Only where to start may be computed: any later word could turn out to be -exec, or the end of one.
  const isOpaque = args.some(
    (word, index) =>
      word.kind === "split" ||
      (!isKnown(word) && index > 0 && !/^-i?(name|path|newer)$/.test(args[index - 1]?.value ?? "")),
  );
  const moves = args.some(({ value }) => /^-(exec|ok)dir$/.test(value));
  return { commands: commands.map((command) => replacing(command, "{}")), isOpaque, moves };
}

const sudo = withAssignments(
  { flags: /^-[EHnkSb]+$|^--(preserve-env|non-interactive|user=.*)$/, valued: /^-[ug]$/ },
  false,
);
const always = (): Wrapped => OPAQUE;
const ifOption = (pattern: RegExp) => (args: readonly Word[]) =>
  args.some(({ value }) => pattern.test(value)) ? OPAQUE : {};

const WRAPPERS = new Map<string, (args: readonly Word[]) => Wrapped>([
  ["env", withAssignments({ flags: /^-i$|^--(ignore-environment|unset=.*)$/, valued: /^-u$/ }, true)],
  ["sudo", sudo],
  ["doas", sudo],
  ["time", prefix({ flags: /^-[pv]$/, valued: /^-f$/ })],
  ["nice", prefix({ flags: /^-n?-?\d+$|^--adjustment=/, valued: /^-n$/ })],
  ["ionice", prefix({ flags: /^-t$|^-[cn]\d$/, valued: /^-[cn]$/ })],
  ["stdbuf", prefix({ flags: /^-[ioe]./, valued: /^-[ioe]$/ })],
  [
    "timeout",
    prefix({
      flags: /^-v$|^-[sk].|^--(foreground|preserve-status|(signal|kill-after)=.*)$/,
      valued: /^-[sk]$/,
      skip: 1,
    }),
  ],
  ["nohup", prefix({}, false)],
  ["setsid", prefix({ flags: /^-[cfw]+$/ }, false)],
  ["busybox", prefix({}, false)],
  ["builtin", prefix({})],
  ["exec", prefix({ flags: /^-c$/ })],
  ["command", (args) => (/^-[vV]$/.test(args[0]?.value ?? "") ? {} : prefix({ flags: /^-p$/ })(args))],
  ["eval", (args) => script(args[0]?.value === "--" ? args.slice(1) : args, true)],
  ["trap", (args) => script(args.filter((word) => !isOption(word)).slice(0, 1), false)],
  ["xargs", xargs],
  ["find", find],
  ["git", unwrapGit],
  ["source", scriptFile],
  [".", scriptFile],
  ["hash", ifOption(/^-\w*p/)],
  ["mapfile", ifOption(/^-\w*C/)],
  ["readarray", ifOption(/^-\w*C/)],
  ...["sh", "bash", "dash"].map((name) => [name, shell] as const),
  // Other shells have other grammars, and these take a command in too many ways.
  ...["zsh", "ksh", "fish", "csh", "tcsh", "pwsh", "powershell", "alias", "enable", "compgen", "fc"].map(
    (name) => [name, always] as const,
  ),
  ...[
    "su",
    "runuser",
    "watch",
    "parallel",
    "flock",
    "script",
    "chroot",
    "unshare",
    "nsenter",
    "strace",
    "taskset",
    "chrt",
  ].map((name) => [name, always] as const),
]);

export const unwrap = (program: string, args: readonly Word[]): Wrapped => WRAPPERS.get(program)?.(args) ?? {};
