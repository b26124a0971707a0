import { Http, type HttpRequest } from "../http.ts";
import type { Scope } from "../scope.ts";

type FetchLike = (url: string | URL, init?: RequestInit) => Promise<Response>;

const BODILESS = new Set([204, 205, 304]);

function streamOf(body: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> {
  const chunks = body[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: () => void chunks.return?.().catch(() => {}),
  });
}

/** A `fetch` for an SDK that honours the user's proxies and certificates. `signal` ends every request. */
export function fetchThrough(scope: Scope, signal?: AbortSignal): FetchLike {
  return async (url, { method = "GET", headers, body, signal: own } = {}) => {
    const answer = await (
      await scope.load(Http)
    ).request({
      url,
      method: method as HttpRequest["method"],
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === "string" || body instanceof URLSearchParams ? body.toString() : undefined,
      signal: AbortSignal.any([signal, own].filter((one) => !!one)),
    });
    const fields = Object.entries(answer.headers).map(([name, value = ""]): [string, string] => [name, value]);
    return new Response(BODILESS.has(answer.status) ? null : streamOf(answer.body), {
      status: answer.status,
      headers: fields,
    });
  };
}
