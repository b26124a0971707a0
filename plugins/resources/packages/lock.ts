import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Settings, UsageError, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { fileOf, type Entry } from "./entries.ts";

const LOCK_FILE = "packages-lock.json";
const LOCK_VERSION = 1;

export interface Locked {
  readonly name: string;
  readonly version: string;
  /** For a git source. */
  readonly commit?: string | undefined;
  /** Of the package's own files, as they were fetched. */
  readonly hash: string;
  /** Its directory in the store, which follows from all the rest. */
  readonly id: string;
  /** The `packages` of npm's own lock file. */
  readonly dependencies?: Readonly<Record<string, unknown>> | undefined;
}

/** By the source as the settings spell it. */
export type Lock = Record<string, Locked>;

const isLocked = (value: unknown): boolean =>
  isRecord(value) &&
  ["name", "version", "hash", "id"].every((key) => typeof value[key] === "string") &&
  /^\w[\w.-]*$/.test(String(value["id"])) &&
  (value["commit"] === undefined || /^[0-9a-f]+$/.test(value["commit"] as string));

function parseLock(text: string, file: string): Lock {
  if (text === "") return {};
  const data = parseJsonc(text, file);
  const packages = valueAt(data, ["packages"]);
  const isOurs = valueAt(data, ["lockVersion"]) === LOCK_VERSION;
  if (isOurs && isRecord(packages) && Object.values(packages).every(isLocked)) return packages as Lock;
  throw new UsageError(`${file} is damaged, or was written by a later tenon.`, {
    code: "malformed_file",
    remedy: "Restore it or update tenon. To choose the versions afresh, delete it and run `tenon install`.",
  });
}

export function readLock(directory: string): Lock {
  const file = join(directory, LOCK_FILE);
  return existsSync(file) ? parseLock(readFileSync(file, "utf8"), file) : {};
}

/** Sets entries, or with nothing removes them. */
export async function changeLock(
  scope: Scope,
  layer: Pick<Entry, "origin" | "base">,
  changes: Record<string, Locked | undefined>,
): Promise<void> {
  await scope.use(Settings).saveBeside(fileOf(layer), LOCK_FILE, (text) => {
    const all = Object.entries({ ...parseLock(text, join(layer.base, LOCK_FILE)), ...changes });
    const packages = Object.fromEntries(all.toSorted(([a], [b]) => (a < b ? -1 : 1)));
    return `${JSON.stringify({ lockVersion: LOCK_VERSION, packages }, null, 2)}\n`;
  });
}
