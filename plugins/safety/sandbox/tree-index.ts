import { readdirSync, watch, type Dirent, type FSWatcher } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { entryAt } from "tenon/plugin-api/kit/links";

/** Leaves the user's editor its share of the system's watches. Further directories are checked by their times. */
const MAX_WATCHES = 30_000;
/** The kernel drops events without a word once 16,384 are waiting. */
const TRUSTED_EVENTS = 8000;

export interface Verdict<Kind> {
  readonly kind?: Kind | undefined;
  readonly descend: boolean;
}

export type Classify<Kind> = (path: string, entry: Dirent) => Verdict<Kind>;

interface Directory {
  readonly stamp: string | undefined;
  readonly watcher: FSWatcher | undefined;
  children: Set<string>;
  found: string[];
}

function stampOf(path: string): string | undefined {
  const stats = entryAt(path);
  return stats?.isDirectory() ? `${stats.ino} ${stats.ctimeMs}` : undefined;
}

/** The paths of interest under a directory. It is walked once; after that only what has changed is read again. */
export class TreeIndex<Kind> {
  readonly found = new Map<string, Kind>();
  /** Directories that could not be listed. */
  readonly unread = new Set<string>();
  readonly #classify: Classify<Kind>;
  readonly #directories = new Map<string, Directory>();
  readonly #unwatched = new Set<string>();
  readonly #changed = new Set<string>();
  readonly #root: string;
  #events = 0;

  constructor(root: string, classify: Classify<Kind>) {
    this.#root = root;
    this.#classify = classify;
    this.#read(root);
  }

  /** Lets the events of all that has happened so far arrive. The first turn may end before any is polled. */
  static async settle(): Promise<void> {
    await nextTurn();
    await nextTurn();
  }

  refresh(): void {
    const unsure =
      this.#events > TRUSTED_EVENTS ? this.#directories.keys() : [this.#root, ...this.#unwatched, ...this.unread];
    for (const path of unsure) if (stampOf(path) !== this.#directories.get(path)?.stamp) this.#changed.add(path);
    for (const path of this.#changed) if (this.#directories.has(path)) this.#read(path);
    this.#changed.clear();
    this.#events = 0;
  }

  close(): void {
    this.#forget(this.#root);
  }

  #read(path: string): void {
    const before = this.#directories.get(path);
    const stamp = stampOf(path);
    // The path may name another directory by now, so its watch is made anew, before it is listed.
    const directory: Directory = {
      stamp,
      watcher: stamp ? this.#watch(path) : undefined,
      children: new Set(),
      found: [],
    };
    before?.watcher?.close();
    for (const old of before?.found ?? []) this.found.delete(old);
    this.#directories.set(path, directory);
    if (directory.watcher) this.#unwatched.delete(path);
    else this.#unwatched.add(path);
    for (const entry of stamp ? this.#list(path) : []) {
      const child = `${path}/${entry.name}`;
      const { kind, descend } = this.#classify(child, entry);
      if (kind !== undefined) {
        this.found.set(child, kind);
        directory.found.push(child);
      }
      if (descend && entry.isDirectory()) directory.children.add(child);
    }
    for (const old of before?.children ?? []) if (!directory.children.has(old)) this.#forget(old);
    for (const child of directory.children) {
      const known = this.#directories.get(child);
      if (!known || known.stamp !== stampOf(child)) this.#read(child);
    }
  }

  #list(path: string): Dirent[] {
    try {
      this.unread.delete(path);
      return readdirSync(path, { withFileTypes: true });
    } catch {
      this.unread.add(path);
      return [];
    }
  }

  #watch(path: string): FSWatcher | undefined {
    // Elsewhere, events come late.
    if (process.platform !== "linux" || this.#directories.size > MAX_WATCHES) return undefined;
    try {
      return watch(path, { persistent: false }, (event) => {
        this.#events++;
        if (event === "rename") this.#changed.add(path);
      }).on("error", () => this.#unwatched.add(path));
    } catch {
      return undefined;
    }
  }

  #forget(path: string): void {
    const directory = this.#directories.get(path);
    if (!directory) return;
    directory.watcher?.close();
    for (const old of directory.found) this.found.delete(old);
    for (const set of [this.#directories, this.#unwatched, this.unread]) set.delete(path);
    for (const child of directory.children) this.#forget(child);
  }
}
