import type {
  GenerateContentResponse,
  GenerateContentResponseUsageMetadata,
  GroundingMetadata,
  Part,
} from "@google/genai";
import type { HttpResponse } from "tenon/plugin-api/http";
import { classifyFailure, cutOff } from "tenon/plugin-api/kit/provider-errors";
import { readEvents } from "tenon/plugin-api/kit/provider-http";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import { ProviderError, type Finish, type ReplyWriter } from "tenon/plugin-api/providers";
import { TextJoiner } from "./signed-text.ts";

type Chunk = Pick<GenerateContentResponse, "candidates" | "promptFeedback" | "usageMetadata" | "responseId"> & {
  readonly error?: { readonly code?: number };
};

/** The model slipped, and may not the next time. */
const SLIPS = ["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"];

export async function decodeResponse(
  response: HttpResponse,
  reply: ReplyWriter,
  origin: string,
  modelId: string,
): Promise<Finish> {
  const texts = new TextJoiner(reply);
  const seen: { raw?: string; detail?: string; responseId?: string; grounding?: GroundingMetadata } = {};
  // No event marks the end, and the usage may follow the finish reason.
  await readEvents(response, (data) => {
    const { candidates, usageMetadata, promptFeedback, responseId } = parseChunk(origin, data);
    const candidate = candidates?.[0];
    if (usageMetadata) addUsage(usageMetadata, reply);
    if (promptFeedback?.blockReason)
      throw new ProviderError(
        "rejected",
        `${origin} blocked the prompt for the reason "${promptFeedback.blockReason}".`,
      );
    for (const part of candidate?.content?.parts ?? []) addPart(part, texts, reply);
    seen.grounding = { ...seen.grounding, ...candidate?.groundingMetadata };
    seen.raw ||= candidate?.finishReason;
    seen.detail ||= candidate?.finishMessage;
    seen.responseId ||= responseId;
    return false;
  });

  const { raw, detail, responseId, grounding = {} } = seen;
  addSearch(grounding, modelId, reply);
  if (!raw) throw cutOff(origin);
  if (raw === "STOP") return { reason: "stop", raw, responseId };
  if (raw === "MAX_TOKENS" || raw === "CONTINUATION") return { reason: "length", raw, responseId };
  const message = `${origin} stopped the reply for the reason "${raw}".${detail ? ` ${oneLine(detail, 300)}` : ""}`;
  throw new ProviderError(SLIPS.includes(raw) ? "transient" : "rejected", message);
}

/** An error in mid-stream carries the status that it would have had. */
function parseChunk(origin: string, data: string): Chunk {
  const parsed = tryParseJson(data);
  if (!isRecord(parsed)) throw cutOff(origin);
  const chunk: Chunk = parsed;
  if (chunk.error) throw classifyFailure(origin, { status: chunk.error.code, body: data });
  return chunk;
}

function addPart(part: Part, texts: TextJoiner, reply: ReplyWriter): void {
  if (!part.functionCall) return texts.add(part);
  const { id, name = "", args } = part.functionCall;
  texts.endBlock();
  reply.toolCall(id, name, part.thoughtSignature).append(JSON.stringify(args ?? {}));
}

/** Before version 3 the fee is for the request, and from then on for each query. */
function addSearch(
  { webSearchQueries = [], groundingChunks = [] }: GroundingMetadata,
  modelId: string,
  reply: ReplyWriter,
): void {
  if (webSearchQueries.length === 0) return;
  const sources = groundingChunks.flatMap(({ web }) => (web?.uri ? [{ title: web.title ?? "", url: web.uri }] : []));
  reply.searched(sources, /gemini-[12]\./.test(modelId) ? 0.035 : 0.014 * webSearchQueries.length);
}

function addUsage(usage: GenerateContentResponseUsageMetadata, reply: ReplyWriter): void {
  const { promptTokenCount = 0, candidatesTokenCount = 0 } = usage;
  const { cachedContentTokenCount: cacheRead = 0, thoughtsTokenCount: reasoning = 0 } = usage;
  const input = Math.max(0, promptTokenCount - cacheRead);
  const output = candidatesTokenCount + reasoning;
  reply.usage({ input, output, cacheRead, cacheWrite: 0, ...(reasoning > 0 && { reasoning }) });
}
