import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { Host, messageOf, type Scope } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { Terminal } from "tenon/plugin-api/cli";
import { Http, type HttpRequest, type HttpResponse } from "tenon/plugin-api/http";
import { printable } from "tenon/plugin-api/kit/text";
import { Redaction, SECRET_NAME } from "tenon/plugin-api/redaction";
import { Bodies } from "./bodies.ts";

const MASK = "***";

/** Puts a tracer in front of the session's `Http`. A session inside a traced one shares its file. */
export async function traceSession({ log }: Session, scope: Scope): Promise<void> {
  const [host, http] = [scope.use(Host), await scope.load(Http)];
  if (http instanceof Tracer) return;
  const name = `${new Date().toISOString().replace(/[:.]/g, "-")}-${encodeURIComponent(log.id)}.jsonl`;
  const file = join(host.home, "traces", name);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  scope.provide(Http, new Tracer(http, await scope.load(Redaction), file, host));
  scope.use(Terminal).stderr.write(printable(`tenon: tracing to ${file}\n`));
}

function maskedHeaders(headers: HttpResponse["headers"] = {}): HttpResponse["headers"] {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name, SECRET_NAME.test(name) ? MASK : value]),
  );
}

function maskedUrl(given: string | URL): string {
  const url = new URL(given);
  for (const name of new Set(url.searchParams.keys())) if (SECRET_NAME.test(name)) url.searchParams.set(name, MASK);
  return url.href;
}

class Tracer implements Http {
  readonly #http: Http;
  readonly #redaction: Redaction;
  readonly #file: string;
  readonly #host: Host;
  readonly #bodies = new Bodies();
  #count = 0;
  #isBroken = false;

  constructor(http: Http, redaction: Redaction, file: string, host: Host) {
    this.#http = http;
    this.#redaction = redaction;
    this.#file = file;
    this.#host = host;
  }

  async request(request: HttpRequest): Promise<HttpResponse> {
    const id = ++this.#count;
    const { url, method = "GET", headers, body = "" } = request;
    // Redacted first, or a secret could be cut in two where the repeated part ends.
    const stored = this.#bodies.shorten(id, this.#redaction.redact(Buffer.from(body).toString()));
    this.#record(id, "request", { method, url: maskedUrl(url), headers: maskedHeaders(headers), ...stored });
    const failed = (error: unknown): never => {
      this.#record(id, "error", { message: messageOf(error) });
      throw error;
    };
    const response = await this.#http.request(request).catch(failed);
    this.#record(id, "response", { status: response.status, headers: maskedHeaders(response.headers) });
    return {
      status: response.status,
      headers: response.headers,
      body: this.#watch(id, response, failed),
      text: async (limit) => {
        const text = await response.text(limit).catch(failed);
        this.#record(id, "data", { text });
        return text;
      },
    };
  }

  async *#watch(id: number, response: HttpResponse, failed: (error: unknown) => never): AsyncIterable<Uint8Array> {
    const [redactor, decoder] = [this.#redaction.stream(), new StringDecoder()];
    try {
      for await (const chunk of response.body) {
        this.#record(id, "data", { text: decoder.write(redactor.write(Buffer.from(chunk))) });
        yield chunk;
      }
    } catch (error) {
      failed(error);
    } finally {
      const text = decoder.end(redactor.end());
      if (text) this.#record(id, "data", { text });
    }
  }

  /** A trace that cannot be written does not stop the run. */
  #record(id: number, type: string, fields: object): void {
    if (this.#isBroken) return;
    try {
      const line = JSON.stringify({ id, type, at: Date.now(), ...this.#redaction.redactJson(fields) });
      appendFileSync(this.#file, `${line}\n`, { mode: 0o600 });
    } catch (error) {
      this.#isBroken = true;
      this.#host.warn(`The trace stops here: ${messageOf(error)}`, error);
    }
  }
}
