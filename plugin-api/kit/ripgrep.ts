import { basename, dirname, relative } from "node:path";
import picomatch from "picomatch";
import { Processes } from "../processes.ts";
import type { ToolContext } from "../tools.ts";
import { Workspace } from "../workspace.ts";
import { isInside } from "./paths.ts";
import { existingPath } from "./tool-paths.ts";

export interface Search {
  readonly args: readonly string[];
  /** The file or directory, as the model typed it. */
  readonly path: string;
  /** Without a `/` it matches names at any depth. ripgrep's own globs would bring ignored files back. */
  readonly glob: string | undefined;
  /** Gets the file, as the model should see it, and the rest of the line. Returning false stops the search. */
  readonly onLine: (file: string, rest: string) => boolean;
}

const COMMON_ARGS = ["--no-config", "--hidden", "--no-require-git", "--glob=!.git"];

function matcherFor(glob: string | undefined): (file: string) => boolean {
  if (!glob) return () => true;
  const matches = picomatch(glob, { dot: true });
  return (file) => matches(glob.includes("/") ? file : basename(file));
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
  const wanted = matcherFor(glob);

  const enough = new AbortController();
  const child = await scope.use(Processes).spawn({
    argv: [rgPath, ...COMMON_ARGS, ...args, "--", operand],
    cwd: base,
    owner: scope,
    signal: AbortSignal.any([signal, enough.signal]),
  });
  child.stdin.end();
  const errors = child.stderr.setEncoding("utf8").toArray();
  let [partial, sawOutput] = ["", false];
  for await (const chunk of child.stdout.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines.filter((text) => text.startsWith("./"))) {
      const [file = "", ...rest] = line.slice(2).split("\0");
      sawOutput = true;
      if ((wanted(file) || (prefix && wanted(prefix + file))) && !onLine(prefix + file, rest.join("\0")))
        return enough.abort();
    }
  }
  const { code } = await child.exit;
  signal.throwIfAborted();
  // 1 means no match. 2 with output means that only some files could not be read.
  if (code !== 0 && code !== 1 && !sawOutput) throw new Error((await errors).join("").trim() || "ripgrep failed.");
}
