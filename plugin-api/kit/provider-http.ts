import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { Http, type HttpResponse } from "../http.ts";
import { ProviderRequest, ProviderResponse, type Endpoint } from "../providers.ts";
import { classifyFailure, cutOff } from "./provider-errors.ts";
import { isRecord, tryParseJson } from "./records.ts";

const MAX_ERROR_BYTES = 64 * 1024;

/** Joins a base URL and an endpoint's path once, however the user ended the base. */
export function endpointUrl(baseUrl: string, path: string, defaultPrefix = "/v1"): URL {
  const url = new URL(baseUrl);
  const base = url.pathname.replace(/\/+$/, "");
  url.pathname = base.endsWith(path) ? base : (base || defaultPrefix) + path;
  return url;
}

/** The usual way to send a key. */
export const bearer = (apiKey: string | undefined): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}` } : {};

/**
 * Posts JSON to a provider or, with no body, gets it. The user's headers override those given here.
 * Anything but a success becomes a `ProviderError`.
 */
export async function send(
  endpoint: Endpoint,
  url: URL,
  headers: Readonly<Record<string, string>>,
  body?: string | Uint8Array,
): Promise<HttpResponse> {
  const response = await (
    await endpoint.scope.load(Http)
  ).request({
    url,
    method: body === undefined ? "GET" : "POST",
    headers: { ...(body !== undefined && { "content-type": "application/json" }), ...headers, ...endpoint.headers },
    body: body === undefined ? undefined : (await endpoint.scope.transform(ProviderRequest, { body })).body,
    signal: endpoint.signal,
  });
  const { status } = response;
  if (body !== undefined) await endpoint.scope.notify(ProviderResponse, { status, headers: response.headers });
  if (status >= 200 && status < 300 && !response.headers["content-type"]?.includes("html")) return response;
  throw classifyFailure(url.host, { status, headers: response.headers, body: await response.text(MAX_ERROR_BYTES) });
}

/** Parses one event. A damaged one, or one that holds an error, fails the reply. */
export function parseEvent(origin: string, data: string): Record<string, unknown> {
  const event = tryParseJson(data);
  if (!isRecord(event)) throw cutOff(origin);
  if (event["error"]) throw classifyFailure(origin, { body: data });
  return event;
}

/**
 * Hands `onData` the data of each server-sent event, until it returns true or the stream ends.
 * A response that is plain JSON counts as one event.
 */
export async function readEvents(response: HttpResponse, onData: (data: string) => boolean): Promise<void> {
  if (response.headers["content-type"]?.startsWith("application/json")) return void onData(await response.text());
  const state = { done: false };
  const decoder = new StringDecoder("utf8");
  const parser = createParser({
    onEvent({ data }) {
      if (!state.done && data !== "") state.done = onData(data);
    },
  });
  for await (const chunk of response.body) {
    parser.feed(decoder.write(chunk));
    if (state.done) return;
  }
  // Some servers leave out the blank line after their last event.
  parser.feed("\n\n");
}
