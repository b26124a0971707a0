// The provider-neutral conversation. Messages are never changed once they are recorded.
import type { JsonSchema } from "./schemas.ts";

export interface TextBlock {
  readonly type: "text";
  readonly text: string;
  readonly textSignature?: string;
}

export interface ImageBlock {
  readonly type: "image";
  /** Base64. */
  readonly data: string;
  readonly mimeType: string;
}

/** Signatures are opaque, and are replayed only to the provider and model named on their message. */
export interface ThinkingBlock {
  readonly type: "thinking";
  readonly thinking: string;
  readonly thinkingSignature?: string;
  readonly redacted?: boolean;
}

export interface ToolCall {
  readonly type: "toolCall";
  /** Unique within its session. */
  readonly id: string;
  readonly name: string;
  readonly arguments: Readonly<Record<string, unknown>>;
  readonly thoughtSignature?: string;
  /** Set when the arguments were cut off or were not a JSON object. Such a call is never run. */
  readonly malformed?: { readonly problem: string; readonly raw: string };
}

export type InputBlock = TextBlock | ImageBlock;
export type ReplyBlock = TextBlock | ThinkingBlock | ToolCall;

/** `input` excludes the tokens read from or written to the cache. */
export interface TokenCounts {
  readonly input: number;
  readonly output: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
}

export interface Usage extends TokenCounts {
  readonly totalTokens: number;
  /** The part of `output` that was thinking. */
  readonly reasoning?: number;
  /** In US dollars. */
  readonly cost: TokenCounts & { readonly total: number };
}

/** `pending` appears only while a message streams. */
export type StopReason = "stop" | "length" | "toolUse" | "error" | "aborted" | "pending";

export interface ToolDeclaration {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonSchema;
}

/** A change to the prompt or the tools. Replayed in order, these give the current ones. */
export interface SystemMessage {
  readonly role: "system";
  readonly content: string;
  /** `null` removes a section. */
  readonly sections?: Readonly<Record<string, string | null>>;
  readonly toolsAdded?: readonly ToolDeclaration[];
  readonly toolsRemoved?: readonly string[];
  /** The model gets the change as a note at this point, so the start of the request stays the same. */
  readonly inline?: boolean;
  readonly timestamp: number;
}

export interface UserMessage {
  readonly role: "user";
  readonly content: readonly InputBlock[];
  readonly timestamp: number;
}

export interface AssistantMessage {
  readonly role: "assistant";
  readonly content: readonly ReplyBlock[];
  readonly api: string;
  readonly provider: string;
  readonly model: string;
  readonly usage: Usage;
  readonly stopReason: StopReason;
  readonly rawStopReason?: string;
  readonly errorMessage?: string;
  readonly responseId?: string;
  readonly timestamp: number;
}

/** Data about a result, for frontends and plugins. The model never sees it. */
export interface ToolDetails {
  readonly [key: string]: unknown;
  /** The file that the model has now seen or written, and its version then. */
  readonly file?: { readonly path: string; readonly version: string };
  /** A unified diff of what the call changed. */
  readonly diff?: string;
  /** The real paths that a successful call wrote. Set by the executor. */
  readonly written?: readonly string[];
  /** Set by the executor when an abort or a crash ended the call. */
  readonly interrupted?: boolean;
  /** Set by the executor when a guard refused the call. */
  readonly refused?: { readonly plugin: string; readonly reason: string; readonly remedy?: string };
}

export interface ToolResultMessage {
  readonly role: "toolResult";
  readonly toolCallId: string;
  readonly toolName: string;
  readonly content: readonly InputBlock[];
  readonly isError: boolean;
  readonly details?: ToolDetails;
  readonly timestamp: number;
}

/** A plugin's notice. The model gets `content` as a user message, and never `details`. */
export interface CustomMessage {
  readonly role: "custom";
  readonly customType: string;
  readonly content: string;
  readonly display: boolean;
  /** With `lasting: true` in here, the notice outlives compaction. */
  readonly details?: Readonly<Record<string, unknown>>;
  readonly timestamp: number;
}

/** The messages that a provider is sent. */
export type ModelMessage = UserMessage | AssistantMessage | ToolResultMessage;

export type Message = ModelMessage | SystemMessage | CustomMessage;
