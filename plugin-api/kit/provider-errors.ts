import { ProviderError, type ProviderErrorKind } from "../providers.ts";
import { tryParseJson, valueAt } from "./records.ts";
import { oneLine } from "./text.ts";

export interface Failure {
  /** Absent for an error that arrives inside a stream. */
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string | undefined>>;
  readonly body: string;
}

const SPENT =
  /insufficient_quota|spend_limit_reached|credit balance is too low|insufficient[ _](balance|credits|funds)|billing_(error|hard_limit)|"quotaId":\s*"\w*PerDay|(tokens|requests|models)[ -]per[ -]day/i;
const THROTTLED = /rate[ _-]?limit|throttl|too many (requests|tokens, please wait)/i;
const OVERFLOW =
  /context_length_exceeded|prompt is too long|input is too long|exceeds the (context window|available context size)|input token count.*exceeds the maximum|maximum (prompt|context|model) length|loaded with context length of only|reduce the length of the messages|greater than the context length|exceed context limit|context window exceeds limit/i;
const BAD_KEY = /api[ _]key[ _](not valid|invalid)|(invalid|incorrect)[ _]api[ _]key|authentication_error/i;

const REMEDIES: Partial<Record<ProviderErrorKind | number, string>> = {
  overflow: "Send less at once, start a new session, or use a model with a larger context window.",
  account: "Check the API key, and the account's balance and limits.",
  404: "Check the model's name and the base URL.",
  410: "If the model has been retired, choose another with --model.",
  407: "Put the proxy's user name and password in its URL.",
};

function kindOf({ status, headers, body }: Failure): ProviderErrorKind {
  if (SPENT.test(body)) return "account";
  // Throttling can mention tokens, so it is ruled out before overflow.
  const throttled = status === 429 || THROTTLED.test(body);
  if (!throttled && OVERFLOW.test(body)) return "overflow";
  // Groq calls it a rate limit when one request is larger than a minute's allowance, but waiting cannot help.
  if (status === 413) return "rejected";
  if (headers?.["x-should-retry"] === "true") return "transient";
  if (status === 401 || status === 402 || (!throttled && (status === 403 || BAD_KEY.test(body)))) return "account";
  if (headers?.["x-should-retry"] === "false") return "rejected";
  if (status === undefined) return /invalid_request|validation/i.test(body) ? "rejected" : "transient";
  return throttled || status === 408 || status === 409 || (status >= 500 && status !== 501) ? "transient" : "rejected";
}

function retryAfterMs({ headers = {}, body }: Failure): number | undefined {
  const header = headers["retry-after"] ?? "";
  const candidates = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  const wait = candidates.find((ms) => Number.isFinite(ms));
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

/** The server's own words: the message in a JSON error, or the title of an HTML page. */
function reasonIn(body: string): string {
  const [data] = [tryParseJson(body)].flat();
  const paths = [["error", "message"], ["message"], ["Message"], ["detail"], ["error"]];
  const message = paths.map((keys) => valueAt(data, keys)).find((value) => typeof value === "string");
  // OpenRouter's message says only that the model's host failed.
  const upstream = valueAt(data, ["error", "metadata", "raw"]);
  if (message) return typeof upstream === "string" ? `${message}: ${reasonIn(upstream)}` : message;
  if (!/^\s*</.test(body)) return body || "no details";
  const title = /<(?:title|h1)[^>]*>([^<]+)/i.exec(body)?.[1];
  return `a web page${title ? ` titled "${title.trim()}"` : ""}, perhaps from a proxy`;
}

/** Sorts any vendor's failure into the kinds that tenon acts on. */
export function classifyFailure(origin: string, failure: Failure): ProviderError {
  const { status, headers, body } = failure;
  const kind = kindOf(failure);
  const what = status === undefined ? "reported an error" : `answered ${status}`;
  const reason = headers?.["location"] ? `a redirect to ${headers["location"].replace(/\?.*/, "")}` : reasonIn(body);
  const misdirected = status !== undefined && status < 400 ? "Check the base URL and the proxy settings." : undefined;
  return new ProviderError(kind, `${origin} ${what}: ${oneLine(reason, 600)}`, {
    status,
    retryAfterMs: retryAfterMs(failure),
    remedy: REMEDIES[kind] ?? REMEDIES[status ?? 0] ?? misdirected,
  });
}

export function cutOff(origin: string): ProviderError {
  return new ProviderError("transient", `${origin} ended its reply before finishing it.`);
}
