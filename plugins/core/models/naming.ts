import { defineSetting, Host, Settings, UsageError } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { fullName, globMatches, hiddenBy, splitLevel, type ModelName } from "tenon/plugin-api/kit/model-names";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { ModelPolicy, ThinkingLevel } from "tenon/plugin-api/models";
import type { Directory, Listing } from "./directory.ts";
import { allowed, exactMatches, isChat, looseMatches, respellings } from "./matching.ts";

export const DefaultProvider = defineSetting<string | undefined>("defaultProvider");
const EnabledModels = defineSetting<readonly string[] | undefined>("enabledModels");

const isGlob = (name: string): boolean => /[*?]/.test(name);

export type Named = ModelName & { readonly level?: ThinkingLevel | undefined };

/** Turns what a user typed into a provider and an id. */
export class Namer {
  readonly #directory: Directory;
  readonly #policy: ModelPolicy;
  readonly #hasKey: boolean;

  /** With `hasKey`, the user gave a key, and it is not known whose. So other keys must not pick the provider. */
  constructor(directory: Directory, policy: ModelPolicy, hasKey = false) {
    this.#hasKey = hasKey;
    this.#directory = directory;
    this.#policy = policy;
  }

  provider(id: string): ProviderEntry {
    const { providers } = this.#directory;
    const provider = providers.get(id) ?? providers.get(id.toLowerCase());
    if (provider) return provider;
    throw new UsageError(`There is no provider "${id}".`, {
      code: "unknown_provider",
      remedy: suggest(
        id,
        providers.keys(),
        providers.size > 0
          ? `Choose from: ${[...providers.keys()].join(", ")}.`
          : "None is loaded. Add -e builtin:openai-chat or -e builtin:vendors.",
      ),
    });
  }

  /** An id that the catalog lacks is taken as typed, since vendors release models faster than it changes. */
  async within(provider: ProviderEntry, name: string): Promise<ModelName> {
    const known = await this.#directory.known(provider);
    const isKnown = exactMatches(name, known).length > 0;
    const served = provider.discover && !isKnown ? ((await this.#directory.ask(provider)) ?? []) : [];
    const all = [...known, ...served];
    // A name that fits only hidden models goes on to be refused, with the pattern that hides them.
    const best = (await this.#matches(name, all))[0] ?? looseMatches(name, all).find(isChat);
    return { provider: provider.id, id: best?.id ?? name };
  }

  async anywhere(name: string): Promise<ModelName> {
    const [prefix = "", ...rest] = name.split("/");
    const prefixed = rest.length > 0 ? this.#directory.providers.get(prefix.toLowerCase()) : undefined;
    if (prefixed && (await this.#isUsable(prefixed))) return this.within(prefixed, rest.join("/"));

    const { usable, locked } = await this.#candidates(name);
    // `openai/gpt-oss-120b` is also a whole id at other providers. But it is never guessed at.
    if (prefixed) return this.#only(name, exactMatches(name, usable)) ?? this.within(prefixed, rest.join("/"));
    const served = exactMatches(name, usable).length > 0 ? [] : await this.#directory.askAll();
    const ready = [...usable, ...served];
    // A host such as OpenRouter puts the maker's name before the id.
    const hosted = ready.filter(({ id }) => id.toLowerCase().endsWith(`/${name.toLowerCase()}`));
    const exact = [exactMatches(name, ready), hosted, exactMatches(name, locked)].find((models) => models.length > 0);
    const found =
      this.#only(name, exact ?? (await this.#matches(name, ready))) ??
      this.#only(name, await this.#matches(name, locked));
    if (found) return found;
    const denied = looseMatches(name, [...ready, ...locked]).find(isChat);
    if (denied) return denied;
    throw new UsageError(`No model matches "${name}".`, {
      code: "unknown_model",
      remedy: suggest(
        name,
        [...ready, ...locked].map(({ id }) => id),
        "`tenon models list` shows them. For any other id, write provider/id.",
      ),
    });
  }

  /** The models of `--models`, without those that cannot be used. */
  async scoped(): Promise<Named[]> {
    const patterns = this.#directory.scope.use(Settings).get(EnabledModels) ?? [];
    if (patterns.length === 0) return [];
    const found = new Map<string, Named>();
    for (const { name, level } of patterns.map(splitLevel)) {
      const models = (await this.#inScope(name)).filter((model) => !hiddenBy(this.#policy, model));
      // The key goes to the first model, so its provider must not be a guess.
      const certain = this.#hasKey && found.size === 0 ? this.#only(name, models) : undefined;
      if (certain) found.set(fullName(certain), { ...certain, level });
      this.#warnAbout(name, models);
      for (const model of models) if (!found.has(fullName(model))) found.set(fullName(model), { ...model, level });
    }
    if (found.size > 0) return [...found.values()];
    throw new UsageError(`No model that you can use matches ${patterns.join(", ")}.`, {
      code: "unknown_model",
      remedy: "`tenon models list` shows the models, and `tenon providers` the keys that are missing.",
    });
  }

  async #isUsable(provider: ProviderEntry): Promise<boolean> {
    return this.#hasKey || this.#directory.isUsable(provider);
  }

  /** What one pattern of `--models` names: every match of a glob, or else the best match at each provider. */
  async #inScope(name: string): Promise<ModelName[]> {
    const [prefix = "", ...rest] = name.split("/");
    const provider =
      isGlob(name) || rest.length === 0 ? undefined : this.#directory.providers.get(prefix.toLowerCase());
    if (provider && (await this.#isUsable(provider))) return [await this.within(provider, rest.join("/"))];
    const among = async (models: Listing[]): Promise<Listing[]> => {
      const named = allowed(models, this.#policy).filter((model) => globMatches(name, model));
      if (named.length > 0 || isGlob(name)) return looseMatches("", named, this.#defaults());
      const loose = await this.#matches(name, models);
      return loose.filter((model) => loose.find((other) => other.provider === model.provider) === model);
    };
    const known = await among((await this.#candidates(name)).usable);
    return known.length > 0 || provider ? known : among(await this.#directory.askAll());
  }

  /** A provider that would run on credentials set for other work, such as AWS keys, is never guessed at. */
  async #candidates(name: string): ReturnType<Directory["allKnown"]> {
    const usual = this.#directory.scope.use(Settings).get(DefaultProvider);
    const unasked = new Set<string>();
    for (const provider of this.#directory.providers.values()) {
      const isAskedFor = provider.id === usual || name.toLowerCase().startsWith(provider.id);
      if (provider.ambientEnv && !isAskedFor && !(await this.#directory.keySource(provider))) unasked.add(provider.id);
    }
    const keep = (models: Listing[]): Listing[] =>
      models.filter(({ provider, id }) => id === name || !unasked.has(provider));
    const { usable, locked } = await this.#directory.allKnown();
    return this.#hasKey
      ? { usable: keep([...usable, ...locked]), locked: [] }
      : { usable: keep(usable), locked: keep(locked) };
  }

  #defaults(): string[] {
    return [...this.#directory.providers.values()].map(({ id, defaultModel }) => `${id}/${defaultModel}`);
  }

  /** The listed model of that id, or else an id that the catalog prices without listing, or else models like it. */
  async #matches(name: string, models: readonly Listing[]): Promise<Listing[]> {
    const exact = exactMatches(name, models);
    if (exact.length > 0) return exact;
    const respelt = respellings(name, models);
    const same = respelt.length > 0 ? respelt : await this.#unlisted(name, models);
    return same.length > 0 ? same : looseMatches(name, allowed(models, this.#policy), this.#defaults());
  }

  /** Price patterns are generous, so an id counts only at providers whose own ids begin as it does. */
  async #unlisted(name: string, models: readonly Listing[]): Promise<Listing[]> {
    const family = /^([a-z\d]+[-/.])\S+$/.exec(name.toLowerCase())?.[1];
    const alike = family ? models.filter(({ id }) => id.toLowerCase().startsWith(family)) : [];
    const catalog = this.#directory.scope.use(Catalog);
    const found = [];
    for (const provider of new Set(alike.map((model) => model.provider)))
      if ((await catalog.describe(this.provider(provider), name)).cost) found.push({ provider, id: name });
    return found;
  }

  /** The best of `matches` if they come from one provider, or from the user's usual one. */
  #only(name: string, matches: readonly Listing[]): Listing | undefined {
    const usual = this.#directory.scope.use(Settings).get(DefaultProvider);
    const all = [...new Set(matches.map(({ provider }) => provider))];
    // Providers without a rank, such as a second API of one vendor, are used only when nothing else fits.
    const ranked = all.filter((id) => this.#directory.providers.get(id)?.rank !== undefined);
    const [first, ...others] = usual !== undefined && all.includes(usual) ? [usual] : ranked.length > 0 ? ranked : all;
    if (others.length === 0) return matches.find(({ provider }) => provider === first);
    throw new UsageError(`Several providers have a model that matches "${name}": ${all.join(", ")}.`, {
      code: "ambiguous_model",
      remedy: `Add --provider, or put the provider first, as in ${first}/${name}.`,
    });
  }

  #warnAbout(name: string, models: readonly ModelName[]): void {
    const host = this.#directory.scope.use(Host);
    if (models.length === 0) host.warn(`No model that you can use matches "${name}".`);
    else if (models.length > 1 && !isGlob(name))
      host.warn(`"${name}" names ${models.map(fullName).join(" and ")}, so all were added.`);
  }
}
