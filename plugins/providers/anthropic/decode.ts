import type {
  ContentBlock,
  Message,
  MessageDeltaUsage,
  RawContentBlockDelta,
  RawMessageStreamEvent,
} from "@anthropic-ai/sdk/resources/messages";
import type { HttpResponse } from "tenon/plugin-api/http";
import { finishReason } from "tenon/plugin-api/kit/claude";
import { cutOff } from "tenon/plugin-api/kit/provider-errors";
import { parseEvent, readEvents } from "tenon/plugin-api/kit/provider-http";
import { isRecord } from "tenon/plugin-api/kit/records";
import type { CallWriter, Finish, ReplyWriter } from "tenon/plugin-api/providers";

/** A server that does not stream sends the whole message as its only event. */
type Event = RawMessageStreamEvent | Message;

/** A search that fails is not billed. */
const SEARCH_FEE = 0.01;

export async function decodeReply(response: HttpResponse, reply: ReplyWriter, origin: string): Promise<Finish> {
  const decoder = new Decoder(reply);
  // Some gateways end the stream as OpenAI does.
  await readEvents(response, (data) => data === "[DONE]" || decoder.add(parseEvent(origin, data) as unknown as Event));
  const { stop, responseId } = decoder;
  if (!stop?.stop_reason) throw cutOff(origin);
  return {
    reason: finishReason(stop.stop_reason, origin, stop.stop_details?.explanation),
    raw: stop.stop_reason,
    responseId,
  };
}

class Decoder {
  responseId: string | undefined;
  stop: Pick<Message, "stop_reason" | "stop_details"> | undefined;
  readonly #reply: ReplyWriter;
  readonly #calls = new Map<number, CallWriter>();
  #counts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  /** Returns whether the event was the last. Pings and unknown events are skipped, and are not progress. */
  add(event: Event): boolean {
    if (event.type === "content_block_delta") this.#extend(event.index, event.delta);
    else if (event.type === "content_block_start") this.#start(event.index, event.content_block);
    else if (event.type === "message_start") this.#open(event.message);
    else if (event.type === "message_delta") {
      if (event.delta.stop_reason) this.stop = event.delta;
      this.#count(event.usage);
    } else if (event.type === "message") {
      this.#open(event);
      for (const [index, block] of event.content.entries()) this.#start(index, block);
      this.stop = event;
    }
    return event.type === "message_stop";
  }

  #open({ id, usage }: Message): void {
    this.responseId = id;
    this.#count(usage);
    this.#reply.progress();
  }

  #start(index: number, block: ContentBlock): void {
    this.#reply.endBlock();
    this.#reply.progress();
    if (block.type === "text") this.#reply.text(block.text || "");
    else if (block.type === "thinking") this.#reply.thinking(block.thinking || "", block.signature || undefined);
    else if (block.type === "redacted_thinking") this.#reply.redactedThinking(block.data);
    else if (block.type === "web_search_tool_result" && Array.isArray(block.content))
      this.#reply.searched(block.content, SEARCH_FEE);
    else if (block.type === "tool_use") {
      const call = this.#reply.toolCall(block.id, block.name);
      this.#calls.set(index, call);
      if (isRecord(block.input) && Object.keys(block.input).length > 0) call.append(JSON.stringify(block.input));
    }
  }

  #extend(index: number, delta: RawContentBlockDelta): void {
    this.#reply.progress();
    if (delta.type === "text_delta") this.#reply.text(delta.text);
    else if (delta.type === "input_json_delta") this.#calls.get(index)?.append(delta.partial_json);
    else if (delta.type === "thinking_delta") this.#reply.thinking(delta.thinking);
    else if (delta.type === "signature_delta") this.#reply.thinking("", delta.signature || undefined);
  }

  /** Counts are totals so far, and one that is null or missing has not changed. */
  #count(usage: Partial<MessageDeltaUsage> = {}): void {
    const before = this.#counts;
    this.#counts = {
      input: usage.input_tokens ?? before.input,
      output: usage.output_tokens ?? before.output,
      cacheRead: usage.cache_read_input_tokens ?? before.cacheRead,
      cacheWrite: usage.cache_creation_input_tokens ?? before.cacheWrite,
    };
    const reasoning = usage.output_tokens_details?.thinking_tokens;
    this.#reply.usage({ ...this.#counts, ...(reasoning && { reasoning }) });
  }
}
