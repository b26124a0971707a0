import type { Authorisation } from "./credentials.ts";
import type { ModelEvent } from "./events.ts";
import type { AssistantMessage, ModelMessage, TokenCounts, ToolDeclaration } from "./messages.ts";
import type { ProviderError } from "./providers.ts";
import type { Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** US dollars for a million tokens. */
export interface Prices extends TokenCounts {
  /** Prices for the whole of a request whose prompt has more than `inputTokensAbove` tokens. */
  readonly tiers?: readonly (TokenCounts & { readonly inputTokensAbove: number })[];
}

/** What the catalog, a server or `models.json` says about a model. */
export interface ModelTraits {
  readonly name?: string;
  readonly type?: "chat" | "image" | "classifier";
  /** The wire format: an entry at `Apis`. */
  readonly api?: string;
  readonly baseUrl?: string;
  readonly contextWindow?: number;
  /** The limit on a reply. Without it, the server decides. */
  readonly maxTokens?: number;
  readonly input?: readonly ("text" | "image")[];
  /** Whether it takes a thinking level. */
  readonly reasoning?: boolean;
  /** The vendor's word for a level, or `null` if the model lacks it. `xhigh` and `max` exist only if mapped. */
  readonly thinkingLevelMap?: Readonly<Partial<Record<ThinkingLevel, string | null>>>;
  readonly cost?: Prices;
  /** `native`, or an entry at `ToolProtocols`. */
  readonly toolProtocol?: string;
  /** Added to each request, where its wire format keeps such fields as `temperature`. */
  readonly samplingParams?: Readonly<Record<string, unknown>>;
  /** How this model or server departs from its wire format. Each format defines its own keys. */
  readonly compat?: Readonly<Record<string, unknown>>;
}

export interface ModelInfo extends ModelTraits {
  readonly id: string;
}

/** A model that is ready to be asked. It holds no credentials, so it can be shown and logged. */
export interface Model extends ModelInfo {
  readonly provider: string;
  readonly api: string;
  readonly baseUrl: string;
  readonly contextWindow: number;
  readonly input: readonly ("text" | "image")[];
  /** Always one that the model has; `off` if it does not reason. */
  readonly thinkingLevel: ThinkingLevel;
}

/** All that the model is shown. Every call has its result, in call order, straight after it. */
export interface Conversation {
  readonly system: string;
  readonly tools: readonly ToolDeclaration[];
  readonly messages: readonly ModelMessage[];
  /** The first this many messages were written under another prompt or tool set. */
  readonly prefixChangedAt?: number;
}

export interface Source {
  readonly title: string;
  readonly url: string;
}

export interface CompletionRequest extends Conversation {
  /** Offers the provider's own web search in place of `tools`. Only for a wire format that has `searches`. */
  readonly webSearch?: boolean | undefined;
  readonly model: Model;
  readonly scope: Scope;
  readonly signal: AbortSignal;
  /** Requests with the same object here extend each other, so their encoded bytes are reused. */
  readonly thread?: { readonly id: string };
  /** Gets every event but the `message_end` of the returned message, which is the caller's to send. */
  readonly emit?: (event: ModelEvent) => void;
  /** Gives each tool call the id that it is recorded under. */
  readonly claimCallId?: (proposed: string) => string;
}

export interface Completion {
  readonly message: AssistantMessage;
  /** Set when the message's stop reason is `error`. */
  readonly error?: ProviderError;
  /** The pages that a `webSearch` found. */
  readonly sources?: readonly Source[] | undefined;
}

/**
 * Surrounds every attempt of every `complete`, whoever asks. It may change the request or, by throwing,
 * refuse it. Unlike a hook, one that cannot load stops the request.
 */
export type CallWrapper = (
  request: CompletionRequest,
  next: (request: CompletionRequest) => Promise<Completion>,
) => Promise<Completion>;

export const CallWrappers = definePoint<CallWrapper>("callWrappers");

/** What the model flags say, for callers that choose a model in code. */
export interface ModelChoice {
  readonly provider?: string | undefined;
  /** An id, `provider/id` or part of a name, with an optional `:level`. */
  readonly model?: string | undefined;
  readonly thinking?: ThinkingLevel | undefined;
  readonly baseUrl?: string | undefined;
  readonly apiKey?: string | undefined;
  readonly api?: string | undefined;
  readonly toolProtocol?: string | undefined;
  readonly contextWindow?: number | undefined;
  readonly maxTokens?: number | undefined;
}

export interface SelectOptions {
  /** Defaults to the command line's. */
  readonly choice?: ModelChoice | undefined;
  /** What a resumed session used last. It is kept where the choice is silent. */
  readonly previous?:
    | {
        readonly provider: string;
        readonly modelId: string;
        readonly origin?: string;
        readonly imported?: boolean;
        readonly thinkingLevel?: ThinkingLevel;
      }
    | undefined;
}

/** Deny wins, and an `allow` that is not empty is exclusive. Patterns are globs on `provider/id` or `id`. */
export interface ModelPolicy {
  readonly allow: readonly string[];
  readonly deny: readonly string[];
}

export interface Models {
  /** Rejects with a remedy if there is no such model, no key for it, or the policy hides it. */
  select(scope: Scope, options?: SelectOptions): Promise<Model>;
  /** As `select`, for a name as `--model` takes it. It keeps the server and key given for `model`, unless it names another provider. */
  selectBeside(scope: Scope, model: Model, name: string): Promise<Model>;
  /** The models that `--models` or `enabledModels` names and that have credentials, in that order. */
  scoped(scope: Scope): Promise<readonly ModelChoice[]>;
  /** The chat models of providers that have a key or a running server, without those that the policy hides. */
  available(scope: Scope): Promise<readonly (ModelInfo & { readonly provider: string })[]>;
  /** The settings' policy, until a tool changes it. */
  policy: ModelPolicy;
  /** The credentials for one request to a model that `select` returned. */
  authorise(model: Model, signal?: AbortSignal): Promise<Authorisation>;
  /** Streams one reply, with retries. Failure and abort are in the result; only a `CallWrappers` entry throws. */
  complete(request: CompletionRequest): Promise<Completion>;
}

export const Models = defineService<Models>("models");
