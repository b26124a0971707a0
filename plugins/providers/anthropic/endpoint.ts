import { Host } from "tenon/plugin-api";
import { bearer } from "tenon/plugin-api/kit/provider-http";
import type { Endpoint } from "tenon/plugin-api/providers";

/** Anthropic's clients add `/v1` to a base URL and OpenAI's do not, so users write it both ways. */
export function urlOf({ baseUrl }: Endpoint, route: "messages" | "models"): URL {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/(\/v1(\/messages)?)?\/*$/, "")}/v1/${route}`;
  return url;
}

/** Of the API's versions, this is the one that compatible servers know, and it still takes `temperature`. */
const VERSION = { "anthropic-version": "2023-06-01" };

export function headersOf({ apiKey, scope }: Endpoint, bearerAuth?: boolean): Record<string, string> {
  if (!apiKey) return VERSION;
  const isToken = bearerAuth ?? apiKey === scope.use(Host).env["ANTHROPIC_AUTH_TOKEN"]?.trim();
  return { ...VERSION, ...(isToken ? bearer(apiKey) : { "x-api-key": apiKey }) };
}
