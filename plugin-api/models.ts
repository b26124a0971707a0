import type { ModelEvent } from "./events.ts";
import type { AssistantMessage, ModelMessage, TokenCounts, ToolDeclaration } from "./messages.ts";
import type { ProviderError } from "./providers.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

/** Holds no credentials, so it can be shown and logged. */
export interface Model {
  readonly provider: string;
  readonly id: string;
  /** The wire format: an entry at `Apis`. */
  readonly api: string;
  readonly baseUrl: string;
  readonly contextWindow: number;
  /** The limit on a reply. Without it, the server decides. */
  readonly maxTokens?: number | undefined;
  readonly input: readonly ("text" | "image")[];
  /** US dollars for a million tokens. */
  readonly cost?: TokenCounts | undefined;
  /** How this server departs from its wire format. Each format defines its own keys. */
  readonly compat?: Readonly<Record<string, unknown>> | undefined;
}

/** All that the model is shown. Every call has its result, in call order, straight after it. */
export interface Conversation {
  readonly system: string;
  readonly tools: readonly ToolDeclaration[];
  readonly messages: readonly ModelMessage[];
}

export interface CompletionRequest extends Conversation {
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
}

/** What the model flags say, for callers that choose a model in code. */
export interface ModelChoice {
  readonly provider?: string | undefined;
  readonly model?: string | undefined;
  readonly baseUrl?: string | undefined;
  readonly apiKey?: string | undefined;
  readonly contextWindow?: number | undefined;
  readonly maxTokens?: number | undefined;
}

export interface SelectOptions {
  /** Defaults to the command line's. */
  readonly choice?: ModelChoice | undefined;
  /** The model that a resumed session used last. It is kept if the choice names none. */
  readonly previous?: { readonly provider: string; readonly modelId: string } | undefined;
}

export interface Models {
  /** Rejects with a remedy if there is no such model or no key for it. */
  select(scope: Scope, options?: SelectOptions): Promise<Model>;
  /** Streams one reply, with retries. Failure and abort are reported in the result, never thrown. */
  complete(request: CompletionRequest): Promise<Completion>;
}

export const Models = defineService<Models>("models");
