import { existsSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { isInside } from "tenon/plugin-api/kit/paths";
import { dataDirectory } from "tenon/plugin-api/kit/plugin-paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { changeWhereSaved } from "tenon/plugin-api/kit/saved-settings";
import { notListed, optionsOf, saveEntries, targetLayer, type Item } from "./entries.ts";
import { prune } from "./install.ts";
import { listPackages, matches, summaryOf } from "./listed.ts";
import { changeLock } from "./lock.ts";
import { Store } from "./store.ts";

export async function removeCommand(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const [typed = ""] = [...args.positionals, ...args.literals];
  const { home, projectDir } = scope.use(Host);
  const layer = targetLayer(scope);
  const named = (await listPackages(scope)).filter((entry) => matches(scope, entry, typed));
  const entries = named.filter(({ origin }) => origin === layer.origin);
  const [first] = entries;
  if (!first) {
    const elsewhere = layer.origin === "user" ? "It is the project's: add --local." : "It is yours: leave out --local.";
    throw notListed(typed, named.length > 0 ? elsewhere : undefined);
  }

  const sources = entries.map(({ options }) => options.source);
  const without = (items: Item[]): Item[] => items.filter((item) => !sources.includes(optionsOf(item).source));
  if (layer.origin === "user") await saveEntries(scope, "user", without);
  else await changeWhereSaved(scope, "packages", (items) => without(items as Item[]), ["project", "local"]);
  if (entries.some(({ locked }) => locked)) {
    await changeLock(scope, layer, Object.fromEntries(sources.map((source) => [source, undefined])));
    prune(new Store(scope), first.name, [home, projectDir ?? home]);
  }
  const ids = first.found?.parts.flatMap(({ plugin }) => plugin?.manifest.id ?? []) ?? [];
  // An id may come from the package's name, which is anyone's to choose.
  const data = ids
    .map((id) => dataDirectory(home, id))
    .filter((path) => isInside(dataDirectory(home, ""), dirname(path)));
  if (args.has("purge")) for (const path of data) rmSync(path, { recursive: true, force: true });
  const kept = args.has("purge") ? [] : data.filter((path) => existsSync(path));
  const note = kept.map((path) => `Its data stays in ${path}.\n`).join("");
  printReport(scope, { ...summaryOf(first, first.found, first.locked), kept }, `Removed ${first.name}.\n${note}`);
}
