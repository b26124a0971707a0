import type { Authorisation, OAuth } from "./credentials.ts";
import { TenonError } from "./errors.ts";
import type { HttpResponse } from "./http.ts";
import type { TokenCounts } from "./messages.ts";
import type { Conversation, Model, ModelInfo, ModelTraits, Source } from "./models.ts";
import type { Scope } from "./scope.ts";
import { defineNotice, definePoint, defineTransform } from "./tokens.ts";

/** A vendor or a kind of server, as a manifest or `models.json` describes it. */
export interface ProviderData {
  readonly name?: string;
  readonly api: string;
  /** Without it, the user must give one. */
  readonly baseUrl?: string;
  /** An environment variable that takes the place of `baseUrl`. */
  readonly baseUrlEnv?: string;
  /** Environment variables that hold its key, in order of preference. */
  readonly env?: readonly string[];
  /** It works without a key, though one is sent if there is one. */
  readonly keyless?: boolean;
  /** Variables that show that its wire format can find credentials by itself, as the AWS libraries do. */
  readonly ambientEnv?: readonly string[];
  /** A literal, `$NAME`, `${NAME}` or `!command`. So is each value of `headers`. */
  readonly apiKey?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly oauth?: OAuth;
  /** Its models are whatever its server says that it has. */
  readonly discover?: boolean;
  /** Its plugin has a `prepare` to call before a model is used. */
  readonly managed?: boolean;
  /** With no model named, the lowest rank that has a key or a running server is used. Without one, never. */
  readonly rank?: number;
  readonly defaultModel?: string;
  /** A cheap model, for side questions. */
  readonly smallModel?: string;
  /** Its name in the price catalog. */
  readonly catalog?: string;
  readonly compat?: ModelTraits["compat"];
  /** Models that the catalog lacks. One with the same id as the catalog's takes its place. */
  readonly models?: readonly ModelInfo[];
  /** Merged into the models with these ids. */
  readonly modelOverrides?: Readonly<Record<string, ModelTraits>>;
}

export interface Provider extends Partial<ProviderData> {
  /** Makes a model ready, for example by starting its server, and says what that changed. It gets only the traits that the user set. */
  prepare?(model: ModelInfo, scope: Scope): Promise<ModelTraits & { readonly apiKey?: string }>;
}

export const Providers = definePoint<Provider, Partial<ProviderData>>("providers");

/** Where and how to reach a server. */
export interface Endpoint extends Authorisation {
  readonly baseUrl: string;
  /** Take `Http` from here. */
  readonly scope: Scope;
  readonly signal: AbortSignal;
}

export interface ApiRequest extends Conversation, Endpoint {
  readonly model: Model;
  /** With `false`, ask for the reply in one piece. */
  readonly stream: boolean;
  readonly webSearch?: boolean | undefined;
  /** Requests with the same object here extend each other. Its id makes a good cache key. */
  readonly thread: { readonly id: string } | undefined;
}

export interface CallWriter {
  /** Adds a fragment of the arguments' JSON. */
  append(json: string): void;
}

/** Where a wire format puts a reply as it streams. Each write also restarts the idle timer. */
export interface ReplyWriter {
  /** Continues the last block if it is open text, or starts one. A signature replaces the block's last. */
  text(delta: string, signature?: string): void;
  thinking(delta: string, signature?: string): void;
  /** A whole block of thinking that the vendor has encrypted. */
  redactedThinking(data: string): void;
  /** Closes the last block, so that more of the same kind starts another. */
  endBlock(): void;
  toolCall(id: string | undefined, name: string, signature?: string): CallWriter;
  /** For a real event that has nothing to write, such as hidden thinking. Not for pings. */
  progress(): void;
  /** Adds what the provider's own web search found, and its fee in US dollars. */
  searched(sources: readonly Source[], fee: number): void;
  /** The totals so far. */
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
  /** Whether it takes `webSearch`. */
  readonly searches?: boolean;
  /** One attempt. Rejects with a `ProviderError`, also when the stream ends without finishing. */
  stream(request: ApiRequest, reply: ReplyWriter): Promise<Finish>;
  /** Asks a server for its chat models. With `id`, only that one matters, and its traits must be the real ones. */
  listModels?(endpoint: Endpoint, id?: string): Promise<ModelInfo[]>;
}

export const Apis = definePoint<Api>("apis");

/** May rewrite the JSON that is about to be posted to a provider. It holds no credentials. */
export const ProviderRequest = defineTransform<{ readonly body: string | Uint8Array }>("provider.request");

/** Fires when the answer to such a request starts. */
export const ProviderResponse = defineNotice<Pick<HttpResponse, "status" | "headers">>("provider.response");

/** Wraps a wire format so that a model without native tool calls can make them. */
export const ToolProtocols = definePoint<(api: Api) => Api>("toolProtocols");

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
