import { defineSetting, explain, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { fullName, hiddenBy, splitLevel } from "tenon/plugin-api/kit/model-names";
import { clampLevel } from "tenon/plugin-api/kit/thinking";
import type { Model, ModelChoice, ModelPolicy, SelectOptions, ThinkingLevel } from "tenon/plugin-api/models";
import { Providers } from "tenon/plugin-api/providers";
import { automaticModel, defaultModelOf } from "./defaults.ts";
import { Directory } from "./directory.ts";
import { accessTo, checkBaseUrl, wireFormat, type Access } from "./endpoint.ts";
import { DefaultProvider, Namer, type Named } from "./naming.ts";

const DefaultModel = defineSetting<string | undefined>("defaultModel");
const DefaultLevel = defineSetting<ThinkingLevel>("defaultThinkingLevel");
const ModelLevels = defineSetting<Readonly<Record<string, ThinkingLevel>> | undefined>("modelThinkingLevels");

const COMPATIBLE = "openai-compatible";
const DEFAULT_CONTEXT_WINDOW = 128_000;

export interface Selected {
  readonly model: Model;
  readonly access: Access;
}

/** One choice of a model, from its name to its traits and its credentials. */
export class Selection {
  readonly #scope: Scope;
  readonly #directory: Directory;
  readonly #namer: Namer;
  readonly #choice: ModelChoice;
  readonly #policy: ModelPolicy;

  constructor(scope: Scope, choice: ModelChoice, policy: ModelPolicy) {
    this.#scope = scope;
    this.#directory = new Directory(scope);
    this.#namer = new Namer(this.#directory, policy, choice.apiKey !== undefined);
    this.#choice = choice;
    this.#policy = policy;
  }

  /** A resumed session never moves to another provider unasked: that would send its history there. */
  async make(previous: SelectOptions["previous"]): Promise<Selected> {
    const { model, provider, thinking } = this.#choice;
    const hasScope = this.#scope.use(Settings).sourceOf("enabledModels").startsWith("--");
    if (model || provider || hasScope || !previous) {
      const named = await this.#name();
      const isSame = previous?.provider === named.provider && previous.modelId === named.id;
      return this.#build(named, thinking ?? named.level ?? (isSame ? previous.thinkingLevel : undefined));
    }
    return this.#resume(previous);
  }

  async #resume({
    provider,
    modelId: id,
    origin,
    imported,
    thinkingLevel,
  }: NonNullable<SelectOptions["previous"]>): Promise<Selected> {
    const used = `This session used ${fullName({ provider, id })}`;
    if (imported && this.#directory.providers.get(provider)?.managed) {
      throw new UsageError(`${used}. An imported file cannot make tenon download or start a model.`, {
        code: "imported_model",
        remedy: "Name that one, or another, with --model.",
      });
    }
    const selected = await this.#build({ provider, id }, this.#choice.thinking ?? thinkingLevel).catch(
      (cause: unknown) => {
        if (!(cause instanceof UsageError)) throw cause;
        throw new UsageError(`${used}. ${explain(cause)}`, {
          code: cause.code,
          remedy: "Or choose another with --model.",
        });
      },
    );
    const now = new URL(selected.model.baseUrl);
    if (origin === undefined || origin === now.origin || this.#choice.baseUrl !== undefined) return selected;
    // A server that tenon starts has a new port each time.
    if (this.#directory.providers.get(provider)?.managed) return selected;
    throw new UsageError(`${used} at ${origin}, and would now go to ${now.origin}.`, {
      code: "server_changed",
      remedy: "Give the same --base-url as before, or name the model with --model to move the session.",
    });
  }

  async #name(): Promise<Named> {
    const { model, provider, baseUrl } = this.#choice;
    const settings = this.#scope.use(Settings);
    const providerId = provider ?? (baseUrl === undefined ? undefined : COMPATIBLE);
    if (model) return this.#parse(model, providerId);
    if (providerId !== undefined) return this.#defaultOf(providerId);

    const [usualModel, usualProvider] = [settings.get(DefaultModel), settings.get(DefaultProvider)];
    const scoped = await this.#namer.scoped();
    const isUsual = (named: Named): boolean => [named.id, fullName(named)].includes(splitLevel(usualModel ?? "").name);
    const first = (settings.sourceOf("enabledModels").startsWith("--") ? undefined : scoped.find(isUsual)) ?? scoped[0];
    if (first) return first;
    if (usualModel) return this.#parse(usualModel, usualProvider);
    return usualProvider === undefined ? automaticModel(this.#directory, this.#policy) : this.#defaultOf(usualProvider);
  }

  async #parse(pattern: string, providerId: string | undefined): Promise<Named> {
    const { name, level } = splitLevel(pattern.trim());
    if (providerId === undefined) return { ...(await this.#namer.anywhere(name)), level };
    const provider = this.#namer.provider(providerId);
    // On a server of the user's own, a name means what that server makes of it.
    if (this.#choice.baseUrl !== undefined) return { provider: provider.id, id: name, level };
    const own =
      name.startsWith(`${provider.id}/`) && !(await this.#directory.known(provider)).some(({ id }) => id === name);
    return { ...(await this.#namer.within(provider, own ? name.slice(provider.id.length + 1) : name)), level };
  }

  async #defaultOf(providerId: string): Promise<Named> {
    const { provider, access } = await this.#reach(providerId, undefined);
    const found =
      this.#choice.baseUrl === undefined
        ? await defaultModelOf(provider, this.#directory, this.#policy)
        : (await this.#directory.ask(provider, { authorisation: await access() }))?.[0];
    if (found) return found;
    throw new UsageError(`It is not known which model to use at ${provider.baseUrl}.`, {
      code: "no_model",
      remedy: "Add --model <id>, and check that the server is running.",
    });
  }

  async #reach(providerId: string, modelId: string | undefined): Promise<{ provider: ProviderEntry; access: Access }> {
    const home = this.#namer.provider(providerId);
    const own = { ...home.models?.find(({ id }) => id === modelId), ...home.modelOverrides?.[modelId ?? ""] };
    const configured = { ...home, baseUrl: own.baseUrl ?? home.baseUrl };
    const baseUrl = home.managed ? "http://127.0.0.1" : checkBaseUrl(this.#choice.baseUrl ?? configured.baseUrl, home);
    const access = await accessTo(configured, baseUrl, this.#choice.apiKey, this.#directory);
    return {
      provider: { ...home, baseUrl, api: wireFormat(this.#choice.api ?? own.api ?? home.api, this.#scope) },
      access,
    };
  }

  async #build(named: Named, level: ThinkingLevel | undefined): Promise<Selected> {
    const hidden = hiddenBy(this.#policy, named);
    if (hidden) {
      throw new UsageError(`${fullName(named)} is ruled out by modelPolicy (${hidden}).`, {
        code: "model_denied",
        remedy: "Choose another model, or change modelPolicy in the settings.",
      });
    }
    const { provider, access } = await this.#reach(named.provider, named.id);
    const model = await this.#describe(provider, named.id, access, level);
    if (!provider.managed) return { model, access };
    const plugin = await this.#scope.list(Providers).get(provider.id)?.load();
    const info = await this.#scope.use(Catalog).describe(provider, named.id);
    const asked = { ...info, contextWindow: this.#choice.contextWindow ?? info.contextWindow };
    const { apiKey, ...traits } = (await plugin?.prepare?.(asked, this.#scope)) ?? {};
    const ready = { ...model, ...traits };
    return {
      model: { ...ready, thinkingLevel: clampLevel(this.#levelFor(named, level), ready) },
      access: async () => ({ apiKey }),
    };
  }

  async #describe(
    provider: ProviderEntry,
    id: string,
    access: Access,
    level: ThinkingLevel | undefined,
  ): Promise<Model> {
    const { contextWindow, maxTokens, toolProtocol, api } = this.#choice;
    // With the window given, a compatible server has nothing more to tell, and is spared the request.
    const worthAsking = provider.discover && provider.keyless && !(provider.id === COMPATIBLE && contextWindow);
    const served = worthAsking ? await this.#directory.ask(provider, { id, authorisation: await access() }) : undefined;
    const reported = served?.find((model) => model.id === id) ?? (served?.length === 1 ? served[0] : undefined);
    const info = await this.#scope.use(Catalog).describe(provider, id, reported);
    // Where nothing is known of a model, a user who asks for thinking is believed.
    const traits = {
      ...info,
      reasoning: info.reasoning ?? (level !== undefined && level !== "off" && provider.catalog === undefined),
    };
    return {
      ...traits,
      provider: provider.id,
      api: api === undefined ? (info.api ?? provider.api) : provider.api,
      baseUrl: provider.baseUrl ?? "",
      input: info.input ?? ["text", "image"],
      contextWindow: contextWindow ?? info.contextWindow ?? DEFAULT_CONTEXT_WINDOW,
      maxTokens: maxTokens ?? info.maxTokens,
      toolProtocol: toolProtocol ?? info.toolProtocol,
      thinkingLevel: clampLevel(this.#levelFor({ provider: provider.id, id }, level), traits),
    };
  }

  #levelFor(named: Named, asked: ThinkingLevel | undefined): ThinkingLevel {
    const settings = this.#scope.use(Settings);
    const levels = settings.get(ModelLevels) ?? {};
    return asked ?? levels[fullName(named)] ?? levels[named.id] ?? settings.get(DefaultLevel);
  }
}
