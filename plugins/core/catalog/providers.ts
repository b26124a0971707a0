import type { Environment, Scope } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import { Providers, type ProviderData } from "tenon/plugin-api/providers";
import type { ProviderChanges } from "./models-file.ts";

/** The user's own providers come before the built-in ones when no model is named. */
const OWN_PROVIDER = { api: "openai-completions", rank: 0 };

export function mergeProviders(scope: Scope, changes: ProviderChanges, env: Environment): Map<string, ProviderEntry> {
  const contributed = scope.list(Providers);
  const ids = new Set([...contributed.keys(), ...Object.keys(changes)]);
  return new Map([...ids].map((id) => [id, entryOf(id, contributed.get(id)?.data, changes[id], env)]));
}

function entryOf(
  id: string,
  known: Partial<ProviderData> | undefined,
  change: Partial<ProviderData> | undefined,
  env: Environment,
): ProviderEntry {
  const fromEnv = known?.baseUrlEnv && env[known.baseUrlEnv]?.trim();
  const own = !known && {
    ...OWN_PROVIDER,
    keyless: !change?.apiKey && !change?.env && !change?.oauth,
    discover: !change?.models,
  };
  const replaced = new Set(change?.models?.map((model) => model.id));
  return {
    api: OWN_PROVIDER.api,
    ...own,
    ...known,
    ...(fromEnv && { baseUrl: withScheme(fromEnv, known.baseUrl) }),
    ...change,
    id,
    headers: { ...known?.headers, ...change?.headers },
    compat: { ...known?.compat, ...change?.compat },
    models: [...(change?.models ?? []), ...(known?.models?.filter((model) => !replaced.has(model.id)) ?? [])],
    modelOverrides: { ...known?.modelOverrides, ...change?.modelOverrides },
  };
}

/** `OLLAMA_HOST` is often a bare host, and then the usual scheme and port apply. */
function withScheme(value: string, usual = "https://host"): string {
  if (value.includes("://")) return value;
  const { protocol, port } = new URL(usual);
  return `${protocol}//${value}${port && !/:\d+(\/|$)/.test(value) ? `:${port}` : ""}`;
}
