// Reads the resources of one kind, and settles which of a name is used.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, sep } from "node:path";
import { UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import type { ResourcePath } from "../resources.ts";
import type { Scope } from "../scope.ts";
import { FrontMatter } from "./front-matter.ts";
import { readUserFile, reasonOf } from "./user-files.ts";

const MAX_DEPTH = 6;

export interface ResourceFile {
  readonly path: string;
  readonly matter: FrontMatter;
  /** The file's name without its extension or, for a marker file, its directory's. */
  readonly stem: string;
  /** The directories between the place and the file. */
  readonly folders: readonly string[];
}

export interface Found {
  readonly name: string;
  readonly description: string;
  readonly source: string;
  /** Absent for what is built in. */
  readonly path?: string;
}

export interface Format<T> {
  /** Names one to the user. */
  readonly noun: string;
  /** A directory with this file is one resource. Loose files then count only directly in a place. */
  readonly marker?: string;
  /** The names of its files. The default is Markdown's. */
  readonly file?: RegExp;
  /** Throws for a file that cannot be used. */
  read(file: ResourceFile): T;
}

export interface Resources<T> {
  readonly byName: ReadonlyMap<string, T & Found>;
  /** Those that lost a clash of names. */
  readonly shadowed: readonly (T & Found)[];
}

type Located = Pick<ResourceFile, "path" | "folders">;

/** A faulty file is named in a warning and left out, unless a flag named that very file. `builtIn` loses any clash. */
export function readResources<T extends Omit<Found, "source">>(
  scope: Scope,
  places: readonly ResourcePath[],
  format: Format<T>,
  builtIn: readonly (T & Found)[] = [],
): Resources<T> {
  const [byName, shadowed] = [new Map<string, T & Found>(), [] as (T & Found)[]];
  const add = (item: T & Found): void => {
    const winner = byName.get(item.name);
    if (!winner) byName.set(item.name, item);
    else if (!winner.path || !item.path || realpathSync(winner.path) !== realpathSync(item.path)) shadowed.push(item);
  };
  const warn = (message: string): void => scope.use(Host).warn(message);
  for (const place of places) {
    const isFlagged = (path: string): boolean => place.origin === "flag" && path === place.path;
    const fail = (path: string, cause: unknown): void => {
      const problem = `${format.noun} ${path}: ${reasonOf(cause, path).replace(/\.?$/, ".")}`;
      if (!isFlagged(path)) return scope.use(Host).warn(`Left out the ${problem}`, cause);
      throw new UsageError(`Cannot use the ${problem}`, { code: "malformed_file", remedy: "Correct the file." });
    };
    for (const { path, folders } of filesAt(place.path, format, fail)) {
      try {
        const matter = new FrontMatter(readUserFile(path, { mayBePipe: isFlagged(path), warn }));
        const name = basename(path);
        const stem = isNamed(name, format.marker) ? basename(dirname(path)) : basename(name, extname(name));
        add({ ...format.read({ path, folders: place.folders ?? folders, matter, stem }), path, source: place.source });
      } catch (error) {
        fail(path, error);
      }
    }
  }
  for (const item of builtIn) add(item);
  return { byName, shadowed };
}

const isNamed = (name: string, marker: string | undefined): boolean => name.toLowerCase() === marker?.toLowerCase();

function filesAt(
  place: string,
  { marker, file = /\.md$/i }: Format<unknown>,
  fail: (path: string, error: unknown) => void,
): Located[] {
  const [found, seen] = [[] as Located[], new Set<string>()];
  function walk(directory: string, folders: readonly string[]): void {
    const usual = directory + sep + marker;
    if (marker && existsSync(usual)) return void found.push({ path: usual, folders });
    const real = realpathSync.native(directory);
    if (seen.has(real) || folders.length > MAX_DEPTH) return;
    seen.add(real);
    const entries = readdirSync(directory, { withFileTypes: true }).filter(
      ({ name }) => !/^[.#~]|^node_modules$/.test(name),
    );
    const marked = entries.find(({ name }) => isNamed(name, marker));
    for (const entry of marked ? [marked] : entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = directory + sep + entry.name;
      try {
        const kind = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
        if (!kind) throw new Error("it is a link to nothing");
        const isLoose = file.test(entry.name) && !/^readme\./i.test(entry.name) && !(marker && folders.length > 0);
        if (kind.isDirectory()) walk(path, [...folders, entry.name]);
        else if (marked || isLoose) found.push({ path, folders });
      } catch (error) {
        fail(path, error);
      }
    }
  }
  try {
    if (statSync(place).isDirectory()) walk(place, []);
    else found.push({ path: place, folders: [] });
  } catch (error) {
    fail(place, error);
  }
  return found;
}

/** A name as a slash command or a flag can take it. */
export function usableName(text: string): string {
  const name = text.normalize().trim().replace(/\s+/g, "-");
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_:.-]{0,63}$/u.test(name)) return name;
  throw new Error(`its name, "${text}", must be up to 64 letters, digits, dots and hyphens`);
}
