import { ruledOut, type Concern, type Situation } from "../concern.ts";
import { judgeByMode, judgeByRules, judgePath, judgeSensitive } from "../judge-path.ts";
import { covers, isBare, matches, rulesFor, type Rule } from "../rules.ts";
import { splitGit } from "./git.ts";
import { locate, type Located, type Reach } from "./locate.ts";
import { outlineOf, type Outline, type Part } from "./outline.ts";
import type { Word } from "./words.ts";

export interface Run {
  readonly command: string;
  readonly shell: string;
  /** It will run in the sandbox. */
  readonly confined: boolean;
}

/** Commands whose arguments differ each time, so that a rule for the exact words would be of no use. */
const FAMILY = /^(git (add|commit)|(npm|pnpm|yarn) test|(cargo|go) (test|build))( |$)/;

const textOf = (words: readonly Word[]): string => words.map(({ value }) => value).join(" ");
const sourceOf = (words: readonly Word[]): string => words.map(({ source }) => source).join(" ");

/** The ways to write a part that a deny rule should see through. */
function formsOf({ program, words }: Part): (readonly Word[])[] {
  const [name, ...args] = words;
  if (!name) return [];
  const bare = { ...name, value: program };
  return [words, [bare, ...args], ...(program === "git" ? [[bare, ...args.slice(splitGit(args).options.length)]] : [])];
}

const hits = (rule: Rule, part: Part): boolean =>
  covers(rule, sourceOf(part.words)) || formsOf(part).some((words) => covers(rule, textOf(words)));

/** Whether the words that are known only at run time could make it match. */
function mayHit({ patterns }: Rule, part: Part): boolean {
  return formsOf(part).some((words) => {
    const end = words.findIndex(({ kind }) => kind !== "literal");
    const known = `${textOf(words.slice(0, end))} `;
    return (
      end > 0 &&
      patterns.some(
        ({ start, text }) => start.startsWith(known) || (start !== "" && start !== text && known.startsWith(start)),
      )
    );
  });
}

function grantFor({ words }: Part, shell: string): string | undefined {
  const text = textOf(words);
  const family = FAMILY.exec(text)?.[1];
  if (family) return `${shell}(${family} *)`;
  const isPlain =
    words.every(({ kind }) => kind === "literal" || kind === "glob") &&
    /^[^\n\\()]{1,200}$/.test(text) &&
    text === text.trim();
  return isPlain ? `${shell}(${text.replaceAll("*", "\\*")})` : undefined;
}

function judgeByCommandRules(
  { command, shell }: Run,
  { parts, isOpaque }: Outline,
  { tool, policy }: Situation,
): Concern[] {
  const rules = {
    allow: [],
    deny: rulesFor(policy.rules.deny, shell, tool),
    ask: rulesFor(policy.rules.ask, shell, tool),
  };
  const concerns = [
    ruledOut(rules, `run ${command}`, (list) =>
      list.find((rule) => isBare(rule) || (shell !== "bash" && covers(rule, command))),
    ),
  ];
  for (const part of parts)
    concerns.push(ruledOut(rules, `run ${textOf(part.words)}`, (list) => list.find((rule) => hits(rule, part))));
  // Another shell can run whatever bash can.
  const doubt = ruledOut(policy.rules, `run a command that cannot be checked against the rules: ${command}`, (list) =>
    rulesFor(list, shell, tool, "bash").find((rule) => isOpaque || parts.some((part) => mayHit(rule, part))),
  );
  concerns.push(doubt?.level === "denied" ? { ...doubt, level: "unchecked" } : doubt);
  return concerns.filter((concern) => !!concern);
}

function judgeParts({ command, shell }: Run, outline: Outline, reach: Reach, { tool, policy }: Situation): Concern[] {
  const level = policy.mode === "plan" ? "planning" : "ordinary";
  if (outline.isOpaque) return [{ level, action: `run a command that cannot be judged by its parts: ${command}` }];
  const allowed = policy.mode === "plan" ? [] : rulesFor(policy.rules.allow, shell, tool);
  if (allowed.some(isBare)) return [];
  if (outline.isIrregular) return [{ level, action: `run ${command}` }];
  const isAllowed = ({ words }: Part): boolean =>
    allowed.some(({ patterns }) =>
      patterns.some((pattern) => matches(pattern, textOf(words)) || matches(pattern, sourceOf(words))),
    );
  // In another directory, git may obey another repository's config.
  const needsPermission = (part: Part): boolean =>
    part.does === "anything" || (part.program === "git" && reach.wanders);
  const concerns = outline.parts
    .filter((part) => needsPermission(part) && !isAllowed(part))
    .map((part): Concern => ({ level, action: `run ${sourceOf(part.words)}`, grant: grantFor(part, shell) }));
  return reach.isPartial
    ? [...concerns, { level, action: `use files that cannot be told from the command: ${command}` }]
    : concerns;
}

function judgeFile(
  { use, path, typed, exists }: Located,
  situation: Situation,
  onlyRules: boolean,
): (Concern | undefined)[] {
  const file = { kind: use === "write" || use === "change" ? "write" : "read", path, typed } as const;
  if (use === "mention") {
    // The word may be no path, so a rule against all reading says nothing about it.
    const ruled = judgeByRules(file, situation);
    return [
      ruled?.because?.includes("(") ? ruled : undefined,
      exists && !onlyRules ? judgeSensitive(file, situation) : undefined,
    ];
  }
  if (onlyRules || (file.kind === "read" && !exists)) return [judgeByRules(file, situation)];
  if (use === "list") return [judgeByRules(file, situation), judgeByMode(file, situation, false)];
  return judgePath(file, situation, use === "write");
}

/** With `onlyRules`, the command may run unless a deny or ask rule says otherwise. */
function judgeOutline(run: Run, outline: Outline, reach: Reach, situation: Situation, onlyRules: boolean): Concern[] {
  // A shell's own rules are about commands. They must not be read as paths, nor allow any.
  const forFiles = { ...situation, tool: "" };
  return [
    ...judgeByCommandRules(run, outline, situation),
    ...(onlyRules ? [] : judgeParts(run, outline, reach, situation)),
    ...reach.files.flatMap((file) => judgeFile(file, forFiles, onlyRules)).filter((concern) => !!concern),
  ];
}

export function judgeCommand(run: Run, situation: Situation, onlyRules: boolean): Concern[] {
  const outline =
    run.shell === "bash"
      ? outlineOf(run.command)
      : { parts: [], operands: [], moves: [], isOpaque: true, isIrregular: false };
  return judgeOutline(run, outline, locate(outline, situation.places, run.confined), situation, onlyRules);
}
