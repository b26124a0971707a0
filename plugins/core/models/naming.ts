import { defineSetting, Host, Settings, UsageError } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import { fullName, hiddenBy, splitLevel, type ModelName } from "tenon/plugin-api/kit/model-names";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { ModelPolicy, ThinkingLevel } from "tenon/plugin-api/models";
import { isOnLocalNetwork, type Directory, type Listing } from "./directory.ts";
import { exactMatches, isChat, looseMatches, scopeMatches } from "./matching.ts";

export const DefaultProvider = defineSetting<string | undefined>("defaultProvider");
const EnabledModels = defineSetting<readonly string[] | undefined>("enabledModels");

const WAYS_TO_A_MODEL = `The quickest ways to get one:
  1. Export a key that you have: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, ... (\`tenon providers\` lists them).
  2. Sign in to OpenRouter in the browser: tenon auth login openrouter
  3. Run one on this machine: start Ollama or LM Studio, or pass --model local/<GGUF file or Hugging Face name>.`;

export type Named = ModelName & { readonly level?: ThinkingLevel | undefined };

/** Turns what a user typed, or nothing at all, into a provider and an id. */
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
      remedy: suggest(id, providers.keys(), `Choose from: ${[...providers.keys()].join(", ") || "none are loaded"}.`),
    });
  }

  /** An id that the catalog lacks is taken as typed, since vendors release models faster than it changes. */
  async within(provider: ProviderEntry, name: string): Promise<ModelName> {
    const known = await this.#directory.known(provider);
    const isKnown = exactMatches(name, known).length > 0;
    const served = provider.discover && !isKnown ? ((await this.#directory.ask(provider)) ?? []) : [];
    const all = [...known, ...served];
    // A name that fits only hidden models goes on to be refused, with the pattern that hides them.
    const best = this.#matches(name, all)[0] ?? looseMatches(name, all).find(isChat);
    return { provider: provider.id, id: best?.id ?? name };
  }

  async anywhere(name: string): Promise<ModelName> {
    const [prefix = "", ...rest] = name.split("/");
    const prefixed = rest.length > 0 ? this.#directory.providers.get(prefix.toLowerCase()) : undefined;
    if (prefixed && (await this.#isUsable(prefixed))) return this.within(prefixed, rest.join("/"));

    const { usable, locked } = await this.#allKnown();
    // `openai/gpt-oss-120b` is also a whole id at other providers. But it is never guessed at.
    if (prefixed) return this.#only(name, exactMatches(name, usable)) ?? this.within(prefixed, rest.join("/"));
    const served = exactMatches(name, usable).length > 0 ? [] : await this.#directory.askAll();
    const ready = [...usable, ...served];
    const exact = [ready, locked].map((models) => exactMatches(name, models)).find((models) => models.length > 0);
    const found =
      this.#only(name, exact ?? this.#matches(name, ready)) ?? this.#only(name, this.#matches(name, locked));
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
    const { scope, providers } = this.#directory;
    const patterns = scope.use(Settings).get(EnabledModels) ?? [];
    if (patterns.length === 0) return [];
    const { usable } = await this.#allKnown();
    let served: Listing[] | undefined;
    const found = new Map<string, Named>();
    for (const { name, level } of patterns.map(splitLevel)) {
      const [prefix = "", ...rest] = name.split("/");
      const provider = /[*?]/.test(name) || rest.length === 0 ? undefined : providers.get(prefix);
      const among = (models: Listing[]): Listing[] => scopeMatches(name, this.#allowed(models), this.#defaults());
      let models: ModelName[] =
        provider && (await this.#isUsable(provider)) ? [await this.within(provider, rest.join("/"))] : among(usable);
      if (models.length === 0 && !provider) models = among((served ??= await this.#directory.askAll()));
      models = models.filter((model) => !hiddenBy(this.#policy, model));
      this.#warnAbout(name, models);
      for (const model of models) if (!found.has(fullName(model))) found.set(fullName(model), { ...model, level });
    }
    if (found.size > 0) return [...found.values()];
    throw new UsageError(`No model that you can use matches ${patterns.join(", ")}.`, {
      code: "unknown_model",
      remedy: "`tenon models list` shows the models, and `tenon providers` the keys that are missing.",
    });
  }

  /** The default model of the first provider that has a key or, failing that, a model on a running server. */
  async automatic(): Promise<ModelName> {
    const ranked = [...this.#directory.providers.values()]
      .filter(({ rank }) => rank !== undefined)
      .toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
    let served: Listing[] | undefined;
    for (const provider of ranked) {
      // Credentials that are there for other work, such as AWS keys, are no request to send code anywhere.
      if (!provider.keyless && (await this.#directory.keySource(provider)) === undefined) continue;
      const mustAsk = provider.discover && (provider.defaultModel === undefined || isOnLocalNetwork(provider));
      const models = mustAsk ? (served ??= await this.#directory.askAll()) : await this.#directory.known(provider);
      const usual = mustAsk ? undefined : provider.defaultModel;
      const found = this.#usual(
        provider,
        usual,
        models.filter((model) => model.provider === provider.id),
      );
      if (found) return found;
    }
    const hint = this.#policy.allow.length + this.#policy.deny.length > 0 ? " that modelPolicy allows" : "";
    throw new UsageError(`There is no model to use: tenon found no API key and no local server${hint}.`, {
      code: "no_model",
      remedy: WAYS_TO_A_MODEL,
    });
  }

  /** The model to use when only its provider is named. */
  async defaultOf(provider: ProviderEntry): Promise<ModelName | undefined> {
    const known = await this.#directory.known(provider);
    const served =
      provider.discover && provider.defaultModel === undefined ? await this.#directory.ask(provider) : undefined;
    return this.#usual(provider, provider.defaultModel, [...known, ...(served ?? [])]);
  }

  async #isUsable(provider: ProviderEntry): Promise<boolean> {
    return this.#hasKey || this.#directory.isUsable(provider);
  }

  async #allKnown(): ReturnType<Directory["allKnown"]> {
    const { usable, locked } = await this.#directory.allKnown();
    return this.#hasKey ? { usable: [...usable, ...locked], locked: [] } : { usable, locked };
  }

  #usual(provider: ProviderEntry, id: string | undefined, models: readonly Listing[]): ModelName | undefined {
    if (id === undefined) return this.#allowed(models)[0];
    return this.#allowed([{ provider: provider.id, id }, ...looseMatches("", models)])[0];
  }

  #allowed(models: readonly Listing[]): Listing[] {
    return models.filter((model) => isChat(model) && !hiddenBy(this.#policy, model));
  }

  #defaults(): string[] {
    return [...this.#directory.providers.values()].map(({ id, defaultModel }) => `${id}/${defaultModel}`);
  }

  #matches(name: string, models: readonly Listing[]): Listing[] {
    const exact = exactMatches(name, models);
    return exact.length > 0 ? exact : looseMatches(name, this.#allowed(models), this.#defaults());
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
      remedy: `Add --provider, for example --provider ${first}.`,
    });
  }

  #warnAbout(name: string, models: readonly ModelName[]): void {
    const host = this.#directory.scope.use(Host);
    if (models.length === 0) host.warn(`No model that you can use matches "${name}".`);
    else if (models.length > 1 && !/[*?]/.test(name))
      host.warn(`"${name}" names ${models.map(fullName).join(" and ")}, so all were added.`);
  }
}
