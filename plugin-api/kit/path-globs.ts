import picomatch from "picomatch";

const ANYWHERE = "/**/";

/** Searching for the end of such a glob is many times faster than matching its wildcard first. */
function sourceOf(glob: string): string {
  if (!glob.startsWith(ANYWHERE) || /^.{4}\*\*|[|!]/.test(glob)) return picomatch.makeRe(glob, { dot: true }).source;
  return picomatch.makeRe(glob.slice(ANYWHERE.length - 1), { dot: true }).source.replace(/^\^/, "(?<!^)");
}

/** Tests absolute, normalised paths against globs, whatever their case. It is fast enough for every file of a tree. */
export function pathMatcher(globs: readonly string[]): (path: string) => boolean {
  // A wildcard does not match a line break, which a name may hold.
  const any = new RegExp(globs.map(sourceOf).join("|") || "(?!)", "is");
  const literal = new Set(globs);
  return (path) => any.test(path) || literal.has(path);
}
