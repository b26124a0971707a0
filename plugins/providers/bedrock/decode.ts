import type {
  ContentBlock,
  ContentBlockDelta,
  ConverseResponse,
  ConverseStreamOutput,
  TokenUsage,
} from "@aws-sdk/client-bedrock-runtime";
import type { HttpResponse } from "tenon/plugin-api/http";
import { finishReason } from "tenon/plugin-api/kit/claude";
import { cutOff } from "tenon/plugin-api/kit/provider-errors";
import { parseEvent } from "tenon/plugin-api/kit/provider-http";
import type { CallWriter, Finish, ReplyWriter } from "tenon/plugin-api/providers";
import { readFrames } from "./frames.ts";
import type { OnWire } from "./wire-types.ts";

export async function decodeReply(response: HttpResponse, reply: ReplyWriter, origin: string): Promise<Finish> {
  const decoder = new Decoder(reply);
  if (response.headers["content-type"]?.startsWith("application/json"))
    decoder.addWhole(parseEvent(origin, await response.text()));
  else await readFrames(response, origin, (event) => decoder.add(event as OnWire<ConverseStreamOutput>));
  const raw = decoder.stopReason;
  if (!raw) throw cutOff(origin);
  return { reason: finishReason(raw, origin), raw, responseId: response.headers["x-amzn-requestid"] };
}

class Decoder {
  stopReason: string | undefined;
  readonly #reply: ReplyWriter;
  readonly #calls = new Map<number | undefined, CallWriter>();
  /** The open block's signature and encrypted thinking, which may both come in pieces. */
  #signature = "";
  readonly #redacted: Buffer[] = [];

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  add(event: OnWire<ConverseStreamOutput>): void {
    const { contentBlockDelta: change, contentBlockStart: opening } = event;
    if (change?.delta) this.#extend(change.contentBlockIndex, change.delta);
    else if (opening?.start?.toolUse) {
      const { toolUseId, name = "" } = opening.start.toolUse;
      this.#calls.set(opening.contentBlockIndex, this.#reply.toolCall(toolUseId, name));
    } else if (event.contentBlockStop) this.#endBlock();
    else if (event.messageStart) this.#reply.progress();
    else if (event.messageStop) this.stopReason = event.messageStop.stopReason;
    else if (event.metadata?.usage) this.#count(event.metadata.usage);
  }

  addWhole({ output, stopReason, usage }: Partial<OnWire<ConverseResponse>>): void {
    for (const block of output?.message?.content ?? []) this.#addBlock(block);
    if (usage) this.#count(usage);
    this.stopReason = stopReason;
  }

  #addBlock({ text, toolUse, reasoningContent }: OnWire<ContentBlock>): void {
    const { reasoningText, redactedContent } = reasoningContent ?? {};
    if (text) this.#reply.text(text);
    if (reasoningText) this.#reply.thinking(reasoningText.text ?? "", reasoningText.signature || undefined);
    if (redactedContent) this.#reply.redactedThinking(redactedContent);
    if (toolUse)
      this.#reply.toolCall(toolUse.toolUseId, toolUse.name ?? "").append(JSON.stringify(toolUse.input ?? {}));
    this.#reply.endBlock();
  }

  #extend(index: number | undefined, { text, toolUse, reasoningContent: thought }: OnWire<ContentBlockDelta>): void {
    this.#reply.progress();
    if (text) this.#reply.text(text);
    if (toolUse?.input) this.#calls.get(index)?.append(toolUse.input);
    if (thought?.text) this.#reply.thinking(thought.text);
    if (thought?.signature) this.#reply.thinking("", (this.#signature += thought.signature));
    if (thought?.redactedContent) this.#redacted.push(Buffer.from(thought.redactedContent, "base64"));
  }

  #endBlock(): void {
    if (this.#redacted.length > 0)
      this.#reply.redactedThinking(Buffer.concat(this.#redacted.splice(0)).toString("base64"));
    this.#signature = "";
    this.#reply.endBlock();
  }

  #count(usage: TokenUsage): void {
    this.#reply.usage({
      input: usage.inputTokens ?? 0,
      output: usage.outputTokens ?? 0,
      cacheRead: usage.cacheReadInputTokens ?? 0,
      cacheWrite: usage.cacheWriteInputTokens ?? 0,
    });
  }
}
