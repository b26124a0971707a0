// Finds the files that a command's words mean. This is the only part of judging a command that looks at the disk.
import { lstatSync, readdirSync, type Dirent } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import picomatch from "picomatch";
import type { Places } from "../concern.ts";
import type { Outline } from "./outline.ts";
import type { Operand } from "./programs.ts";
import { isKnown, type Word } from "./words.ts";

export interface Located {
  readonly use: Operand["use"];
  readonly path: string;
  readonly typed: string;
  readonly exists: boolean;
}

export interface Reach {
  readonly files: readonly Located[];
  /** It reads or writes files that could not all be found. */
  readonly isPartial: boolean;
  /** It may work in a directory other than the working one and the root. */
  readonly wanders: boolean;
}

const MAX_DIRECTORIES = 16;
const MAX_FILES = 20_000;
const NOT_SEARCHED = new Set(["node_modules", ".git"]);

function entriesOf(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** `..` stays in, since after a link it does not mean what it seems to. */
function spelled({ value, source }: Word, directory: string, { userHome }: Places): string {
  if (/^~(\/|$)/.test(source)) return userHome + value.slice(1);
  return isAbsolute(value) ? value : `${directory}/${value}`;
}

/** `cd` may fail or sit in a subshell, so each earlier directory stays possible. */
function directoriesOf({ moves }: Outline, places: Places): { directories: string[]; isLost: boolean } {
  let directories = [places.cwd];
  for (const word of moves) {
    if (word.kind !== "literal" || directories.length > MAX_DIRECTORIES) return { directories, isLost: true };
    const next = directories.map((directory) => spelled(word, directory, places));
    directories = [...new Set([...directories, ...next.flatMap((path) => [resolve(path), places.real(path)])])];
  }
  return { directories, isLost: false };
}

function expand(word: Word, directory: string, places: Places): string[] {
  const whole = spelled(word, directory, places);
  if (word.kind === "literal") return [whole];
  const tail = /^~\//.test(word.source) ? word.value.slice(2) : word.value;
  let found = [whole.slice(0, whole.length - tail.length)];
  for (const segment of tail.split("/")) {
    const options = { nobrace: true, noextglob: true, posix: true, flags: "s" };
    const matches = /[*?[]/.test(segment) && picomatch(segment.replace(/[()|+@]|^!/g, "\\$&"), options);
    found = found.slice(0, MAX_FILES + 1).flatMap((base) => {
      const names = matches ? entriesOf(base).flatMap(({ name }) => (matches(name) ? [name] : [])) : [segment];
      return names.map((name) => `${base}${name}/`);
    });
  }
  return found.length > 0 ? found.map((path) => path.slice(0, -1)) : [whole];
}

/** Links are left out, as searches do not follow them. */
function addContents(files: Located[], directory: string, withDotFiles: boolean): void {
  for (const entry of entriesOf(directory)) {
    if (files.length > MAX_FILES) return;
    if (entry.isSymbolicLink() || NOT_SEARCHED.has(entry.name) || (!withDotFiles && entry.name.startsWith(".")))
      continue;
    const path = join(directory, entry.name);
    if (entry.isDirectory()) addContents(files, path, withDotFiles);
    else files.push({ use: "mention", path, typed: path, exists: true });
  }
}

/** With `confined`, the sandbox hides guarded files from searches, so directories need no walk. */
export function locate(outline: Outline, places: Places, confined: boolean): Reach {
  const { directories, isLost } = directoriesOf(outline, places);
  const files: Located[] = [];
  const partWords = new Set(outline.parts.flatMap(({ words }) => words));
  let isPartial = isLost;
  for (const { word, use } of outline.operands) {
    // A program with a computed argument does not count as read-only, so only redirections are left.
    if (!isKnown(word) && !partWords.has(word) && use !== "mention") isPartial = true;
    if (!isKnown(word) || files.length > MAX_FILES) continue;
    for (const spelling of new Set(directories.flatMap((directory) => expand(word, directory, places)))) {
      const file = { use, typed: resolve(spelling), exists: exists(spelling) };
      const path = file.exists || use === "write" || use === "change" ? places.real(spelling) : file.typed;
      files.push({ ...file, path });
      if (use.startsWith("search") && file.exists && !confined) addContents(files, path, use === "search");
    }
  }
  // A file named like an option becomes one when a glob finds it.
  const globs = [...partWords].filter(({ kind, value }) => kind === "glob" && /^[-*?[]/.test(value));
  isPartial ||=
    globs.length > 0 && directories.some((directory) => entriesOf(directory).some(({ name }) => name.startsWith("-")));
  return {
    files,
    isPartial: isPartial || files.length > MAX_FILES,
    wanders: isLost || directories.some((directory) => directory !== places.cwd && directory !== places.root),
  };
}
