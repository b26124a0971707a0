// What the patterns of rules mean as paths. Nothing here matches, so it loads no library.
import { join } from "node:path";
import { NOT_SECRET, SECRET_AT_HOME, SECRET_FILES } from "tenon/plugin-api/kit/secret-files";
import type { GuardedPaths } from "tenon/plugin-api/permissions";
import { isBare, rulesFor, type Rule, type Rules } from "./rules.ts";

export interface Anchors {
  /** The workspace's root, where relative patterns start. */
  readonly root: string;
  readonly roots: readonly string[];
  readonly userHome: string;
  /** Where sessions are stored, if that is outside tenon's own directory. */
  readonly storeDir?: string | undefined;
  /** Resolves the links in the fixed start of a pattern. */
  real(path: string): string;
}

export const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}()!+@|]/g, "\\$&");

const withContents = (glob: string): string[] => (glob.endsWith("/**") ? [glob] : [glob, join(glob, "**")]);

function absolute(pattern: string, { root, userHome }: Anchors, nameStart: string): string {
  const glob = pattern.replace(/(?<=.)\/+$/, "");
  if (/^~(\/|$)/.test(glob)) return join(escapeGlob(userHome), glob.slice(1));
  if (glob.startsWith("/")) return join(glob);
  return /\/|^\.\.?$/.test(glob) && !glob.startsWith("**/")
    ? join(escapeGlob(root), glob)
    : join(nameStart, "**", glob);
}

function throughLinks(glob: string, anchors: Anchors): string[] {
  const fixed = /^(?:\/(?:\\.|[^/\\*?[{(])+(?=\/|$))*/.exec(glob)?.[0] ?? "";
  const real = fixed && escapeGlob(anchors.real(fixed.replace(/\\(.)/g, "$1"))) + glob.slice(fixed.length);
  return real && real !== glob ? [glob, real] : [glob];
}

/** For deny and ask rules, which reach as far as they can: a bare name counts in any directory. */
export const wideGlobs = ({ patterns }: Rule, anchors: Anchors): string[] =>
  patterns.flatMap(({ text }) => throughLinks(absolute(text, anchors, "/"), anchors)).flatMap(withContents);

const exactGlobs = ({ patterns }: Rule, anchors: Anchors): string[] =>
  patterns.map(({ text }) => absolute(text, anchors, escapeGlob(anchors.root)));

/** For allow rules: a bare name counts only in the workspace. */
export const narrowGlobs = (rule: Rule, anchors: Anchors): string[] => exactGlobs(rule, anchors).flatMap(withContents);

/** An allow rule opens a secret file only by its name, never by its directory. */
export const namingGlobs = (rule: Rule, anchors: Anchors): string[] =>
  exactGlobs(rule, anchors).filter((glob) => !/\/[*?.]+$/.test(glob));

export const secretGlobs = ({ userHome, storeDir }: Pick<Anchors, "userHome" | "storeDir">): string[] => [
  ...SECRET_FILES,
  ...(storeDir === undefined ? [] : [join(escapeGlob(storeDir), "sessions*.db*")]),
  ...SECRET_AT_HOME.map((glob) => join(escapeGlob(userHome), glob)),
];

export function guardedPaths(rules: Rules, anchors: Anchors, yolo: boolean, tool = "read"): GuardedPaths {
  const limits = yolo ? rules.deny : [...rules.deny, ...rules.ask];
  const ruled = rulesFor(limits, "read", tool).flatMap((rule) => wideGlobs(rule, anchors));
  const workspace = anchors.roots.map(escapeGlob).flatMap(withContents);
  return {
    read: yolo ? ruled : [...secretGlobs(anchors), ...ruled],
    write: rulesFor(limits, "write").flatMap((rule) => (isBare(rule) ? workspace : wideGlobs(rule, anchors))),
    except: [...NOT_SECRET, ...rulesFor(rules.allow, "read", tool).flatMap((rule) => namingGlobs(rule, anchors))],
    ruled,
  };
}
