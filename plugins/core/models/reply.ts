import type { ReplyEvent } from "tenon/plugin-api/events";
import { isTooDeep, TOO_DEEP } from "tenon/plugin-api/kit/limits";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { NO_USAGE, priceUsage } from "tenon/plugin-api/kit/usage";
import type { AssistantMessage, ReplyBlock, StopReason, ToolCall, Usage } from "tenon/plugin-api/messages";
import type { CompletionRequest, Source } from "tenon/plugin-api/models";
import type { CallWriter, Finish, ReplyWriter } from "tenon/plugin-api/providers";

type Draft =
  | {
      readonly type: "text" | "thinking";
      text: string;
      signature?: string | undefined;
      redacted?: boolean;
      open: boolean;
    }
  | {
      readonly type: "toolCall";
      readonly id: string;
      readonly name: string;
      readonly signature?: string | undefined;
      json: string;
    };

const MAX_RAW_CHARACTERS = 2000;

/** Builds one assistant message from a provider's deltas, and announces each step. */
export class Reply implements ReplyWriter {
  readonly #request: CompletionRequest;
  readonly #onProgress: () => void;
  readonly #drafts: Draft[] = [];
  readonly #timestamp = Date.now();
  #usage: Usage = NO_USAGE;
  #fees = 0;
  readonly sources: Source[] = [];

  constructor(request: CompletionRequest, onProgress: () => void) {
    this.#request = request;
    this.#onProgress = onProgress;
    request.emit?.({ type: "message_start", message: this.#message([], "pending") });
  }

  text(delta: string, signature?: string): void {
    this.#extend("text", delta, signature);
  }

  thinking(delta: string, signature?: string): void {
    this.#extend("thinking", delta, signature);
  }

  redactedThinking(data: string): void {
    this.endBlock();
    this.#extend("thinking", "", data);
    Object.assign(this.#drafts.at(-1) ?? {}, { redacted: true });
    this.endBlock();
  }

  progress(): void {
    this.#onProgress();
  }

  toolCall(proposedId: string | undefined, name: string, signature?: string): CallWriter {
    this.endBlock();
    const id = this.#request.claimCallId?.(proposedId ?? "") ?? proposedId ?? `call_${this.#drafts.length}`;
    const draft: Draft = { type: "toolCall", id, name, signature, json: "" };
    const contentIndex = this.#drafts.push(draft) - 1;
    this.#step({ type: "toolcall_start", contentIndex, id, toolName: name });
    return {
      append: (delta) => {
        if (delta === "") return;
        draft.json += delta;
        this.#step({ type: "toolcall_delta", contentIndex, delta });
      },
    };
  }

  searched(sources: readonly Source[], fee: number): void {
    this.sources.push(...sources);
    this.#fees += fee;
  }

  usage(counts: Parameters<ReplyWriter["usage"]>[0]): void {
    this.#usage = priceUsage(counts, this.#request.model.cost);
  }

  finish({ reason, raw, responseId }: Finish): AssistantMessage {
    this.endBlock();
    const content = this.#drafts.map((draft, contentIndex): ReplyBlock => {
      if (draft.type !== "toolCall") return proseBlock(draft);
      const toolCall = parseCall(draft, reason === "length" && contentIndex === this.#drafts.length - 1);
      this.#step({ type: "toolcall_end", contentIndex, toolCall });
      return toolCall;
    });
    const stopReason = reason === "stop" && content.some(({ type }) => type === "toolCall") ? "toolUse" : reason;
    return { ...this.#message(content, stopReason), rawStopReason: raw, ...(responseId && { responseId }) };
  }

  /** The message for a reply that did not finish. It never holds a call, so none can be run by mistake. */
  abandon(stopReason: "error" | "aborted", errorMessage?: string): AssistantMessage {
    const content = this.#drafts.flatMap((draft) => (draft.type === "toolCall" ? [] : [proseBlock(draft)]));
    return { ...this.#message(content, stopReason), ...(errorMessage && { errorMessage }) };
  }

  #extend(type: "text" | "thinking", delta: string, signature: string | undefined): void {
    if (delta === "" && signature === undefined) return;
    let draft = this.#drafts.at(-1);
    if (draft?.type !== type || !draft.open) {
      this.endBlock();
      draft = { type, text: "", open: true };
      this.#step({ type: `${type}_start`, contentIndex: this.#drafts.push(draft) - 1 });
    }
    draft.text += delta;
    draft.signature = signature ?? draft.signature;
    if (delta !== "")
      this.#step({
        type: type === "text" ? "text_delta" : "thinking_delta",
        contentIndex: this.#drafts.length - 1,
        delta,
      });
  }

  endBlock(): void {
    const draft = this.#drafts.at(-1);
    if (!draft || draft.type === "toolCall" || !draft.open) return;
    draft.open = false;
    this.#step({ type: `${draft.type}_end`, contentIndex: this.#drafts.length - 1, content: draft.text });
  }

  #step(assistantMessageEvent: ReplyEvent): void {
    this.#onProgress();
    this.#request.emit?.({ type: "message_update", usage: this.#usage, assistantMessageEvent });
  }

  #message(content: readonly ReplyBlock[], stopReason: StopReason): AssistantMessage {
    const { api, provider, id } = this.#request.model;
    const { cost } = this.#usage;
    return {
      role: "assistant",
      content,
      api,
      provider,
      model: id,
      usage: { ...this.#usage, cost: { ...cost, total: cost.total + this.#fees } },
      stopReason,
      timestamp: this.#timestamp,
    };
  }
}

function proseBlock({ type, text, signature, redacted }: Exclude<Draft, { type: "toolCall" }>): ReplyBlock {
  const whole = text.toWellFormed();
  if (type === "text") return { type, text: whole, ...(signature && { textSignature: signature }) };
  return { type, thinking: whole, ...(signature && { thinkingSignature: signature }), ...(redacted && { redacted }) };
}

/** Arguments are never repaired: a guess at the missing half of a command or a file would be run as if meant. */
function parseCall({ id, name, signature, json }: Extract<Draft, { type: "toolCall" }>, hitLimit: boolean): ToolCall {
  const call = { type: "toolCall" as const, id, name, ...(signature && { thoughtSignature: signature }) };
  const parsed = json.trim() === "" && !hitLimit ? {} : tryParseJson(json);
  if (isTooDeep(parsed))
    return {
      ...call,
      arguments: {},
      malformed: { problem: `the JSON ${TOO_DEEP}.`, raw: json.slice(0, MAX_RAW_CHARACTERS) },
    };
  if (isRecord(parsed)) return { ...call, arguments: parsed };
  const problem = hitLimit
    ? "the arguments were cut off at the output limit. Send the call again in smaller pieces."
    : "the arguments were cut off, or are not a JSON object. Send the whole call again.";
  return { ...call, arguments: {}, malformed: { problem, raw: json.slice(0, MAX_RAW_CHARACTERS) } };
}
