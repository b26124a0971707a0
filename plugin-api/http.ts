import { defineService } from "./tokens.ts";

export interface Address {
  readonly address: string;
  readonly family: number;
}

/** Where a scope has one, it takes the system's place for the names that tools and sandboxed commands ask for. */
export const Resolver = defineService<{ lookup(host: string): Promise<readonly Address[]> }>("resolver");

export interface HttpRequest {
  readonly url: string | URL;
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** Connects only to these, in place of looking the host up. A proxy does its own look-up. */
  readonly addresses?: readonly Address[] | undefined;
  /** There is no timeout once connected, so callers bring their own. */
  readonly signal?: AbortSignal | undefined;
}

export interface HttpResponse {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** Read it once. Leaving the loop early releases the connection. */
  readonly body: AsyncIterable<Uint8Array>;
  /** Reads the body as UTF-8, up to `limit` bytes (32 MB by default). */
  text(limit?: number): Promise<string>;
}

/** A failure below HTTP: the connection could not be made, or broke. */
export class NetworkError extends Error {
  /** Whether trying again might help. A wrong address or certificate will stay wrong. */
  readonly transient: boolean;
  readonly remedy: string | undefined;

  constructor(message: string, details: { transient: boolean; remedy?: string; cause: unknown }) {
    super(message, { cause: details.cause });
    this.transient = details.transient;
    this.remedy = details.remedy;
  }
}

/** Honours the user's proxies and certificates. Redirects are not followed, so keys stay on their host. */
export interface Http {
  request(request: HttpRequest): Promise<HttpResponse>;
}

export const Http = defineService<Http>("http");
