import { explain, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { checkFit, checkPackage } from "./checks.ts";
import {
  fileOf,
  identityOfEntry,
  itemOf,
  optionsOf,
  portable,
  saveEntries,
  sourceOf,
  targetLayer,
  type Entry,
} from "./entries.ts";
import { install } from "./install.ts";
import { isFilter, listPackages, summaryOf, type Listed } from "./listed.ts";
import { openLocal } from "./local.ts";
import { changeLock, readLock, type Locked } from "./lock.ts";
import { fromMarketplace } from "./marketplaces.ts";
import type { Package } from "./package.ts";
import { Programs } from "./programs.ts";
import { withoutSecrets } from "./source.ts";

export async function installCommand(scope: Scope): Promise<number> {
  const args = scope.use(Args);
  const [typed] = [...args.positionals, ...args.literals];
  const listed = await listPackages(scope);
  if (typed === undefined) return installListed(scope, listed);

  const host = scope.use(Host);
  const layer = targetLayer(scope);
  const source = portable(fromMarketplace(host, typed) ?? typed, host.cwd, layer);
  if (layer.origin === "project" && source !== withoutSecrets(source)) {
    const remedy = "Leave the user name and password out, and let git's credential helper supply them.";
    throw new UsageError("A project's settings are shared, so no secret goes into them.", {
      code: "bad_source",
      remedy,
    });
  }
  const entry: Entry = { ...layer, options: { source, ...(args.has("allow-scripts") && { allowScripts: true }) } };
  // A lock file that cannot be read cannot be changed either, which is better found out now.
  readLock(layer.base);
  const { found, locked } = await installEntry(scope, entry, listed);

  const sameName = listed.filter((other) => other.origin === layer.origin && other.name === found.name);
  const identities = [entry, ...sameName].map(identityOfEntry);
  const replaced: string[] = [];
  // The lock comes first: an entry there that the settings lack does no harm.
  if (locked) await changeLock(scope, layer, { [source]: locked });
  const file = await saveEntries(scope, fileOf(layer), (items) => {
    const old = items.filter((item) => identities.includes(identityOfEntry({ ...layer, options: optionsOf(item) })));
    replaced.push(...old.map((item) => optionsOf(item).source).filter((text) => text !== source));
    const { allowScripts: _scripts, autoload: _autoload, ...filters } = optionsOf(old[0] ?? source);
    const next = itemOf({ ...filters, ...entry.options });
    return old[0] === undefined
      ? [...items, next]
      : items.flatMap((item) => (item === old[0] ? next : old.includes(item) ? [] : item));
  });
  const stale = replaced.filter((text) => text in readLock(layer.base));
  if (stale.length > 0) await changeLock(scope, layer, Object.fromEntries(stale.map((text) => [text, undefined])));
  const parts = found.parts.map(({ kind, path, plugin }) => `  ${kind}: ${plugin?.manifest.id ?? path}\n`);
  printReport(
    scope,
    summaryOf(entry, found, locked),
    `Installed ${found.name} ${found.version} in ${file}.\n${parts.join("")}`,
  );
  return 0;
}

/** Without `locked`, it takes the newest version that the source allows. It changes no settings or lock file. */
export async function installEntry(
  scope: Scope,
  entry: Entry,
  listed: readonly Listed[],
  locked?: Locked,
): Promise<{ found: Package; locked?: Locked }> {
  const check = (found: Package): void => {
    const previous = listed.flatMap((other) => (other.name === found.name && other.found ? other.found.directory : []));
    checkFit(scope, found, previous);
  };
  const source = sourceOf(entry);
  if (source.kind !== "path") return install(new Programs(scope), entry, source, { locked, check });
  const found = await openLocal(scope, source.path);
  checkPackage(scope, found);
  check(found);
  return { found };
}

/** Installs what is missing or damaged, as it is locked. One failure does not stop the others. */
async function installListed(scope: Scope, listed: readonly Listed[]): Promise<number> {
  const installed: Record<string, unknown>[] = [];
  const needed = listed.filter((entry) => entry.problem !== undefined && !isFilter(entry, listed));
  for (const entry of needed) {
    try {
      const { found, locked } = await installEntry(scope, entry, listed, readLock(entry.base)[entry.options.source]);
      if (locked?.id !== entry.locked?.id) await changeLock(scope, entry, { [entry.options.source]: locked });
      installed.push(summaryOf(entry, found, locked));
    } catch (error) {
      scope.use(Host).warn(withoutSecrets(`${entry.name}: ${explain(error)}`), error);
    }
  }
  const lines = installed.map(({ name, version }) => `Installed ${String(name)} ${String(version)}.\n`);
  printReport(scope, installed, needed.length === 0 ? "All listed packages are installed.\n" : lines.join(""));
  return installed.length < needed.length ? 1 : 0;
}
