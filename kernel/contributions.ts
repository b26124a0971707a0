import { TenonError, type Contribution, type Point } from "tenon/plugin-api";
import { declaredEntries, declares } from "./declarations.ts";
import type { Layer, Owner, Token } from "./layer.ts";
import type { LoadedPlugin, Registry } from "./registry.ts";

interface Candidate {
  readonly owner: Owner;
  readonly name: string;
  readonly data: unknown;
  readonly load: () => Promise<unknown>;
}

/** What a layer sees at a point: entries declared in manifests, and entries registered without one. */
export function listContributions<Value extends Data, Data>(
  point: Point<Value, Data>,
  layer: Layer,
  registry: Registry,
): Map<string, Contribution<Value, Data>> {
  const entries = layer.parent ? listContributions(point, layer.parent, registry) : new Map();
  const contributors = layer.parent ? [] : registry.contributorsTo(point.name);
  const declared = contributors.flatMap((plugin) => declare(plugin, point, registry));
  const registered = layer
    .own(point)
    .filter(
      ({ owner, name = "" }) =>
        !contributors.includes(owner as LoadedPlugin) || !declares(owner.manifest, point.name, name),
    )
    .map(({ owner, name = "", value }): Candidate => ({ owner, name, data: value, load: async () => value }));

  const candidates = [...declared, ...registered].toSorted((a, b) => a.owner.position - b.owner.position);
  for (const { owner, name, data, load } of candidates) {
    const loser: string | undefined = layer.parent ? undefined : entries.get(name)?.plugin;
    if (loser !== undefined && loser !== owner.name) {
      layer.host.warn(
        `Both ${loser} and ${owner.name} contribute "${name}" to ${point.name}. ${owner.name} wins, ` +
          `being later in the plugin list. Disable one of them to end this warning.`,
      );
    }
    entries.set(name, { name, plugin: owner.name, data, load });
  }
  return entries;
}

function declare(plugin: LoadedPlugin, point: Token, registry: Registry): Candidate[] {
  return declaredEntries(plugin.manifest, point.name).map(([name, data]) => ({
    owner: plugin,
    name,
    data,
    async load() {
      await registry.activate(plugin);
      const found = registry.root.own(point).findLast((entry) => entry.owner === plugin && entry.name === name);
      if (found) return found.value;
      if (plugin.manifest.main === undefined) return data;
      throw new TenonError(`Plugin ${plugin.name} declares "${name}" in ${point.name} but did not contribute it.`, {
        code: "not_contributed",
        remedy: "Contribute it in the plugin's code, or take it out of the manifest.",
      });
    },
  }));
}
