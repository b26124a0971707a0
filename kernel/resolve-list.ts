import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  ModuleLoaders,
  PluginSources,
  UsageError,
  type FoundPlugin,
  type ListEntry,
  type LoaderClaims,
  type Origin,
  type PluginSourceData,
  type SourceRequest,
} from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { pluginsIn } from "tenon/plugin-api/kit/plugin-paths";
import { assemble, configure, type Foundation } from "./assembly.ts";
import { declaredEntries } from "./declarations.ts";
import type { Installation } from "./installation.ts";
import { createModuleLoader } from "./modules.ts";
import { listBuiltins, PluginList, type Defaults } from "./plugin-list.ts";
import type { Registry } from "./registry.ts";
import { pluginEntries } from "./settings/files.ts";
import type { SettingsLayer } from "./settings/layers.ts";
import { readAnyPlugin } from "./sources.ts";

const declared = <Data>({ builtins }: Installation, point: string): [string, Data][] =>
  builtins.flatMap(({ manifest }) => declaredEntries(manifest, point) as [string, Data][]);

/** The settings in which plugin sources list things. */
export const sourceSettings = (installation: Installation): string[] =>
  declared<PluginSourceData>(installation, PluginSources.name).flatMap(([, { setting }]) => setting ?? []);

/** Stacks the built-ins, the user's plugins, the trusted project's, and those named by flags. */
export async function resolveList(
  whole: Foundation,
  files: readonly SettingsLayer[],
  defaults: Defaults,
  flagged: readonly string[],
): Promise<PluginList> {
  const { installation, host } = whole;
  const written = [
    ...files.flatMap(pluginEntries).filter(({ spec }) => defaults === "all" || spec.startsWith("-")),
    ...flagged.map((spec): ListEntry => ({ spec, base: host.cwd, origin: "flag", from: "the command line" })),
  ];
  const builtins = installation.builtins.filter(({ manifest: { id } }) => {
    const last = written.findLast(({ spec }) => [`builtin:${id}`, `-builtin:${id}`, `-${id}`].includes(spec));
    return !last?.spec.startsWith("-");
  });
  const foundation = { ...whole, installation: { ...installation, builtins } };
  const loaderFor = createModuleLoader(whole);
  const list = new PluginList(
    listBuiltins(installation.builtins, defaults),
    async (entry) => (await expand(entry, whole)).map((plugin) => ({ ...plugin, load: loaderFor(plugin) })),
    host,
  );

  let entries = defaults === "all" ? [...discover(foundation), ...written] : written;
  let registry: Registry | undefined;
  for (const [name, data] of declared<PluginSourceData>(foundation.installation, PluginSources.name)) {
    const claimed = entries.filter((entry) => claims(data, entry));
    const items = defaults === "all" ? files.flatMap((file) => itemsOf(file, data.setting)) : [];
    if (claimed.length + items.length === 0 && !data.flags?.some((flag) => whole.args?.has(flag))) continue;
    const { scope } = (registry ??= await builtinsOnly(whole, builtins, files));
    const found = await (await scope.list(PluginSources).get(name)?.load())?.find({ scope, entries: claimed, items });
    entries = merge(entries, claimed, found ?? []);
  }
  await list.apply(["user", "project", "flag"].flatMap((layer) => entries.filter(({ origin }) => origin === layer)));
  await registry?.dispose();
  return list;
}

/** What is in the `plugins` folders, and in those that module loaders claim. */
function discover(foundation: Foundation): ListEntry[] {
  const { installation, host } = foundation;
  const loaders = declared<LoaderClaims>(installation, ModuleLoaders.name);
  const folders = [[undefined, { folder: "plugins" }] as const, ...loaders];
  const inLayer = (origin: Origin, directory: string | undefined): ListEntry[] =>
    folders.flatMap(([loader, { folder }]) => {
      if (directory === undefined || folder === undefined) return [];
      const from = join(directory, folder);
      const read = (spec: string) => async () => [await readAnyPlugin(spec, foundation, loader)];
      return pluginsIn(from).map((spec) => ({ spec, base: from, origin, from, expand: read(spec) }));
    });
  return [...inLayer("user", host.home), ...inLayer("project", host.projectDir)];
}

async function expand(entry: ListEntry, foundation: Foundation): Promise<readonly FoundPlugin[]> {
  if (entry.expand) return entry.expand();
  const scheme = /^[a-z][a-z+]+:/.exec(entry.spec)?.[0];
  if (scheme === undefined) return [await readAnyPlugin(resolveTyped(entry.spec, entry.base), foundation)];
  throw new UsageError(`Cannot load the plugin ${entry.spec}: tenon has no resolver for "${scheme}" sources.`, {
    code: "plugin_not_found",
    remedy: "Give the path of a local copy.",
  });
}

function claims({ pattern, directories }: PluginSourceData, { spec, base, origin, expand }: ListEntry): boolean {
  if (expand || /^-|^\s*$/.test(spec)) return false;
  if (pattern !== undefined && new RegExp(pattern).test(spec)) return true;
  if (!directories || origin !== "flag") return false;
  return statSync(resolveTyped(spec, base), { throwIfNoEntry: false })?.isDirectory() ?? false;
}

function itemsOf({ source, origin, values }: SettingsLayer, setting = ""): SourceRequest["items"] {
  return [values[setting] ?? []]
    .flat()
    .map((value: unknown) => ({ value, base: dirname(source), origin, from: source }));
}

function merge(entries: ListEntry[], claimed: readonly ListEntry[], found: readonly ListEntry[]): ListEntry[] {
  const same = (a: ListEntry) => (b: ListEntry) => a.spec === b.spec && a.from === b.from;
  return [
    ...found.filter((entry) => !claimed.some(same(entry))),
    ...entries.flatMap((entry) => (claimed.includes(entry) ? found.filter(same(entry)) : entry)),
  ];
}

/** A short-lived registry for the sources. It honours the built-ins' settings; others cannot be validated yet. */
async function builtinsOnly(
  foundation: Foundation,
  on: Installation["builtins"],
  files: readonly SettingsLayer[],
): Promise<Registry> {
  const registry = assemble(listBuiltins(on, "all"), foundation);
  if (foundation.args) registry.scope.provide(Args, foundation.args);
  const keys = on.flatMap(({ manifest }) => Object.keys(manifest.settings ?? {}));
  const known = files.map((file) => ({
    ...file,
    values: Object.fromEntries(Object.entries(file.values).filter(([key]) => keys.includes(key))),
  }));
  await configure(registry, foundation, known);
  return registry;
}
