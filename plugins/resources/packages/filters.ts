import { posix } from "node:path";
import picomatch from "picomatch";

const plain = (path: string): string => posix.normalize(path).replace(/\/(SKILL\.md)?$/, "");

/**
 * Whether a part's path gets through a filter. No filter lets all through, and an empty one nothing.
 * Globs select, by path or by last name; `!glob` excludes; `+path` and then `-path` overrule both.
 */
export function passes(path: string, filter: readonly string[] | undefined): boolean {
  if (filter === undefined) return true;
  if (filter.length === 0) return false;
  const marked = (mark: string): string[] =>
    filter.filter((item) => item.startsWith(mark)).map((item) => plain(item.slice(1)));
  if (marked("-").includes(path)) return false;
  if (marked("+").includes(path)) return true;
  const matches = (glob: string): boolean => picomatch.isMatch(path, [glob, `${glob}/**`, `**/${glob}`]);
  const selecting = filter.filter((item) => !/^[!+-]/.test(item)).map(plain);
  return (selecting.length === 0 || selecting.some(matches)) && !marked("!").some(matches);
}

/** The filter that differs from this one only in what it does with `path`. */
export function switched(filter: readonly string[] | undefined, path: string, on: boolean): string[] | undefined {
  const others =
    filter?.length === 0
      ? ["!**"]
      : (filter ?? []).filter((item) => !/^[+-]/.test(item) || plain(item.slice(1)) !== path);
  const rest = others.length > 0 ? others : undefined;
  return passes(path, rest) === on ? rest : [...others, `${on ? "+" : "-"}${path}`];
}
