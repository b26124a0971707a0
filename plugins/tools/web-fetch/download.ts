import { Readable, pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, messageOf, TenonError, type Scope } from "tenon/plugin-api";
import { Http, type HttpResponse } from "tenon/plugin-api/http";
import { askToConnect, contactOf, routeTo, webUrl } from "tenon/plugin-api/kit/routes";
import type { NetEffect } from "tenon/plugin-api/tools";

const MAX_MB = 10;
const MAX_REDIRECTS = 10;
const TIMEOUT_SECONDS = 30;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HEADERS = { accept: "text/markdown, text/html;q=0.9, */*;q=0.8", "accept-encoding": "gzip" };

export interface Download {
  /** After any redirects. */
  readonly url: URL;
  readonly status: number;
  readonly contentType: string;
  readonly bytes: Buffer;
}

/** Follows redirects, and has each new host and address judged. The guards have passed the first URL's host. */
export async function download(first: URL, scope: Scope, signal: AbortSignal): Promise<Download> {
  const allowed = new Set([contactOf(first).host]);
  async function permit(effect: NetEffect): Promise<void> {
    if (allowed.has(effect.host)) return;
    const refusal = await askToConnect({ name: "web_fetch", effects: [effect], signal }, scope);
    if (refusal) throw new TenonError(`Did not connect to ${effect.host}: ${refusal.reason}`, { code: "refused" });
    allowed.add(effect.host);
  }

  const http = await scope.load(Http);
  for (let [url, hops] = [first, 0]; hops <= MAX_REDIRECTS; hops++) {
    const route = await routeTo(url, scope, permit).catch((error: unknown) => {
      throw codeOf(error) === "ENOTFOUND" ? new Error(`There is no host ${url.hostname}. Check the URL.`) : error;
    });
    // The clock starts after the questions, which the user may take any time to answer.
    const over = new AbortController();
    const slow = new Error(`${url.host} did not finish within ${TIMEOUT_SECONDS} s.`);
    const timer = setTimeout(() => over.abort(slow), TIMEOUT_SECONDS * 1000);
    try {
      const addresses = "addresses" in route ? route.addresses : undefined;
      const response = await http.request({
        url,
        addresses,
        headers: HEADERS,
        signal: AbortSignal.any([signal, over.signal]),
      });
      const { status, headers } = response;
      if (!REDIRECTS.has(status) || headers["location"] === undefined)
        return { url, status, contentType: headers["content-type"] ?? "", bytes: await bodyOf(response, url) };
      url = webUrl(headers["location"], url);
    } finally {
      clearTimeout(timer);
      over.abort();
    }
  }
  throw new Error(`${first.href} redirects more than ${MAX_REDIRECTS} times.`);
}

/** The limit is on the bytes after decompression. */
async function bodyOf({ body, headers }: HttpResponse, url: URL): Promise<Buffer> {
  const isPacked = headers["content-encoding"] === "gzip";
  const source: AsyncIterable<Uint8Array> = isPacked ? pipeline(Readable.from(body), createGunzip(), () => {}) : body;
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of source) {
      length += chunk.length;
      if (length > MAX_MB * 1024 * 1024) throw new Error(`it is over ${MAX_MB} MB. Download it with a command.`);
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new Error(`Cannot read ${url.href}: ${messageOf(cause)}`, { cause });
  }
  return Buffer.concat(chunks);
}
