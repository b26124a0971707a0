// What a start does with packages: one lock file and one record for each, and no more unless one is missing.
import {
  explain,
  Host,
  TenonError,
  type FoundPlugin,
  type ListEntry,
  type Scope,
  type SourceRequest,
} from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { identityOfEntry, optionsOf, sourceOf, type Entry, type Item, type Options } from "./entries.ts";
import { readLock, type Lock } from "./lock.ts";
import { isSelected, pluginsOf, type Package } from "./package.ts";
import { withoutSecrets } from "./source.ts";
import { Store } from "./store.ts";

interface Choice extends Entry {
  readonly from: string;
  readonly filters: Options[];
  /** A later entry names the same package. */
  replacedBy?: Entry;
  /** The filters that a project added. */
  readonly narrowed: Options[];
}

/** `commands` are the package commands, before which nothing is installed and no warning is needed. */
export async function findPackages({ scope, entries, items }: SourceRequest, commands: string[]): Promise<ListEntry[]> {
  const args = scope.has(Args) ? scope.use(Args) : undefined;
  const typed = `${args?.positionals.join(" ")} `;
  const isMending = !args?.has("print") && commands.some((name) => typed.startsWith(`${name} `));
  const finder = new Finder(scope, !isMending && !args?.has("help"));
  const wanted = [
    ...items.map(({ value, ...place }) => ({ ...place, options: optionsOf(value as Item) })),
    ...entries.map(({ spec, ...place }) => ({ ...place, options: { source: spec } })),
  ];
  const ordered = ["user", "project", "flag"].flatMap((layer) => wanted.filter(({ origin }) => origin === layer));

  const asksForPack = args?.has("pack") || args?.has("pack-hash");
  const pack = asksForPack ? await (await import("./packs.ts")).openPack(scope) : undefined;
  const found = choose(ordered).map((choice): ListEntry => {
    const { options, base, origin, from } = choice;
    return { spec: options.source, base, origin, from, expand: () => finder.plugins(choice, pack?.name) };
  });
  if (!pack) return found;
  const expand = async (): Promise<FoundPlugin[]> => pluginsOf(pack, pack.parts, "flag");
  return [...found, { spec: `pack:${pack.name}`, base: pack.directory, origin: "flag", from: "--pack", expand }];
}

/** A later entry for a package replaces the earlier one or, with `autoload: false`, filters it further. */
function choose(entries: readonly (Entry & { readonly from: string })[]): Choice[] {
  const latest = new Map<string, Choice>();
  return entries.flatMap((entry) => {
    const identity = identityOfEntry(entry);
    const earlier = latest.get(identity);
    if (entry.options.autoload === false) {
      (entry.origin === earlier?.origin ? earlier.filters : earlier?.narrowed)?.push(entry.options);
      return [];
    }
    if (earlier) earlier.replacedBy = entry;
    const choice = { ...entry, filters: [entry.options], narrowed: [] };
    latest.set(identity, choice);
    return choice;
  });
}

class Finder {
  readonly #scope: Scope;
  readonly #store: Store;
  readonly #isRun: boolean;
  readonly #locks = new Map<string, Lock>();

  constructor(scope: Scope, isRun: boolean) {
    this.#scope = scope;
    this.#store = new Store(scope);
    this.#isRun = isRun;
  }

  /** A package that a flag names must load. Any other is skipped with a warning. */
  async plugins(choice: Choice, packName: string | undefined): Promise<FoundPlugin[]> {
    const { origin, filters, narrowed, replacedBy } = choice;
    // A project cannot take the user's safety plugins away, by a filter or by another version.
    const isGuarded = origin === "user" && (replacedBy?.origin ?? "project") === "project";
    if (replacedBy && !isGuarded) return [];
    try {
      const found = await this.#open(choice);
      if (found.name === packName) return [];
      const parts = found.parts.filter(
        (part) =>
          isSelected(part, filters) &&
          ((isGuarded && part.plugin?.manifest.safety) || (!replacedBy && isSelected(part, narrowed))),
      );
      const plugins = pluginsOf(found, parts, origin);
      if (replacedBy) return plugins.filter(({ run }) => run === undefined);
      // A plain plugin directory given with -e is judged like any other plugin.
      if (origin !== "flag" || found.verify) return plugins;
      return plugins.map((plugin) => ({
        ...plugin,
        packaged: plugin.run !== undefined || plugin.source !== found.directory,
      }));
    } catch (error) {
      if (origin === "flag") throw error;
      const message = `Skipping the package ${choice.options.source}: ${explain(error)}`;
      if (this.#isRun && !replacedBy) this.#scope.use(Host).warn(withoutSecrets(message), error);
      return [];
    }
  }

  async #open(entry: Entry): Promise<Package> {
    const { base, origin, options } = entry;
    const directory = origin === "flag" ? this.#scope.use(Host).home : base;
    const lock = this.#locks.get(directory) ?? readLock(directory);
    this.#locks.set(directory, lock);
    const locked = Object.hasOwn(lock, options.source) ? lock[options.source] : undefined;
    const stored = locked && (await this.#store.open(locked.id));
    if (stored && stored.hash === locked.hash) return stored;
    const source = sourceOf(entry);
    if (source.kind === "path") return (await import("./local.ts")).openLocal(this.#scope, source.path);
    if (origin === "flag" || (origin === "project" && this.#isRun)) {
      return (await import("./install-at-start.ts")).installAtStart(this.#scope, entry, locked);
    }
    throw new TenonError("it is not installed.", { code: "not_installed", remedy: "Run `tenon install`." });
  }
}
