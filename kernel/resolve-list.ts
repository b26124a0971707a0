import { join } from "node:path";
import { SourceResolvers, UsageError, type Origin } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { assemble, configure, type Foundation } from "./assembly.ts";
import { createModuleLoader } from "./modules.ts";
import { listBuiltins, PluginList, type Defaults, type ListEntry } from "./plugin-list.ts";
import { pluginEntries } from "./settings/files.ts";
import type { SettingsLayer } from "./settings/layers.ts";
import { discoverPlugins, readPlugin } from "./sources.ts";

/** Stacks the built-ins, the user's plugins, the trusted project's, and those named by flags. */
export async function resolveList(
  foundation: Foundation,
  files: readonly SettingsLayer[],
  defaults: Defaults,
  flagged: readonly string[],
): Promise<PluginList> {
  const { installation, host, schemas } = foundation;
  const loaderFor = createModuleLoader(foundation);
  const list = new PluginList(
    listBuiltins(installation.builtins, defaults),
    async (entry) => {
      const plugin = await readPlugin(await locate(entry, foundation, files), schemas);
      return { ...plugin, load: loaderFor(plugin) };
    },
    host,
  );
  const configured = [...entriesOf("user", host.home, files), ...entriesOf("project", host.projectDir, files)];
  await list.apply([
    ...configured.filter(({ spec }) => defaults === "all" || spec.startsWith("-")),
    ...flagged.map((spec): ListEntry => ({ spec, base: host.cwd, origin: "flag", from: "the command line" })),
  ]);
  return list;
}

function entriesOf(origin: Origin, directory: string | undefined, files: readonly SettingsLayer[]): ListEntry[] {
  if (directory === undefined) return [];
  const from = join(directory, "plugins");
  const discovered = discoverPlugins(from).map((spec) => ({ spec, base: from, origin, from }));
  return [...discovered, ...files.filter((file) => file.origin === origin).flatMap(pluginEntries)];
}

/** A source such as `npm:name` is resolved by a short-lived registry that has only the built-ins. */
async function locate(
  { spec, base }: ListEntry,
  foundation: Foundation,
  files: readonly SettingsLayer[],
): Promise<string> {
  const scheme = /^([a-z][a-z+]+):/.exec(spec)?.[1];
  if (scheme === undefined) return resolveTyped(spec, base);
  const registry = assemble(listBuiltins(foundation.installation.builtins, "all"), foundation);
  try {
    const resolver = registry.scope.list(SourceResolvers).get(scheme);
    if (!resolver) {
      throw new UsageError(`Cannot load the plugin ${spec}: tenon has no resolver for "${scheme}:" sources.`, {
        code: "plugin_not_found",
        remedy: "Give the path of a local copy.",
      });
    }
    await configure(
      registry,
      foundation,
      files.map((file) => builtinPart(file, foundation)),
    );
    const resolve = await resolver.load();
    return await resolve(spec);
  } finally {
    await registry.dispose();
  }
}

/** A resolver must honour settings such as the proxy. Those of other plugins cannot be validated yet. */
function builtinPart(file: SettingsLayer, { installation }: Foundation): SettingsLayer {
  const keys = installation.builtins.flatMap(({ manifest }) => Object.keys(manifest.settings ?? {}));
  return { ...file, values: Object.fromEntries(Object.entries(file.values).filter(([key]) => keys.includes(key))) };
}
