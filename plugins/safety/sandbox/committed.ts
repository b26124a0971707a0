import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "tenon/plugin-api/kit/links";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { gitDirOf } from "./git-layout.ts";

const MAX_BYTES = 1024 * 1024;

/**
 * Knows the files whose very content git holds, such as a test's key. Hiding one keeps nothing secret, since
 * `git show` prints it, and would make git take it for changed. A command cannot fake this without the content.
 */
export class Committed {
  readonly #known = new Map<string, { stamp: string; isHeld: boolean }>();

  has(path: string): boolean {
    const stats = entryAt(path);
    if (!stats?.isFile() || stats.size > MAX_BYTES) return false;
    const stamp = `${stats.ino} ${stats.ctimeMs}`;
    const known = this.#known.get(path);
    const isHeld = known?.stamp === stamp ? known.isHeld : isInIndex(path);
    this.#known.set(path, { stamp, isHeld });
    return isHeld;
  }
}

function isInIndex(path: string): boolean {
  try {
    const index = join(gitDirOf(join(projectRoot(path), ".git")), "index");
    if (!entryAt(index)?.isFile()) return false;
    const content = readFileSync(path);
    return readFileSync(index).includes(createHash("sha1").update(`blob ${content.length}\0`).update(content).digest());
  } catch {
    return false;
  }
}
