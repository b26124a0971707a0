import { basename, dirname, relative } from "node:path";
import picomatch from "picomatch";
import { entryAt } from "tenon/plugin-api/kit/links";
import { pathMatcher } from "tenon/plugin-api/kit/path-globs";
import type { GuardedPaths } from "tenon/plugin-api/permissions";
import { isWithin, real } from "./backend.ts";
import { TreeIndex, type Classify } from "./tree-index.ts";

/** `git` is a `.git`, and `head` a file named HEAD, which may mark a bare repository. */
export type Kind = "secret" | "readOnly" | "git" | "head";

/** Lists of public certificates, without which pip and others cannot connect. */
const CERTIFICATES = "/**/{cacert,roots}.pem";
/** Outside the workspace, this reaches `~/code/project/.env`; in hidden directories, `~/.config/gh`. */
const [HOME_DEPTH, HIDDEN_DEPTH] = [3, 2];

/** Finds the guarded paths and the repositories: everywhere in the workspace, and near the top of the `nearby` directories. */
export class Survey {
  readonly isSecret: (path: string) => boolean;
  /** Whether a rule of the user's own hides a path. */
  readonly isRuled: (path: string) => boolean;
  readonly #isReadOnly: (path: string) => boolean;
  readonly #indexes: TreeIndex<Kind>[];
  readonly #roots: readonly string[];
  /** What the globs name outright, wherever it is. */
  readonly #named: string[];

  constructor(guarded: GuardedPaths, roots: readonly string[], nearby: readonly string[], skipped: readonly string[]) {
    const [isRead, isExcepted] = [pathMatcher(guarded.read), pathMatcher([...guarded.except, CERTIFICATES])];
    this.isRuled = pathMatcher(guarded.ruled);
    this.isSecret = (path) => isRead(path) && (!isExcepted(path) || this.isRuled(path));
    this.#isReadOnly = pathMatcher(guarded.write);
    this.#roots = roots;
    const bases = guarded.read
      .map((glob) => picomatch.scan(glob, { unescape: true }).base)
      .filter((base) => base.length > 1);
    this.#named = bases.filter((base) => this.isSecret(base) || this.isSecret(`${base}/\u0001`));
    const others = new Set([...nearby, ...bases.filter((base) => !this.#named.includes(base)).map(real)]);
    this.#indexes = [
      ...roots.map((root) => new TreeIndex(root, this.#inWorkspace(skipped))),
      ...[...others]
        .filter((top) => !isWithin(roots, top))
        .map((top) => new TreeIndex(top, this.#outside(top, [...roots, ...skipped]))),
    ];
  }

  async refresh(): Promise<void> {
    await TreeIndex.settle();
    for (const index of this.#indexes) index.refresh();
  }

  all(kind: Kind): string[] {
    const paths = this.#indexes.flatMap(({ found }) => [...found].flatMap(([path, is]) => (is === kind ? [path] : [])));
    return kind === "secret" ? [...paths, ...this.#named] : paths;
  }

  /** The workspace's directories that could hold anything, since they cannot be listed. */
  unread(): string[] {
    return this.#indexes
      .flatMap(({ unread }) => [...unread])
      .filter((path) => isWithin(this.#roots, path) && entryAt(path));
  }

  close(): void {
    for (const index of this.#indexes) index.close();
  }

  /** A directory counts only if all in it does: `.env` is also a common name for a Python environment. */
  #hides(path: string, isDirectory: boolean): boolean {
    return this.isSecret(isDirectory ? `${path}/\u0001` : path);
  }

  #inWorkspace(skipped: readonly string[]): Classify<Kind> {
    return (path, entry) => {
      const isDirectory = entry.isDirectory();
      if (entry.name === ".git") return { kind: "git", descend: false };
      if (this.#hides(path, isDirectory)) return { kind: "secret", descend: false };
      const descend = isDirectory && !skipped.includes(path);
      if (entry.name === ".tenon" || this.#isReadOnly(path)) return { kind: "readOnly", descend };
      return { kind: entry.name === "HEAD" ? "head" : undefined, descend };
    };
  }

  #outside(top: string, skipped: readonly string[]): Classify<Kind> {
    return (path, entry) => {
      const isDirectory = entry.isDirectory();
      if (this.#hides(path, isDirectory)) return { kind: "secret", descend: false };
      if (!isDirectory || skipped.includes(path)) return { descend: false };
      const isHidden = entry.name.startsWith(".") || basename(dirname(path)).startsWith(".");
      return { descend: relative(top, path).split("/").length < (isHidden ? HIDDEN_DEPTH : HOME_DEPTH) };
    };
  }
}
