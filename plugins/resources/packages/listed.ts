import { explain, Host, type Scope } from "tenon/plugin-api";
import { configuredEntries, identityOfEntry, sourceOf, type Entry } from "./entries.ts";
import { openLocal } from "./local.ts";
import { readLock, type Locked } from "./lock.ts";
import type { Package } from "./package.ts";
import { withoutSecrets } from "./source.ts";
import { Store } from "./store.ts";

/** An entry of the settings, and what is on disk for it. */
export interface Listed extends Entry {
  readonly name: string;
  readonly locked: Locked | undefined;
  readonly found: Package | undefined;
  readonly problem: string | undefined;
}

export async function listPackages(scope: Scope): Promise<Listed[]> {
  const store = new Store(scope);
  const listed: Listed[] = [];
  for (const entry of configuredEntries(scope)) {
    let [locked, found, problem]: [Locked?, Package?, string?] = [];
    try {
      const source = sourceOf(entry);
      locked = source.kind === "path" ? undefined : readLock(entry.base)[entry.options.source];
      found = source.kind === "path" ? await openLocal(scope, source.path) : locked && (await store.open(locked.id));
      await found?.verify?.();
      if (!found) problem = "It is not installed. Run `tenon install`.";
    } catch (error) {
      problem = explain(error);
    }
    listed.push({ ...entry, name: found?.name ?? locked?.name ?? entry.options.source, locked, found, problem });
  }
  return listed;
}

/** Whether it only filters an entry of a lower layer. */
export const isFilter = (entry: Entry, all: readonly Entry[]): boolean =>
  entry.options.autoload === false &&
  all.slice(0, all.indexOf(entry)).some((other) => identityOfEntry(other) === identityOfEntry(entry));

/** By name, or by a source with or without its version. */
export function matches(scope: Scope, entry: Listed, typed: string): boolean {
  const wanted = identityOfEntry({ options: { source: typed }, base: scope.use(Host).cwd, origin: "flag" });
  return typed === entry.name || typed === entry.options.source || wanted === identityOfEntry(entry);
}

export function summaryOf(
  { options, origin }: Entry,
  found: Package | undefined,
  locked?: Locked,
): Record<string, unknown> {
  const { name, version } = found ?? locked ?? {};
  const { commit, hash } = locked ?? {};
  return { name, version, source: withoutSecrets(options.source), origin, commit, hash, directory: found?.directory };
}
