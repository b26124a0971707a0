import { relative } from "node:path";
import picomatch from "picomatch";
import { isInside } from "tenon/plugin-api/kit/paths";
import { NOT_SECRET } from "tenon/plugin-api/kit/secret-files";
import { ruledOut, type Concern, type Places, type Situation } from "./concern.ts";
import { escapeGlob, namingGlobs, narrowGlobs, secretGlobs, wideGlobs } from "./globs.ts";
import { isBare, rulesFor, type Rule } from "./rules.ts";

export interface PathUse {
  readonly kind: "read" | "write";
  readonly path: string;
  readonly typed?: string;
}

/** These decide what tenon or git will later run. A file named HEAD can make git obey the config beside it. */
const PROTECTED = /\/\.(git|tenon)(\/|$)/i;
const GIT_HEAD = /\/HEAD$/;

const matchers = new Map<string, (path: string) => boolean>();

function matcherOf(globs: readonly string[], nocase: boolean): (path: string) => boolean {
  const key = `${nocase}\0${globs.join("\0")}`;
  // Without the flag, a line feed in a name would hide it from `**`.
  const matcher = matchers.get(key) ?? picomatch([...globs], { dot: true, flags: nocase ? "is" : "s" });
  matchers.set(key, matcher);
  return matcher;
}

const secretMatchers = new Map<string, (path: string) => boolean>();

function isSecret(path: string, places: Places): boolean {
  const key = `${places.userHome}\0${places.storeDir}`;
  let matcher = secretMatchers.get(key);
  if (!matcher) {
    const [secret, shared] = [matcherOf(secretGlobs(places), true), matcherOf(NOT_SECRET, true)];
    secretMatchers.set(key, (matcher = (candidate) => secret(candidate) && !shared(candidate)));
  }
  return matcher(path);
}

const spellings = ({ path, typed }: PathUse): string[] => (typed && typed !== path ? [path, typed] : [path]);

/** A workspace may itself lie in tenon's directory or in a `.tenon`, so only the part of a path below it counts. */
function isState(path: string, { state, roots }: Places): boolean {
  return (
    isInside(state, path) && !roots.some((root) => root !== state && isInside(state, root) && isInside(root, path))
  );
}

function isProtected(path: string, places: Places): boolean {
  const below = isInside(places.root, path) ? `/${path.slice(places.root.length)}` : path;
  if (PROTECTED.test(below) || GIT_HEAD.test(below)) return true;
  const folded = path.toLowerCase();
  return places.protectedPaths().some((start) => isInside(start.toLowerCase(), folded));
}

const wideMatchers = new WeakMap<Places, Map<Rule, (path: string) => boolean>>();

function reaches(rule: Rule, use: PathUse, places: Places): boolean {
  const known = wideMatchers.get(places) ?? new Map<Rule, (path: string) => boolean>();
  const matcher = known.get(rule) ?? matcherOf(wideGlobs(rule, places), true);
  wideMatchers.set(places, known.set(rule, matcher));
  return spellings(use).some((path) => matcher(path));
}

/** What deny and ask rules say. A file that may not be read may not be edited either, as an edit shows its text. */
export function judgeByRules(use: PathUse, { tool, policy, places }: Situation): Concern | undefined {
  const applies = (rule: Rule): boolean =>
    isBare(rule)
      ? rule.name === use.kind
      : rulesFor([rule], use.kind, "read", tool).length > 0 && reaches(rule, use, places);
  return ruledOut(policy.rules, `${use.kind} ${use.path}`, (rules) => rules.find(applies));
}

function grantFor({ kind, path }: PathUse, { root }: Places): string {
  return `${kind}(${isInside(root, path) ? `./${escapeGlob(relative(root, path))}` : escapeGlob(path)})`;
}

/** Secret files, tenon's own and protected ones. */
export function judgeSensitive(use: PathUse, { tool, policy, places }: Situation): Concern | undefined {
  const { kind, path } = use;
  const concern = (why: string): Concern => ({ level: "sensitive", action: `${kind} ${path}, which is ${why}` });
  if (isOwnOutput(use, places)) return undefined;
  if (isState(path, places) && !isOpened(use, places)) return concern("tenon's own");
  if (kind === "write" && spellings(use).some((name) => isProtected(name, places))) return concern("protected");
  if (!spellings(use).some((name) => isSecret(name, places))) return undefined;
  const named = rulesFor(policy.rules.allow, kind, tool).flatMap((rule) => namingGlobs(rule, places));
  return matcherOf(named, false)(path) ? undefined : { ...concern("a secret file"), grant: grantFor(use, places) };
}

const isOwnOutput = ({ kind, path }: PathUse, { outputDir }: Places): boolean =>
  kind === "read" && outputDir !== undefined && isInside(outputDir, path);

const isOpened = ({ kind, path }: PathUse, places: Places): boolean =>
  kind === "read" && places.readablePaths().some((opened) => isInside(opened, path));

/** What the mode says, unless an allow rule answers it. */
export function judgeByMode(use: PathUse, { tool, policy, places }: Situation, editsAsk: boolean): Concern | undefined {
  const { kind, path } = use;
  if (kind === "write" && policy.mode === "plan") return { level: "planning", action: `write ${path}` };
  const inWorkspace = places.roots.some((root) => isInside(root, path));
  if ((inWorkspace && (kind === "read" || !editsAsk)) || isOwnOutput(use, places) || isOpened(use, places))
    return undefined;
  const allows = (rule: Rule): boolean =>
    isBare(rule) ? inWorkspace || kind === "read" : matcherOf(narrowGlobs(rule, places), false)(path);
  if (rulesFor(policy.rules.allow, kind, tool).some(allows)) return undefined;
  const action = `${kind} ${path}${inWorkspace ? "" : ", outside the workspace"}`;
  return { level: "ordinary", action, grant: grantFor(use, places) };
}

export function judgePath(use: PathUse, situation: Situation, editsAsk: boolean): Concern[] {
  const sensitive = judgeSensitive(use, situation);
  const byMode = judgeByMode(use, situation, editsAsk);
  const isRepeat = sensitive && byMode?.level === "ordinary";
  return [judgeByRules(use, situation), sensitive, isRepeat ? undefined : byMode].filter((concern) => !!concern);
}
