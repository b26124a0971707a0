import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Readable } from "node:stream";
import picomatch from "picomatch";
import { Host } from "../host.ts";
import { Permissions } from "../permissions.ts";
import { Processes } from "../processes.ts";
import type { Scope } from "../scope.ts";
import type { ToolContext } from "../tools.ts";
import { Workspace } from "../workspace.ts";
import { pathMatcher } from "./path-globs.ts";
import { isInside, projectRoot } from "./paths.ts";
import { existingPath, realPathOf } from "./tool-paths.ts";

export interface Search {
  readonly args: readonly string[];
  /** The file or directory, as the model typed it. */
  readonly path: string;
  /** Without a `/` it matches names at any depth. ripgrep's own globs would bring ignored files back. */
  readonly glob: string | undefined;
  /** Gets the file, as the model should see it, and the rest of the line. Returning false stops the search. */
  readonly onLine: (file: string, rest: string) => boolean;
}

const COMMON_ARGS = ["--no-config", "--hidden", "--null", "--glob=!.git"];

/** A glob with a `/` may start at the searched directory, at the working one (`prefix`) or at the root (`base`). */
function matcherFor(glob: string | undefined, base: string, prefix: string): (file: string) => boolean {
  if (!glob) return () => true;
  const isNegated = /^!(?!\()/.test(glob);
  const pattern = isNegated ? glob.slice(1) : glob;
  const matches = picomatch(pattern.endsWith("/") ? `${pattern}**` : pattern, { dot: true });
  if (!pattern.includes("/")) return (file) => matches(basename(file)) !== isNegated;
  const starts = pattern.startsWith("/") ? [join(base, "/")] : [...new Set(["", prefix])];
  return (file) => starts.some((start) => matches(start + file)) !== isNegated;
}

/** Tells which files under a directory a search must leave out. Nothing means none. */
async function guardUnder(
  directory: string,
  tool: string,
  scope: Scope,
): Promise<((path: string) => boolean) | undefined> {
  if (!scope.has(Permissions)) return undefined;
  const { read, except, ruled } = (await scope.load(Permissions)).guarded(scope, tool);
  if (read.length === 0) return undefined;
  // The call was approved for a guarded directory, so what guards all of that directory is answered.
  const open = (globs: readonly string[]): string[] =>
    globs.filter((glob) => !pathMatcher([glob])(directory) || !glob.includes("/**", 3));
  const [isGuarded, isExcepted, isRuled] = [pathMatcher(open(read)), pathMatcher(except), pathMatcher(open(ruled))];
  return (path) => isGuarded(path) && (isRuled(path) || !isExcepted(path));
}

/**
 * Like `ripgrep`, for a search that shows what files hold. Under a directory it leaves out secret files and those that
 * rules guard, and resolves to how many there are, whether they match or not: a count of matches would give them away.
 */
export async function searchContents(tool: string, search: Search, context: ToolContext): Promise<number> {
  const { scope } = context;
  const target = await existingPath(scope, search.path);
  const isGuarded = target.kind === "directory" ? await guardUnder(target.path, tool, scope) : undefined;
  if (!isGuarded) return ripgrep(search, context).then(() => 0);
  const { cwd } = scope.use(Workspace);
  const hides = (file: string): boolean => isGuarded(resolve(cwd, file));
  let skipped = 0;
  const count = (file: string): boolean => {
    if (hides(file)) skipped++;
    return true;
  };
  await Promise.all([
    ripgrep({ ...search, onLine: (file, rest) => hides(file) || search.onLine(file, rest) }, context),
    ripgrep({ ...search, args: ["--files"], onLine: count }, context),
  ]);
  return skipped;
}

/** Runs ripgrep over hidden files but not ignored ones. Each line of output must start with a path. */
export async function ripgrep({ args, path, glob, onLine }: Search, { scope, signal }: ToolContext): Promise<void> {
  const { rgPath } = await import("@vscode/ripgrep");
  const target = await existingPath(scope, path);
  const [base, operand] =
    target.kind === "directory" ? [target.path, "."] : [dirname(target.path), `./${basename(target.path)}`];
  const { cwd } = scope.use(Workspace);
  const shownBase = isInside(cwd, base) ? relative(cwd, base) : base;
  const prefix = shownBase && `${shownBase.replace(/\/$/, "")}/`;
  const wanted = matcherFor(glob, base, prefix);
  const home = await realPathOf(scope, scope.use(Host).home);

  const enough = new AbortController();
  const child = await scope.use(Processes).spawn({
    argv: [rgPath, ...COMMON_ARGS, ...ignoreArgs(base, home), ...args, "--", operand],
    cwd: base,
    owner: scope,
    signal: AbortSignal.any([signal, enough.signal]),
  });
  child.stdin.end();
  const errors = child.stderr.setEncoding("utf8").toArray();
  let sawOutput = false;
  for await (const records of recordsOf(child.stdout, args.includes("--files") ? FILE : LINE)) {
    for (const [, file = "", rest = "", binaryNote] of records) {
      sawOutput = true;
      if (wanted(file) && !onLine(prefix + file, binaryNote ?? rest)) return enough.abort();
    }
  }
  const { code } = await child.exit;
  signal.throwIfAborted();
  // 1 means no match. 2 with output means that only some files could not be read.
  if (code !== 0 && code !== 1 && !sawOutput) throw new Error((await errors).join("").trim() || "ripgrep failed.");
}

function ignoreArgs(base: string, home: string): string[] {
  const inRepository = existsSync(join(projectRoot(base), ".git"));
  const passesHome = base !== home && isInside(base, home);
  return [
    // In a repository, this would also apply the .gitignore files above it, which git does not.
    ...(inRepository ? [] : ["--no-require-git"]),
    // Permission to search a directory does not cover tenon's keys and sessions under it.
    ...(passesHome ? [`--glob=!/${relative(base, home).replace(/[\\*?[\]{} ]/g, "\\$&")}/`] : []),
  ];
}

// A name may hold a line feed, so it ends only at a NUL, or at ripgrep's note on a binary file.
const FILE = /\.\/([^\0]*)\0/gy;
const LINE = /\.\/([^\0]*?)(?:\0([^\n]*)|: ((?:WARNING: stopped searching )?binary file [^\n\0]*))\n/gy;

/** The whole records in each chunk of output. */
async function* recordsOf(output: Readable, record: RegExp): AsyncGenerator<RegExpExecArray[]> {
  let pending = "";
  for await (const chunk of output.setEncoding("utf8") as AsyncIterable<string>) {
    pending += chunk;
    const records = [...pending.matchAll(record)];
    const last = records.at(-1);
    if (last) pending = pending.slice(last.index + last[0].length);
    yield records;
  }
}
