import { Host, Plugins, Schemas, Settings } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import type { Installation } from "./installation.ts";
import type { ListedPlugin } from "./plugin-list.ts";
import { Registry } from "./registry.ts";
import { assignmentLayer, environmentLayers, type SettingSchemas, type SettingsLayer } from "./settings/layers.ts";
import { KERNEL_SETTINGS, PluginTimeout, refuseFileOnlySettings } from "./settings/own.ts";
import { LayeredSettings } from "./settings/store.ts";
import { readAnyPlugin } from "./sources.ts";
import type { ProjectTrust } from "./trust.ts";

/** What is known before the plugin list is. */
export interface Foundation {
  readonly installation: Installation;
  readonly host: Host;
  readonly schemas: Schemas;
  readonly trust: ProjectTrust;
  readonly hostSettings: SettingSchemas;
  readonly args: Args | undefined;
  readonly reload: Plugins["reload"];
  /** Whether plugins were loaded earlier in this process. */
  readonly again: boolean;
}

export interface Overrides {
  /** Each is `key=value`. */
  readonly assignments?: readonly string[];
  readonly layers?: readonly SettingsLayer[];
}

/** A registry of these plugins, with the kernel's own services but for the settings. */
export function assemble(plugins: readonly ListedPlugin[], foundation: Foundation): Registry {
  const { host, schemas, reload } = foundation;
  const registry = new Registry(plugins, host);
  registry.scope.provide(Host, host);
  registry.scope.provide(Schemas, schemas);
  registry.scope.provide(Plugins, {
    all: () => registry.plugins,
    read: (path, loader) => readAnyPlugin(path, foundation, loader),
    hold: () => registry.hold(),
    reload,
  });
  return registry;
}

/** Validates the layers against the plugins' schemas, and provides the result. */
export async function configure(
  registry: Registry,
  foundation: Foundation,
  files: readonly SettingsLayer[],
  { assignments = [], layers = [] }: Overrides = {},
): Promise<void> {
  // Plugins that are off keep their settings valid, but yield to a plugin that took their place.
  const owners = [...registry.plugins.filter(({ state }) => state === "off"), ...registry.usable()];
  const schemas = [...owners.map(({ manifest }) => manifest.settings), foundation.hostSettings, KERNEL_SETTINGS];
  const known: SettingSchemas = Object.assign({}, ...schemas);
  const above = [
    ...environmentLayers(foundation.host.env, known),
    ...assignments.map((assignment) => assignmentLayer(assignment, known)),
    ...layers,
  ];
  above.forEach(refuseFileOnlySettings);
  const settings = await new LayeredSettings({ ...foundation, known }).withLayers([...files, ...above]);
  registry.timeoutMs = settings.get(PluginTimeout);
  registry.scope.provide(Settings, settings);
}
