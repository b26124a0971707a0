import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { messageOf, TenonError, type Scope } from "tenon/plugin-api";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Target } from "./contract.ts";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";
import { authorised } from "./oauth.ts";
import { STATELESS, type Mirror } from "./stateless.ts";

/** The JSON-RPC code under which a broken response is reported to its request. */
export const BROKEN_STREAM = -32_099;

export class HttpFailure extends TenonError {
  readonly status: number;

  constructor(status: number, body: string, hadSession: boolean) {
    const said = valueAt(tryParseJson(body), ["error", "message"]);
    const text =
      typeof said === "string" ? said : (/<title>([^<]*)/i.exec(body)?.[1] ?? body.replace(/<[^<>]*>/g, " "));
    // Many servers answer an unknown session with 400, though the specification says 404.
    const isLost = hadSession && (status === 404 || (status === 400 && /session/i.test(text)));
    const detail = oneLine(text, 200);
    super(`HTTP ${status}${detail ? `: ${detail}` : "."}`, { code: isLost ? "mcp_session_lost" : "mcp_http" });
    this.status = status;
  }
}

/** Calls `onBreak` if the body fails before it has given an event id, from which the SDK could resume it. */
function watched(response: Response, onBreak: (error: unknown) => void, onEnd: () => void): Response {
  let canResume = false;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      canResume ||= /^id:/m.test(Buffer.from(chunk).toString("latin1"));
      controller.enqueue(chunk);
    },
  });
  void response.body
    ?.pipeTo(writable)
    .catch((error: unknown) => canResume || onBreak(error))
    .finally(onEnd);
  return new Response(readable, response);
}

/** Streamable HTTP, or with `type: "sse"` the transport before it. */
export function httpTransport(target: Target, scope: Scope, mirror: Mirror): Transport {
  const { url = "", type, headers: configured = {} } = target.server;
  const send = authorised(fetchThrough(scope), target, scope);
  const open = new Map<unknown, AbortController>();

  const fetch: FetchLike = async (address, init = {}) => {
    const headers = new Headers(init.headers);
    for (const [name, value] of Object.entries(configured)) headers.set(name, value);
    if (init.method !== "POST") return send(address, { ...init, headers });

    const message = typeof init.body === "string" ? tryParseJson(init.body) : undefined;
    const [id, method] = [valueAt(message, ["id"]), valueAt(message, ["method"])];
    if (headers.get("mcp-protocol-version") === STATELESS) {
      for (const [name, value] of mirror.headersOf(message)) headers.set(name, value);
      // In this revision, closing a request's stream is what cancels it.
      if (method === "notifications/cancelled") {
        open.get(valueAt(message, ["params", "requestId"]))?.abort();
        return new Response(null, { status: 202 });
      }
    }
    const own = new AbortController();
    const isRequest = method !== undefined && typeof id === "number";
    if (isRequest) open.set(id, own);
    const signal = AbortSignal.any([own.signal, ...(init.signal ? [init.signal] : [])]);
    const response = await send(address, { ...init, headers, signal });
    if (response.status >= 400)
      throw new HttpFailure(response.status, await response.text(), headers.has("mcp-session-id"));
    if (!isRequest || response.status !== 200) return response;
    const onBreak = (error: unknown): void =>
      transport.onmessage?.({ jsonrpc: "2.0", id, error: { code: BROKEN_STREAM, message: messageOf(error) } });
    return watched(response, onBreak, () => open.delete(id));
  };
  const transport: Transport = new (type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), {
    fetch,
  });
  return transport;
}
