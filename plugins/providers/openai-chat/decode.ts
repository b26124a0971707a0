import type { HttpResponse } from "tenon/plugin-api/http";
import { cutOff } from "tenon/plugin-api/kit/provider-errors";
import { parseEvent, readEvents } from "tenon/plugin-api/kit/provider-http";
import { ProviderError, type Finish, type ReplyWriter } from "tenon/plugin-api/providers";
import { CallSorter, type CallFragment } from "./calls.ts";
import { ReasoningDetails, type ReasoningDetail } from "./reasoning.ts";

/** Mistral's reasoning models send their content as a list of these. */
interface Part {
  readonly text?: string;
  readonly thinking?: readonly Part[];
}

interface Delta {
  readonly content?: string | readonly Part[] | null;
  readonly reasoning_details?: readonly ReasoningDetail[] | null;
  readonly refusal?: string | null;
  readonly reasoning_content?: string | null;
  readonly reasoning?: string | null;
  readonly tool_calls?: readonly CallFragment[] | null;
}

interface WireUsage {
  readonly prompt_tokens?: number;
  readonly completion_tokens?: number;
  readonly prompt_cache_hit_tokens?: number;
  readonly prompt_tokens_details?: { readonly cached_tokens?: number; readonly cache_write_tokens?: number } | null;
  readonly completion_tokens_details?: { readonly reasoning_tokens?: number } | null;
}

interface Chunk {
  readonly id?: string;
  /** A server that does not stream sends the whole `message` in place of a `delta`. */
  readonly choices?: readonly {
    readonly delta?: Delta;
    readonly message?: Delta;
    readonly finish_reason?: string | null;
  }[];
  readonly usage?: WireUsage | null;
}

export async function decodeStream(response: HttpResponse, reply: ReplyWriter, origin: string): Promise<Finish> {
  const calls = new CallSorter(reply);
  const details = new ReasoningDetails();
  const seen: { finish?: string; id?: string | undefined; choice?: boolean } = {};

  await readEvents(response, (data) => {
    if (data === "[DONE]") {
      if (seen.choice) seen.finish ??= "stop";
      return true;
    }
    const chunk: Chunk = parseEvent(origin, data);
    const choice = chunk.choices?.[0];
    const delta = choice?.delta ?? choice?.message;
    if (delta) addDelta(delta, reply, calls);
    if (delta?.reasoning_details) details.add(delta.reasoning_details);
    if (choice) seen.choice = true;
    if (choice?.finish_reason) seen.finish = choice.finish_reason;
    if (chunk.usage) addUsage(chunk.usage, reply);
    seen.id ||= chunk.id;
    return false;
  });
  if (seen.finish === undefined) throw cutOff(origin);
  details.writeTo(reply);
  return { reason: reasonOf(seen.finish, origin), raw: seen.finish, responseId: seen.id };
}

function addDelta(delta: Delta, reply: ReplyWriter, calls: CallSorter): void {
  if (delta.reasoning_content) reply.thinking(delta.reasoning_content, "reasoning_content");
  else if (delta.reasoning) reply.thinking(delta.reasoning, "reasoning");
  if (typeof delta.content === "string") reply.text(delta.content);
  else if (delta.content) for (const part of delta.content) addPart(part, reply);
  if (delta.refusal) reply.text(delta.refusal);
  if (delta.tool_calls) for (const fragment of delta.tool_calls) calls.add(fragment);
}

function addPart({ text = "", thinking = [] }: Part, reply: ReplyWriter): void {
  for (const thought of thinking) reply.thinking(thought.text ?? "");
  reply.text(text);
}

function addUsage(usage: WireUsage, reply: ReplyWriter): void {
  const cacheRead = usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0;
  const cacheWrite = usage.prompt_tokens_details?.cache_write_tokens ?? 0;
  const reasoning = usage.completion_tokens_details?.reasoning_tokens;
  const input = Math.max(0, (usage.prompt_tokens ?? 0) - cacheRead - cacheWrite);
  reply.usage({ input, output: usage.completion_tokens ?? 0, cacheRead, cacheWrite, ...(reasoning && { reasoning }) });
}

function reasonOf(raw: string, origin: string): Finish["reason"] {
  if (["stop", "tool_calls", "function_call", "end_turn", "eos", "eos_token", "stop_sequence"].includes(raw))
    return "stop";
  if (["length", "model_length", "max_tokens"].includes(raw)) return "length";
  const passing = ["error", "network_error", "insufficient_system_resource"].includes(raw);
  throw new ProviderError(passing ? "transient" : "rejected", `${origin} stopped the reply for the reason "${raw}".`);
}
