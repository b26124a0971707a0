import { codeOf, explain, UsageError, type Host } from "tenon/plugin-api";
import type { LoadedPlugin, Registry } from "./registry.ts";

/** Throws for two providers of one service, and for plugins that need each other. */
export function checkGraph(registry: Registry): void {
  const checked = new Set<LoadedPlugin>();
  const visit = (plugin: LoadedPlugin, path: readonly LoadedPlugin[]): void => {
    if (path.includes(plugin)) throw cycleError([...path.slice(path.indexOf(plugin)), plugin]);
    if (checked.has(plugin)) return;
    for (const service of plugin.manifest.provides ?? []) {
      const first = registry.findProvider(service);
      if (first && first !== plugin) throw registry.duplicateService(service, first, plugin);
    }
    for (const service of plugin.manifest.needs ?? []) {
      const provider = registry.findProvider(service);
      if (provider) visit(provider, [...path, plugin]);
    }
    checked.add(plugin);
  };
  for (const plugin of registry.usable().filter(({ manifest }) => manifest.provides)) visit(plugin, []);
}

function cycleError(cycle: readonly LoadedPlugin[]): UsageError {
  return new UsageError(`These plugins need each other: ${cycle.map(({ name }) => name).join(" -> ")}.`, {
    code: "plugin_cycle",
    remedy: `Move one of the services from "needs" to "optional", and load it when it is used.`,
  });
}

/** Leaves out each plugin whose needs cannot be met, and then those that needed it. */
export function skipUnmet(registry: Registry): LoadedPlugin[] {
  const unmet = registry.usable().filter((plugin) => {
    const missing = plugin.manifest.needs?.find((service) => !registry.offers(service));
    if (missing === undefined) return false;
    registry.mark(plugin, "skipped", registry.missingService(missing, "it").message.slice(0, -1));
    return true;
  });
  return unmet.length > 0 ? [...unmet, ...skipUnmet(registry)] : [];
}

/** A plugin that fails is reported and skipped, unless a flag named it or it was to guard something. */
export async function startEach(
  registry: Registry,
  host: Host,
  wanted: (plugin: LoadedPlugin) => boolean,
): Promise<void> {
  for (const plugin of registry.usable().filter(wanted)) {
    await registry.activate(plugin).catch((error: unknown) => {
      if (plugin.origin === "flag" || plugin.manifest.safety || codeOf(error) === "guard_unavailable") throw error;
      host.warn(explain(error), error);
    });
  }
}

/** Activates the plugins that cannot wait for first use: eager ones, and those named by a flag. */
export async function startPlugins(registry: Registry, host: Host): Promise<void> {
  await startEach(registry, host, ({ manifest }) => manifest.eager === true);
  const skipped = skipUnmet(registry);
  for (const plugin of registry.plugins.filter(({ origin, state }) => origin === "flag" && state !== "off")) {
    await registry.activate(plugin);
  }
  const [first, ...rest] = skipped;
  if (!first) return;
  const others = rest.length > 0 ? ` Also left out: ${rest.map(({ name }) => name).join(", ")}.` : "";
  host.warn(`Left out ${first.name}: ${first.reason}.${others}`);
}
