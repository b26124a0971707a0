import { UsageError, type Scope } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import type { Authorisation } from "tenon/plugin-api/credentials";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { Apis } from "tenon/plugin-api/providers";
import { Redaction } from "tenon/plugin-api/redaction";
import type { Directory } from "./directory.ts";

/** Gets the credentials for one request. */
export type Access = (signal?: AbortSignal) => Promise<Authorisation>;

const SHORT_NAMES: Readonly<Record<string, string>> = {
  "chat-completions": "openai-completions",
  responses: "openai-responses",
};

export function wireFormat(typed: string, scope: Scope): string {
  const [name, apis] = [SHORT_NAMES[typed] ?? typed, scope.list(Apis)];
  if (apis.has(name)) return name;
  const names = [...Object.keys(SHORT_NAMES), ...apis.keys()];
  throw new UsageError(`No plugin speaks the wire format "${typed}".`, {
    code: "unknown_api",
    remedy: suggest(typed, names, `Choose from: ${names.join(", ")}.`),
  });
}

export function checkBaseUrl(baseUrl: string | undefined, { id, baseUrlEnv }: ProviderEntry): string {
  const fail = (message: string): UsageError =>
    new UsageError(message, { code: "bad_base_url", remedy: "For example: --base-url http://127.0.0.1:8080/v1" });
  if (baseUrl === undefined) throw fail(`The provider ${id} needs --base-url${baseUrlEnv ? ` or ${baseUrlEnv}` : ""}.`);
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl))
    throw fail("The base URL is not an http:// or https:// address.");
  if (new URL(baseUrl).username)
    throw fail("The base URL holds a user name or password. Give a key with --api-key-env instead.");
  return baseUrl;
}

/** A provider's own key and headers go only to its own origin. Another server gets a key only if one is given. */
export async function accessTo(
  provider: ProviderEntry,
  baseUrl: string,
  givenKey: string | undefined,
  directory: Directory,
): Promise<Access> {
  const { scope } = directory;
  if (givenKey !== undefined && scope.has(Redaction)) (await scope.load(Redaction)).add(givenKey);
  const isHome =
    URL.canParse(provider.baseUrl ?? "") && new URL(provider.baseUrl ?? "").origin === new URL(baseUrl).origin;
  if (!isHome) return async () => ({ apiKey: givenKey });
  if (givenKey !== undefined) {
    const headersOnly = { id: "", api: provider.api, headers: provider.headers };
    return async (signal) => ({ ...(await directory.authorise(headersOnly, signal)), apiKey: givenKey });
  }
  // A wire format that finds its own credentials may have some that no variable shows.
  if (provider.ambientEnv || (await directory.isUsable(provider)))
    return (signal) => directory.authorise(provider, signal);
  const ways = [
    ...(provider.env?.slice(0, 1).map((name) => `set ${name}`) ?? []),
    `run \`tenon auth ${provider.oauth ? "login" : "set"} ${provider.id}\``,
  ];
  throw new UsageError(`There is no API key for ${provider.id}.`, {
    code: "missing_key",
    remedy: `To give it one, ${ways.join(", or ")}.`,
  });
}
