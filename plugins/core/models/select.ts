import { defineSetting, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { Model, ModelChoice, SelectOptions } from "tenon/plugin-api/models";
import { Providers, type Provider } from "tenon/plugin-api/providers";

const DefaultProvider = defineSetting<string | undefined>("defaultProvider");
const DefaultModel = defineSetting<string | undefined>("defaultModel");

const COMPATIBLE = "openai-compatible";
const DEFAULT_CONTEXT_WINDOW = 128_000;

export interface Selected {
  readonly model: Model;
  readonly apiKey: string | undefined;
}

export function selectModel(scope: Scope, choice: ModelChoice, previous: SelectOptions["previous"]): Selected {
  const { name, id } = nameModel(scope, choice, previous);
  const providers = scope.list(Providers);
  const provider = providers.get(name)?.data;
  if (!provider?.api) {
    throw new UsageError(`There is no provider "${name}".`, {
      code: "unknown_provider",
      remedy: suggest(name, providers.keys(), `Choose from: ${[...providers.keys()].join(", ") || "none are loaded"}.`),
    });
  }
  const model: Model = {
    provider: name,
    id,
    api: provider.api,
    baseUrl: checkBaseUrl(choice.baseUrl ?? provider.baseUrl, name),
    contextWindow: choice.contextWindow ?? DEFAULT_CONTEXT_WINDOW,
    maxTokens: choice.maxTokens,
    input: ["text", "image"],
    compat: provider.compat,
  };
  // A provider's own key is never sent to another server.
  return { model, apiKey: choice.apiKey ?? (choice.baseUrl === undefined ? keyOf(name, provider, scope) : undefined) };
}

function nameModel(
  scope: Scope,
  choice: ModelChoice,
  previous: SelectOptions["previous"],
): { name: string; id: string } {
  if (!choice.model && previous) return { name: previous.provider, id: previous.modelId };
  const settings = scope.use(Settings);
  const id = choice.model || settings.get(DefaultModel);
  const name = choice.provider ?? (choice.baseUrl === undefined ? undefined : COMPATIBLE);
  if (id && name) return { name, id };
  const [prefix = "", ...rest] = id?.split("/") ?? [];
  if (rest.length > 0 && scope.list(Providers).has(prefix)) return { name: prefix, id: rest.join("/") };
  const fallback = settings.get(DefaultProvider);
  if (id && fallback) return { name: fallback, id };
  throw new UsageError(id ? `It is not known which provider has the model "${id}".` : "No model is selected.", {
    code: "no_model",
    remedy: `Pass --model openai/<id> with OPENAI_API_KEY set, or --base-url <url> --model <id> for any compatible server.`,
  });
}

function checkBaseUrl(baseUrl: string | undefined, provider: string): string {
  const fail = (message: string): UsageError =>
    new UsageError(message, { code: "bad_base_url", remedy: "For example: --base-url http://127.0.0.1:8080/v1" });
  if (baseUrl === undefined) throw fail(`The provider ${provider} needs --base-url.`);
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl))
    throw fail("The base URL is not an http:// or https:// address.");
  if (new URL(baseUrl).username)
    throw fail("The base URL holds a user name or password. Give a key with --api-key-env instead.");
  return baseUrl;
}

function keyOf(name: string, { env: variables = [] }: Partial<Provider>, scope: Scope): string | undefined {
  const key = variables.map((variable) => scope.use(Host).env[variable]?.trim()).find(Boolean);
  if (key || variables.length === 0) return key;
  throw new UsageError(`There is no API key for ${name}.`, {
    code: "missing_key",
    remedy: `Set ${variables.join(" or ")}, or pass --api-key-env <NAME>.`,
  });
}
