import { hasOption, isKnown, isOption, literal, operandsOf, type Word } from "./words.ts";

const set = (names: string): ReadonlySet<string> => new Set(names.split(" "));

const READING = set(
  "status diff log show blame rev-parse rev-list ls-files ls-tree cat-file describe shortlog merge-base show-ref check-ignore version",
);
/** Any other name may be an alias, which can run anything. */
const OTHERS = set(
  "add am apply archive bisect branch bundle checkout cherry cherry-pick clean clone commit commit-tree config count-objects " +
    "diff-files diff-index diff-tree fetch for-each-ref format-patch fsck gc grep hash-object help init lfs ls-remote merge merge-tree mv " +
    "name-rev notes prune pull push range-diff read-tree rebase reflog remote repack reset restore revert rm sparse-checkout stash " +
    "submodule switch symbolic-ref tag update-index update-ref worktree write-tree",
);
const HARMLESS_SETTING =
  /^((user|color|advice)\.[\w.]+|commit\.gpgsign|core\.(quotepath|autocrlf)|init\.defaultbranch)=/i;
const GLOBAL_FLAG = /^(-P|--(no-pager|no-optional-locks|literal-pathspecs|version|help|(git-dir|work-tree)=.*))$/;

interface Invocation {
  readonly options: readonly Word[];
  readonly subcommand: Word | undefined;
  readonly rest: readonly Word[];
}

export function splitGit(args: readonly Word[]): Invocation {
  let index = 0;
  for (let word = args[0]; word && isOption(word); word = args[index]) index += /^-[cC]$/.test(word.value) ? 2 : 1;
  return { options: args.slice(0, index), subcommand: args[index], rest: args.slice(index + 1) };
}

function runsOthers(name: string, rest: readonly Word[]): boolean {
  if (name === "bisect" || name === "submodule") return rest.some(({ value }) => /^(run|foreach)$/.test(value));
  if (name === "rebase") return hasOption(rest, "x", "exec");
  if (name === "grep") return hasOption(rest, "O", "open-files-in-pager");
  if (name === "clone") return hasOption(rest, "uc", "upload-pack", "config", "template");
  return (
    /^(fetch|pull|push|ls-remote|archive)$/.test(name) && hasOption(rest, "", "upload-pack", "receive-pack", "exec")
  );
}

/** Settings given with `-c` can name programs, so each is read as a command too. */
export function unwrapGit(args: readonly Word[]): { scripts: string[]; isOpaque: boolean } {
  const { options, subcommand, rest } = splitGit(args);
  const follows = (index: number, flag: string): boolean => options[index - 1]?.value === flag;
  const settings = options.filter(({ value }, index) => follows(index, "-c") && !HARMLESS_SETTING.test(value));
  const isPlain = (word: Word, index: number): boolean =>
    word.kind !== "split" &&
    (follows(index, "-c") || follows(index, "-C") || /^-[cC]$/.test(word.value) || GLOBAL_FLAG.test(word.value));
  const name = subcommand?.value ?? "version";
  const scripts = settings.filter(isKnown).map(({ value }) => {
    const text = value.slice(value.indexOf("=") + 1);
    return text.startsWith("!") ? text.slice(1) : /^alias\./i.test(value) ? `git ${text}` : text;
  });
  const isBuiltIn = READING.has(name) || OTHERS.has(name);
  return { scripts, isOpaque: settings.length > 0 || !options.every(isPlain) || !isBuiltIn || runsOthers(name, rest) };
}

export function gitOnlyReads(args: readonly Word[]): boolean {
  const { options, subcommand = literal("version"), rest } = splitGit(args);
  if (!options.every(({ value }) => /^(-P|--no-pager|--no-optional-locks|--version)$/.test(value))) return false;
  const only = (pattern: RegExp): boolean => rest.every(({ value }) => pattern.test(value));
  switch (subcommand.value) {
    case "branch":
      return only(/^(-[arv]+|--(all|remotes|list|verbose|show-current|merged|no-merged))$/);
    case "tag":
      return only(/^(-l|--list)$/);
    case "remote":
      return only(/^-v$/);
    case "stash":
    case "worktree":
      return rest.length === 1 && only(/^list$/);
    default:
      return (
        READING.has(subcommand.value) &&
        !hasOption(
          rest,
          "O",
          "output",
          "ext-diff",
          "textconv",
          "filters",
          "no-index",
          "contents",
          "help",
          "exclude-from",
          "ignore-revs-file",
        )
      );
  }
}

export function gitWritesConfig(args: readonly Word[]): boolean {
  const { subcommand, rest } = splitGit(args);
  if (subcommand?.value !== "config" || rest.some(({ value }) => /^--get/.test(value)) || rest[0]?.value === "get")
    return false;
  return operandsOf(rest).length > 1 || hasOption(rest, "e", "edit", "unset-all", "remove-section");
}
