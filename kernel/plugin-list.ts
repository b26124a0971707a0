import { existsSync, realpathSync } from "node:fs";
import { UsageError, type FoundPlugin, type Host, type ListEntry, type Manifest, type Origin } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { Builtin } from "./installation.ts";
import { asPlugin, type LoadPlugin } from "./modules.ts";

export interface ListedPlugin {
  readonly name: string;
  readonly source: string;
  readonly manifest: Manifest;
  readonly bare: boolean;
  readonly packaged?: boolean;
  readonly load: LoadPlugin;
  origin: Origin;
  /** Why it is off. */
  reason: string | undefined;
}

/** Which built-ins the list starts with. */
export type Defaults = "all" | "base" | "none";

type Found = Pick<FoundPlugin, "source" | "manifest" | "bare" | "packaged"> & { readonly load: LoadPlugin };
type ReadSource = (entry: ListEntry) => Promise<readonly Found[]>;

const NOT_IN_DEFAULTS = { all: undefined, base: "--no-extensions", none: "--bare" };

export function listBuiltins(builtins: readonly Builtin[], defaults: Defaults): ListedPlugin[] {
  return builtins.map(({ manifest, load }) => ({
    name: `builtin:${manifest.id}`,
    source: `builtin:${manifest.id}`,
    manifest,
    bare: false,
    load: async () => (load ? asPlugin(await load()) : () => {}),
    origin: "default",
    reason: defaults === "base" && manifest.base ? undefined : NOT_IN_DEFAULTS[defaults],
  }));
}

/** By name, by path, or by a built-in's bare id. */
export function findPlugin<T extends { name: string; source: string }>(
  plugins: readonly T[],
  spec: string,
  base: string,
): T | undefined {
  const path = resolveTyped(spec, base);
  const source = existsSync(path) ? realpathSync(path) : path;
  return (
    plugins.findLast(({ name }) => name === spec) ??
    plugins.findLast((plugin) => plugin.source === source || plugin.name === `builtin:${spec}`)
  );
}

/** Applies the layers of the plugin list in order. Reads manifests, and runs no plugin. */
export class PluginList {
  readonly plugins: ListedPlugin[];
  /** Entries that could not be applied. The rest still were, so the list can be shown and mended. */
  readonly problems: unknown[] = [];
  /** What sources such as `npm:name` resolved to, so that they can be removed as they were added. */
  readonly #resolved = new Map<string, readonly Found[]>();
  readonly #bySource: Map<string, ListedPlugin>;
  /** The latest of each name. */
  readonly #byName: Map<string, ListedPlugin>;
  readonly #host: Host;
  readonly #read: ReadSource;

  constructor(builtins: ListedPlugin[], read: ReadSource, host: Host) {
    this.plugins = builtins;
    this.#bySource = new Map(builtins.map((plugin) => [plugin.source, plugin]));
    this.#byName = new Map(this.#bySource);
    this.#read = read;
    this.#host = host;
  }

  async apply(entries: readonly ListEntry[]): Promise<void> {
    for (const [index, entry] of entries.entries()) {
      try {
        // As a path, it would be the whole directory.
        if (/^-?\s*$/.test(entry.spec)) throw this.#unknown("", entry);
        await (entry.spec.startsWith("-") ? this.#remove(entry) : this.#add(entry));
      } catch (error) {
        // Disabling a broken plugin must work, although its name cannot be read.
        if (!entries.slice(index + 1).some((later) => removesPath(later, entry)))
          this.problems.push(withWayOut(error, entry));
      }
    }
    for (const plugin of this.#on()) this.#applyReplacements(plugin);
    const offered = new Set(this.#on().flatMap(({ manifest }) => manifest.provides ?? []));
    for (const plugin of this.#on()) this.#pullIn(plugin, offered);
  }

  #on(): ListedPlugin[] {
    return this.plugins.filter(({ reason }) => reason === undefined);
  }

  async #add(entry: ListEntry): Promise<void> {
    const named = this.#byName.get(entry.spec);
    if (!named && entry.spec.startsWith("builtin:")) throw this.#unknown(entry.spec, entry);
    const all = named ? [named] : await this.#read(entry);
    if (entry.expand) this.#resolved.set(entry.spec, all);
    for (const found of all) this.#insert(found, entry);
  }

  #insert(found: Found, entry: ListEntry): void {
    const known = this.#bySource.get(found.source);
    // Were it to become the project's own, the project could then remove a safety plugin.
    if (known && known.reason === undefined && entry.origin === "project") return;
    if (known) return void Object.assign(known, { origin: entry.origin, reason: undefined });

    const name = found.manifest.id;
    const twin = this.#byName.has(name) ? this.#on().find((plugin) => plugin.name === name) : undefined;
    if (twin && (twin.packaged || found.packaged)) {
      this.#turnOff(twin, entry.origin, `replaced by ${found.source}`);
      if (twin.reason === undefined) return;
      this.#host.warn(`Two plugins are called "${name}". ${found.source} wins, being later than ${twin.source}.`);
    } else if (twin) {
      throw new UsageError(`Two plugins are called "${name}": ${twin.source} and ${found.source}.`, {
        code: "duplicate_plugin",
        remedy: `Rename one, or put "-${name}" before the second in the plugin list.`,
      });
    }
    const { source, manifest, bare, packaged, load } = found;
    const plugin = { name, source, manifest, bare, packaged, load, origin: entry.origin, reason: undefined };
    this.plugins.push(plugin);
    this.#bySource.set(source, plugin);
    this.#byName.set(name, plugin);
  }

  async #remove(entry: ListEntry): Promise<void> {
    const spec = entry.spec.slice(1);
    const targets = this.#resolved.get(spec)?.map(({ source }) => source) ?? [spec];
    const plugins = targets.flatMap((target) => findPlugin(this.plugins, target, entry.base) ?? []);
    for (const plugin of plugins) this.#turnOff(plugin, entry.origin, `disabled by ${entry.from}`);
    if (plugins.length > 0) return;
    // A settings file may rightly disable a plugin that only some projects have.
    const isTypo = entry.origin === "flag" || spec.startsWith("builtin:");
    if (isTypo && !existsSync(resolveTyped(spec, entry.base))) throw this.#unknown(spec, entry);
  }

  #turnOff(plugin: ListedPlugin, origin: Origin, reason: string): void {
    if (origin === "project" && plugin.manifest.safety && plugin.origin !== "project") {
      return this.#host.warn(`A project cannot remove the safety plugin ${plugin.name}, so it stays on.`);
    }
    Object.assign(plugin, { origin, reason });
  }

  #applyReplacements({ name, manifest, origin }: ListedPlugin): void {
    for (const target of manifest.replaces ?? []) {
      const replaced = this.plugins.filter((other) => other.name === target || other.name === `builtin:${target}`);
      for (const other of replaced) if (other.name !== name) this.#turnOff(other, origin, `replaced by ${name}`);
    }
  }

  /** Turns on the built-ins that a plugin uses, unless someone turned them off by name. */
  #pullIn({ manifest }: ListedPlugin, offered: ReadonlySet<string>): void {
    for (const service of [...(manifest.needs ?? []), ...(manifest.optional ?? [])]) {
      if (offered.has(service)) continue;
      const providers = this.plugins.filter((plugin) => plugin.manifest.provides?.includes(service));
      const dormant = providers.find(({ origin }) => origin === "default");
      if (!dormant || providers.some(({ reason }) => reason === undefined)) continue;
      dormant.reason = undefined;
      this.#pullIn(dormant, offered);
    }
  }

  #unknown(spec: string, { from }: ListEntry): UsageError {
    const names = this.plugins.map(({ name }) => name);
    return new UsageError(`There is no plugin "${spec}" (named by ${from}).`, {
      code: "plugin_not_found",
      remedy: suggest(spec, names, "Run `tenon plugin list` to see the plugins."),
    });
  }
}

/** A broken entry in a file stops every run, so its error says where it is and how to get past it. */
function withWayOut(error: unknown, { spec, base, origin, from }: ListEntry): unknown {
  if (origin === "flag" || !(error instanceof UsageError) || !/^[.~/]/.test(spec)) return error;
  const command = `tenon plugin disable ${origin === "project" ? "--local " : ""}${resolveTyped(spec, base)}`;
  const remedy = `${error.remedy}\nIt comes from ${from}. To do without it: ${command}`;
  return new UsageError(error.message, { code: error.code, remedy, cause: error });
}

function removesPath(removal: ListEntry, added: ListEntry): boolean {
  if (!removal.spec.startsWith("-")) return false;
  return resolveTyped(removal.spec.slice(1), removal.base) === resolveTyped(added.spec, added.base);
}
