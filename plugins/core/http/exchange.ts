import type { IncomingHttpHeaders } from "node:http";
import type { HttpResponse } from "tenon/plugin-api/http";
import type { Dispatcher } from "undici";

const HIGH_WATER_CHUNKS = 64;
const MAX_TEXT_BYTES = 32 * 1024 * 1024;
/** The end of a response often trails its last event. Waiting for it keeps the connection for reuse. */
const LINGER_MS = 1000;

/** One request, as undici's handler: it turns callbacks into a response whose body can be iterated. */
export class Exchange implements Dispatcher.DispatchHandler {
  readonly response: Promise<HttpResponse>;
  readonly #signal: AbortSignal | undefined;
  readonly #explain: (error: Error) => Error;
  readonly #chunks: Buffer[] = [];
  #settle!: { resolve(response: HttpResponse): void; reject(error: unknown): void };
  #controller: Dispatcher.DispatchController | undefined;
  #outcome: { readonly error?: unknown } | undefined;
  #wakeReader: (() => void) | undefined;
  #lingering: NodeJS.Timeout | undefined;

  constructor(signal: AbortSignal | undefined, explain: (error: Error) => Error) {
    this.#signal = signal;
    this.#explain = explain;
    this.response = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
    signal?.addEventListener("abort", this.#abort);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#signal?.aborted) this.#abort();
  }

  onResponseStart(_controller: unknown, status: number, raw: IncomingHttpHeaders): void {
    if (status < 200) return;
    const headers = Object.fromEntries(
      Object.entries(raw).map(([name, value]) => [name, Array.isArray(value) ? value.join(", ") : value]),
    );
    const body = this.#read();
    this.#settle.resolve({ status, headers, body, text: (limit = MAX_TEXT_BYTES) => readText(body, limit) });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#lingering) return;
    if (this.#chunks.push(chunk) >= HIGH_WATER_CHUNKS) controller.pause();
    this.#wakeReader?.();
  }

  onResponseEnd(): void {
    this.#end({});
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#end({ error: this.#explain(error) });
  }

  readonly #abort = (): void => {
    this.#chunks.length = 0;
    this.#end({ error: this.#signal?.reason });
    this.#controller?.abort(new Error("The request was aborted."));
  };

  #end(outcome: { error?: unknown }): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    clearTimeout(this.#lingering);
    this.#signal?.removeEventListener("abort", this.#abort);
    if ("error" in outcome) this.#settle.reject(outcome.error);
    this.#wakeReader?.();
  }

  async *#read(): AsyncGenerator<Uint8Array> {
    try {
      while (this.#chunks.length > 0 || !this.#outcome) {
        const chunk = this.#chunks.shift();
        if (chunk) yield chunk;
        else if (this.#controller?.paused) this.#controller.resume();
        else await new Promise<void>((resolve) => (this.#wakeReader = resolve));
      }
      if ("error" in this.#outcome) throw this.#outcome.error;
    } finally {
      if (!this.#outcome) {
        this.#lingering = setTimeout(this.#abort, LINGER_MS).unref();
        this.#controller?.resume();
      }
    }
  }
}

async function readText(body: AsyncIterable<Uint8Array>, limit: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= limit) break;
  }
  return Buffer.concat(chunks).toString("utf8", 0, limit);
}
