import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { sourceOf, type Entry } from "./entries.ts";
import type { Remote } from "./fetch.ts";
import { sha256 } from "./hash.ts";
import { install } from "./install.ts";
import { changeLock, type Locked } from "./lock.ts";
import type { Package } from "./package.ts";
import { Programs } from "./programs.ts";
import { withoutSecrets } from "./source.ts";

const DEADLINE_MS = 30_000;
const RETRY_MS = 3_600_000;

/** For `-e`, and for what a trusted project lists. A project's failure is remembered, so that it delays one start only. */
export async function installAtStart(scope: Scope, entry: Entry, locked: Locked | undefined): Promise<Package> {
  const source = sourceOf(entry) as Remote;
  if (entry.origin === "flag") return (await install(new Programs(scope), entry, source, { locked })).found;

  const host = scope.use(Host);
  const marker = join(
    host.home,
    "cache",
    "failed-installs",
    sha256(JSON.stringify([entry.base, entry.options, locked])),
  );
  if (Date.now() - (statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? 0) < RETRY_MS) {
    const remedy = "Run `tenon install` to try again.";
    throw new TenonError("it could not be installed a short while ago.", { code: "not_installed", remedy });
  }
  const programs = new Programs(scope, DEADLINE_MS);
  if (!programs.isOffline) host.warn(`Installing the project's package ${withoutSecrets(entry.options.source)}.`);
  try {
    const result = await install(programs, entry, source, { locked });
    if (result.locked.id !== locked?.id) await changeLock(scope, entry, { [entry.options.source]: result.locked });
    return result.found;
  } catch (error) {
    if (programs.isOffline) throw error;
    mkdirSync(dirname(marker), { recursive: true, mode: 0o700 });
    writeFileSync(marker, "");
    throw error;
  }
}
