import { Host, TenonError } from "tenon/plugin-api";
import { Http } from "tenon/plugin-api/http";
import { endpointUrl } from "tenon/plugin-api/kit/provider-http";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Redaction } from "tenon/plugin-api/redaction";
import type { ToolContext, ToolOutput } from "tenon/plugin-api/tools";
import { listOf } from "./results.ts";

export type EngineName = "searxng" | "brave";

interface Engine {
  readonly baseUrl?: string;
  readonly path: string;
  readonly parameters: Readonly<Record<string, string>>;
  readonly key?: { readonly variable: string; readonly header: string };
  /** Where a reply has its list, and each result its excerpt. */
  readonly list: readonly string[];
  readonly excerpt: string;
  readonly remedy: string;
}

const ENGINES: Readonly<Record<EngineName, Engine>> = {
  searxng: {
    path: "/search",
    parameters: { format: "json" },
    list: ["results"],
    excerpt: "content",
    remedy: "Check webSearch.url, and that search.formats in the server's settings.yml has json.",
  },
  brave: {
    baseUrl: "https://api.search.brave.com",
    path: "/res/v1/web/search",
    parameters: { count: "10", text_decorations: "false" },
    key: { variable: "BRAVE_API_KEY", header: "x-subscription-token" },
    list: ["web", "results"],
    excerpt: "description",
    remedy: "Check BRAVE_API_KEY and its plan's limits.",
  },
};

const TIMEOUT_MS = 30_000;

const failure = (message: string, remedy: string): Error => new TenonError(message, { code: "search_failed", remedy });

export function endpointOf(name: EngineName, baseUrl = ENGINES[name].baseUrl ?? ""): URL {
  if (/^https?:/.test(baseUrl) && URL.canParse(baseUrl)) return endpointUrl(baseUrl, ENGINES[name].path, "");
  throw failure(`There is no URL for ${name}.`, "Set webSearch.url to its http:// or https:// address.");
}

export async function searchEngine(
  name: EngineName,
  baseUrl: string | undefined,
  query: string,
  { scope, signal }: ToolContext,
): Promise<ToolOutput> {
  const { parameters, key, list, excerpt, remedy } = ENGINES[name];
  const url = endpointOf(name, baseUrl);
  url.search = new URLSearchParams({ q: query, ...parameters }).toString();
  const secret = key && scope.use(Host).env[key.variable]?.trim();
  if (key && !secret) throw failure(`There is no key for ${name}.`, `Set ${key.variable}.`);
  if (secret && scope.has(Redaction)) (await scope.load(Redaction)).add(secret);

  const response = await (
    await scope.load(Http)
  ).request({
    url,
    headers: { accept: "application/json", ...(key && secret && { [key.header]: secret }) },
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  const body = await response.text();
  const parsed = response.status === 200 ? tryParseJson(body) : undefined;
  if (parsed === undefined) throw failure(`${url.host} answered ${response.status}: ${oneLine(body, 300)}`, remedy);

  const found = valueAt(parsed, list);
  const results = (Array.isArray(found) ? found : []).map((item: unknown) => {
    const field = (named: string): string => {
      const value = valueAt(item, [named]);
      return typeof value === "string" ? value : "";
    };
    return { title: field("title"), url: field("url"), excerpt: field(excerpt) };
  });
  return { text: listOf(results) || "No results." };
}
