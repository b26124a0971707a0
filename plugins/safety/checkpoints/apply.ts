import { chmodSync, mkdirSync, renameSync, rmdirSync, rmSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, messageOf, TenonError } from "tenon/plugin-api";
import type { Restoration } from "tenon/plugin-api/checkpoints";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { Step } from "./records.ts";
import { ABSENT, blobOf, isDirectory, isFile, modeOf, obstacleTo } from "./states.ts";
import type { Store } from "./store.ts";

function requireRealParents(path: string): void {
  const obstacle = obstacleTo(path);
  if (obstacle) throw new TenonError(`${obstacle} is no longer a directory`, { code: "path_blocked" });
}

/** Renames a new entry into place, so that nothing is written through a link, hard or symbolic. */
function place(path: string, create: (temporary: string) => void): void {
  requireRealParents(path);
  mkdirSync(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.tenon-${randomHex(12)}.tmp`);
  try {
    create(temporary);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

export function placeFile(path: string, bytes: Buffer, mode: number): void {
  place(path, (temporary) => {
    writeFileSync(temporary, bytes, { flag: "wx", mode: 0o600 });
    chmodSync(temporary, mode);
  });
}

/** Takes each path from `from`, where it is now, to `to`. Returns those that could not be taken there. */
export function applySteps(store: Store, steps: readonly Step[]): Restoration["skipped"] {
  const failures = new Map<string, string>();
  const downwards = steps.toSorted((a, b) => a.path.length - b.path.length);
  const pass = (order: readonly Step[], act: (step: Step) => void): void => {
    for (const step of order) {
      try {
        if (!failures.has(step.path)) act(step);
      } catch (error) {
        failures.set(step.path, codeOf(error) === "ENOTEMPTY" ? "it holds other files" : messageOf(error));
      }
    }
  };

  // Directories stay open to their owner until all inside them is done.
  pass(downwards, ({ path, from }) => {
    if (isDirectory(from)) chmodSync(path, modeOf(from) | 0o700);
  });
  pass(downwards.toReversed(), clear);
  pass(downwards, (step) => fill(store, step));
  pass(downwards.toReversed(), ({ path, to }) => {
    if (isDirectory(to)) chmodSync(path, modeOf(to));
  });
  return [...failures].map(([path, reason]) => ({ path, reason }));
}

function clear({ path, from, to }: Step): void {
  if (from === ABSENT || (to !== ABSENT && isDirectory(from) === isDirectory(to))) return;
  requireRealParents(path);
  if (isDirectory(from)) rmdirSync(path);
  else unlinkSync(path);
}

function fill(store: Store, { path, to }: Step): void {
  const blob = blobOf(to);
  if (isDirectory(to)) {
    requireRealParents(join(path, "child"));
    mkdirSync(path, { recursive: true });
  } else if (blob && isFile(to)) placeFile(path, store.get(blob), modeOf(to));
  else if (blob) place(path, (temporary) => symlinkSync(store.get(blob), temporary));
}
