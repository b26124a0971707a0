import { accessSync, constants, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, TenonError } from "../errors.ts";
import type { Awaitable } from "../scope.ts";
import { replaceFile } from "./replace-file.ts";

/**
 * Rewrites a small shared file so that concurrent processes keep each other's changes and a crash
 * leaves the old content whole. A link is followed. `change` gets "" for a new file, which is private.
 */
export async function updateLockedFile(file: string, change: (text: string) => Awaitable<string>): Promise<void> {
  const { default: lockfile } = await import("proper-lockfile");
  const target = writablePath(file);
  const retries = { retries: 150, minTimeout: 10, maxTimeout: 250, randomize: true };
  const release = await lockfile.lock(target, { realpath: false, retries });
  try {
    replaceFile(target, await change(existsSync(target) ? readFileSync(target, "utf8") : ""), 0o600);
  } finally {
    await release();
  }
}

/** Whether an update is under way, or was when its process died. */
export const isLocked = (file: string): boolean => existsSync(`${existsSync(file) ? realpathSync(file) : file}.lock`);

/** Checked first, since the lock would take a read-only directory for a busy one and keep trying. */
function writablePath(file: string): string {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const target = existsSync(file) ? realpathSync(file) : file;
    accessSync(dirname(target), constants.W_OK);
    return target;
  } catch (cause) {
    const remedy = "Make its directory writable.";
    throw new TenonError(`Cannot write ${file}: ${messageOf(cause)}`, { code: "unwritable_file", remedy, cause });
  }
}
