import { TenonError } from "./errors.ts";
import type { TokenCounts } from "./messages.ts";
import type { Conversation, Model } from "./models.ts";
import type { Scope } from "./scope.ts";
import { definePoint } from "./tokens.ts";

/** A vendor or a kind of server. It is only data, so a manifest can hold all of it. */
export interface Provider {
  readonly api: string;
  /** Without it, the user must give one. */
  readonly baseUrl?: string;
  /** Environment variables that hold its key. Without any, it needs no key. */
  readonly env?: readonly string[];
  readonly compat?: Model["compat"];
}

export const Providers = definePoint<Provider, Provider>("providers");

export interface ApiRequest extends Conversation {
  readonly model: Model;
  readonly apiKey: string | undefined;
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly thread: { readonly id: string } | undefined;
}

export interface CallWriter {
  /** Adds a fragment of the arguments' JSON. */
  append(json: string): void;
}

/** Where a wire format puts a reply as it streams. Each write also restarts the idle timer. */
export interface ReplyWriter {
  /** Continues the last block if it is text, or starts one. */
  text(delta: string): void;
  thinking(delta: string, signature?: string): void;
  toolCall(id: string | undefined, name: string): CallWriter;
  usage(counts: TokenCounts & { readonly reasoning?: number }): void;
}

export interface Finish {
  /** Whether there are tool calls is read from the reply itself. */
  readonly reason: "stop" | "length";
  readonly raw: string;
  readonly responseId?: string | undefined;
}

/** A wire format. */
export interface Api {
  /** One attempt. Rejects with a `ProviderError`, also when the stream ends without finishing. */
  stream(request: ApiRequest, reply: ReplyWriter): Promise<Finish>;
}

export const Apis = definePoint<Api>("apis");

/**
 * - `transient`: worth retrying.
 * - `overflow`: the conversation does not fit the model's window.
 * - `account`: the key, balance or quota.
 * - `rejected`: anything else that will fail again.
 */
export type ProviderErrorKind = "transient" | "overflow" | "account" | "rejected";

export interface ProviderErrorDetails {
  readonly status?: number | undefined;
  readonly retryAfterMs?: number | undefined;
  readonly remedy?: string | undefined;
  readonly cause?: unknown;
}

export class ProviderError extends TenonError {
  readonly kind: ProviderErrorKind;
  readonly status: number | undefined;
  /** How long the server asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(kind: ProviderErrorKind, message: string, details: ProviderErrorDetails = {}) {
    super(message, { code: `provider_${kind}`, remedy: details.remedy, cause: details.cause });
    this.kind = kind;
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
  }
}
