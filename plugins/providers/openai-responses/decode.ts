import type { ResponseOutputItem } from "openai/resources/responses/responses";
import type { HttpResponse } from "tenon/plugin-api/http";
import { classifyFailure, cutOff } from "tenon/plugin-api/kit/provider-errors";
import { readEvents } from "tenon/plugin-api/kit/provider-http";
import { isRecord, tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { ProviderError, type Finish, type ReplyWriter } from "tenon/plugin-api/providers";
import { ItemWriter, type ItemEvent } from "./items.ts";

interface WireUsage {
  readonly input_tokens?: number;
  readonly output_tokens?: number;
  readonly input_tokens_details?: { readonly cached_tokens?: number; readonly cache_write_tokens?: number } | null;
  readonly output_tokens_details?: { readonly reasoning_tokens?: number } | null;
}

interface Outcome {
  readonly id?: string;
  readonly status?: string;
  readonly output?: readonly ResponseOutputItem[] | null;
  readonly usage?: WireUsage | null;
  readonly error?: unknown;
  readonly incomplete_details?: { readonly reason?: string } | null;
}

/** A reply that is not streamed is one event with no type: the outcome itself. */
interface WireEvent extends ItemEvent, Outcome {
  readonly type?: string;
  readonly delta?: string;
  readonly summary_index?: number;
  readonly response?: Outcome;
}

const DELTAS = new Map<string, Parameters<ItemWriter["add"]>[0]>([
  ["response.output_text.delta", "text"],
  ["response.refusal.delta", "text"],
  ["response.reasoning_summary_text.delta", "summary"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.function_call_arguments.delta", "arguments"],
]);
const ENDINGS = new Set(["response.completed", "response.incomplete", "response.failed"]);
/** The codes of failures that the request itself caused. */
const LASTING = /^invalid_|image|policy|mismatch/;

const SEARCH_FEE = 0.01;

export async function decodeResponse(
  response: HttpResponse,
  reply: ReplyWriter,
  origin: string,
  maxTokens: number,
): Promise<Finish> {
  const items = new ItemWriter(reply);
  const seen: { outcome?: Outcome } = {};
  await readEvents(response, (data) => {
    const parsed = tryParseJson(data);
    if (!isRecord(parsed)) throw cutOff(origin);
    const event: WireEvent = parsed;
    if (event.type === "error" || event.error) throw failure(origin, event.error ?? event);
    if (event.type === undefined) seen.outcome = event.status === undefined ? undefined : event;
    else if (ENDINGS.has(event.type)) seen.outcome = { status: event.type.split(".")[1], ...event.response };
    else write(event.type, event, items, reply);
    return seen.outcome !== undefined;
  });

  const { outcome } = seen;
  if (!outcome) throw cutOff(origin);
  if (outcome.usage) addUsage(outcome.usage, reply);
  for (const item of outcome.output ?? []) addSearch(item, reply);
  if (outcome.error) throw failure(origin, outcome.error);
  if (items.isEmpty) outcome.output?.forEach((item, index) => items.end({ item, output_index: index }));
  return finishOf(outcome, origin, maxTokens);
}

function write(type: string, event: WireEvent, items: ItemWriter, reply: ReplyWriter): void {
  const kind = DELTAS.get(type);
  if (kind) return items.add(kind, event, event.delta ?? "");
  if (type === "response.output_item.added") items.start(event);
  else if (type === "response.output_item.done") items.end(event);
  else if (type === "response.reasoning_summary_part.added" && event.summary_index) items.add("summary", event, "\n\n");
  else return;
  reply.progress();
}

function addSearch(item: Partial<ResponseOutputItem>, reply: ReplyWriter): void {
  if (item.type === "web_search_call") reply.searched([], SEARCH_FEE);
  if (item.type !== "message") return;
  const notes = item.content?.flatMap((part) =>
    "annotations" in part && Array.isArray(part.annotations) ? part.annotations : [],
  );
  reply.searched(notes?.filter((note) => note.type === "url_citation") ?? [], 0);
}

function addUsage(usage: WireUsage, reply: ReplyWriter): void {
  const cacheRead = usage.input_tokens_details?.cached_tokens ?? 0;
  const cacheWrite = usage.input_tokens_details?.cache_write_tokens ?? 0;
  const reasoning = usage.output_tokens_details?.reasoning_tokens;
  const input = Math.max(0, (usage.input_tokens ?? 0) - cacheRead - cacheWrite);
  reply.usage({ input, output: usage.output_tokens ?? 0, cacheRead, cacheWrite, ...(reasoning && { reasoning }) });
}

function failure(origin: string, error: unknown): ProviderError {
  const sorted = classifyFailure(origin, { body: JSON.stringify({ error }) });
  const code = valueAt(error, ["code"]);
  const isLasting = sorted.kind === "transient" && typeof code === "string" && LASTING.test(code);
  return isLasting ? new ProviderError("rejected", sorted.message) : sorted;
}

function finishOf({ id, status, incomplete_details, usage }: Outcome, origin: string, maxTokens: number): Finish {
  const raw = incomplete_details?.reason ?? status ?? "";
  if (raw === "max_output_tokens") return { reason: "length", raw, responseId: id };
  // llama.cpp calls a reply that it cut off completed.
  if (raw === "completed")
    return { reason: (usage?.output_tokens ?? 0) >= maxTokens ? "length" : "stop", raw, responseId: id };
  const kind = raw === "failed" ? "transient" : "rejected";
  throw new ProviderError(kind, `${origin} stopped the reply for the reason "${raw}".`);
}
