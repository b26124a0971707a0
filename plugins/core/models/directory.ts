import { defineSetting, Host, messageOf, Settings, type Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Credentials, type Authorisation } from "tenon/plugin-api/credentials";
import { isLocal } from "tenon/plugin-api/kit/hosts";
import type { ModelInfo } from "tenon/plugin-api/models";
import { Apis } from "tenon/plugin-api/providers";

const Offline = defineSetting<boolean>("offline");
const FindLocalServers = defineSetting<boolean>("findLocalServers");

const ASK_TIMEOUT_MS = 3000;

export interface Listing extends ModelInfo {
  readonly provider: string;
}

export const isOnLocalNetwork = ({ baseUrl = "" }: Pick<ProviderEntry, "baseUrl">): boolean =>
  URL.canParse(baseUrl) && isLocal(new URL(baseUrl).hostname);

/** The providers that one scope can see: which have credentials, and which models each has. */
export class Directory {
  readonly scope: Scope;
  readonly providers: ReadonlyMap<string, ProviderEntry>;

  constructor(scope: Scope) {
    this.scope = scope;
    this.providers = scope.use(Catalog).providers(scope);
  }

  /** Where a provider's key comes from. */
  async keySource(provider: ProviderEntry): Promise<string | undefined> {
    return this.scope.has(Credentials) ? (await this.scope.load(Credentials)).sourceOf(provider) : undefined;
  }

  /** Like `keySource`, but credentials that the wire format finds by itself count too. */
  async credentialSource(provider: ProviderEntry): Promise<string | undefined> {
    return (await this.keySource(provider)) ?? provider.ambientEnv?.find((name) => this.scope.use(Host).env[name]);
  }

  async authorise(provider: ProviderEntry, signal?: AbortSignal): Promise<Authorisation> {
    return this.scope.has(Credentials)
      ? (await this.scope.load(Credentials)).resolve(provider, this.scope, signal)
      : {};
  }

  /** Whether a provider can be used as it is, though its server may not be running. */
  async isUsable(provider: ProviderEntry): Promise<boolean> {
    if (provider.baseUrl === undefined && !provider.managed) return false;
    return provider.keyless === true || (await this.credentialSource(provider)) !== undefined;
  }

  /** The usable providers whose servers may be asked for their models without the user naming them. */
  async askable(): Promise<ProviderEntry[]> {
    const mayLook = this.scope.use(Settings).get(FindLocalServers);
    const found = [];
    for (const provider of this.providers.values()) {
      if (provider.discover && (mayLook || !isOnLocalNetwork(provider)) && (await this.isUsable(provider)))
        found.push(provider);
    }
    return found;
  }

  async known(provider: ProviderEntry): Promise<Listing[]> {
    return (await this.scope.use(Catalog).models(provider)).map((model) => ({ ...model, provider: provider.id }));
  }

  /** What a provider's server says that it has. Nothing if it is not there or will not say. */
  async ask(
    provider: ProviderEntry,
    options: { id?: string; authorisation?: Authorisation } = {},
  ): Promise<Listing[] | undefined> {
    const { scope } = this;
    const { baseUrl } = provider;
    if (baseUrl === undefined || (scope.use(Settings).get(Offline) && !isOnLocalNetwork(provider))) return undefined;
    try {
      const api = await scope.list(Apis).get(provider.api)?.load();
      const authorisation = options.authorisation ?? (await this.authorise(provider));
      const signal = AbortSignal.timeout(ASK_TIMEOUT_MS);
      const models = await api?.listModels?.({ ...authorisation, baseUrl, scope, signal }, options.id);
      return models?.map((model) => ({ ...model, provider: provider.id }));
    } catch (error) {
      scope.use(Host).debug(`${provider.id} did not list its models: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Asks the servers at once. */
  async askAll(): Promise<Listing[]> {
    const answers = await Promise.all((await this.askable()).map((provider) => this.ask(provider)));
    return answers.flatMap((models) => models ?? []);
  }

  /** The catalog's models of every provider, with those of usable providers apart from the rest. */
  async allKnown(): Promise<{ usable: Listing[]; locked: Listing[] }> {
    const all = { usable: [] as Listing[], locked: [] as Listing[] };
    for (const provider of this.providers.values()) {
      all[(await this.isUsable(provider)) ? "usable" : "locked"].push(...(await this.known(provider)));
    }
    return all;
  }
}
