// What the routes of `tenon serve` share: errors with a status, checked bodies, and streams of events.
import { messageOf, TenonError, UsageError, type ErrorDetails } from "../errors.ts";
import { Schemas, type JsonSchema } from "../schemas.ts";
import type { Scope } from "../scope.ts";
import { requireShallow } from "./limits.ts";

/** How far a client may fall behind before it is cut off. */
export const MAX_UNREAD_BYTES = 16 * 2 ** 20;
const KEEP_ALIVE_MS = 3000;

export class HttpError extends TenonError {
  readonly status: number;

  constructor(status: number, message: string, details: ErrorDetails) {
    super(message, details);
    this.status = status;
  }
}

/** The request's JSON, which the caller may take as a `T` since it fits the schema. */
export async function readJson<T>(request: Request, schema: JsonSchema, scope: Scope): Promise<T> {
  const text = await request.text();
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (cause) {
    throw new UsageError(`The body is not JSON: ${messageOf(cause)}`, { code: "bad_json", cause });
  }
  requireShallow(body, "The body");
  const problems = (await scope.use(Schemas).validator(schema))(body, "body");
  if (problems.length > 0) throw new UsageError(problems.slice(0, 3).join(" "), { code: "bad_request" });
  return body as T;
}

/** A parameter of the request's query, if it is given. */
export function wholeNumber(request: Request, name: string): number | undefined {
  const text = new URL(request.url).searchParams.get(name);
  if (text === null) return undefined;
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new UsageError(`${name} must be a whole number.`, { code: "bad_request" });
}

/** Server-sent events. Sending never waits, so a client that stops reading holds up nobody: it is cut off. */
export class EventStream {
  readonly response: Response;
  readonly #ended = new AbortController();
  readonly #keepAlive = setInterval(() => this.#write(":\n\n"), KEEP_ALIVE_MS).unref();
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #pending = "";

  /** `signal` is the route's. */
  constructor(signal: AbortSignal, headers: Readonly<Record<string, string>> = {}) {
    const body = new ReadableStream<Uint8Array>(
      { start: (controller) => void (this.#controller = controller), cancel: () => this.#stop() },
      new ByteLengthQueuingStrategy({ highWaterMark: MAX_UNREAD_BYTES }),
    );
    this.response = new Response(body, { headers: { ...headers, "content-type": "text/event-stream" } });
    if (signal.aborted) this.end();
    else signal.addEventListener("abort", () => this.end(), { signal: this.ended });
  }

  /** Aborts when nothing more can be sent, for whatever reason. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  /** `data` is one line, such as JSON. */
  send(data: string): void {
    this.#write(`data: ${data}\n\n`);
  }

  end(): void {
    this.#flush();
    if (!this.ended.aborted) this.#controller?.close();
    this.#stop();
  }

  /** The events of one network chunk from the model go out as one. */
  #write(text: string): void {
    if (this.ended.aborted) return;
    if (this.#pending === "") setImmediate(() => this.#flush());
    this.#pending += text;
  }

  #flush(): void {
    const text = this.#pending;
    this.#pending = "";
    if (text === "" || this.ended.aborted) return;
    if ((this.#controller?.desiredSize ?? 0) > 0) return this.#controller?.enqueue(Buffer.from(text));
    this.#controller?.error(new TenonError("A client stopped reading its events.", { code: "client_too_slow" }));
    this.#stop();
  }

  #stop(): void {
    clearInterval(this.#keepAlive);
    this.#ended.abort();
  }
}
