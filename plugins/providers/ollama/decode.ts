import { StringDecoder } from "node:string_decoder";
import type { ChatResponse } from "ollama";
import type { HttpResponse } from "tenon/plugin-api/http";
import { cutOff } from "tenon/plugin-api/kit/provider-errors";
import { parseEvent } from "tenon/plugin-api/kit/provider-http";
import type { Model } from "tenon/plugin-api/models";
import { ProviderError, type Finish, type ReplyWriter } from "tenon/plugin-api/providers";
import type { WireMessage } from "./encode.ts";
import { overflow } from "./failures.ts";

interface Chunk extends Partial<Omit<ChatResponse, "message">> {
  readonly message?: Partial<WireMessage>;
  /** Part of `prompt_eval_count`. Only newer servers give it. */
  readonly prompt_eval_cached_count?: number;
}

export async function decodeResponse(response: HttpResponse, reply: ReplyWriter, model: Model): Promise<Finish> {
  const origin = new URL(model.baseUrl).host;
  for await (const lines of linesOf(response)) {
    for (const line of lines) {
      if (line.trim() === "") continue;
      const chunk: Chunk = parseEvent(origin, line);
      if (chunk.message) addMessage(chunk.message, reply);
      if (!chunk.done) continue;
      addUsage(chunk, reply);
      return finishOf(chunk, origin, model);
    }
  }
  throw cutOff(origin);
}

/** The lines that each piece of the body completes. A reply that is not streamed is one line. */
async function* linesOf({ body }: HttpResponse): AsyncGenerator<string[]> {
  const decoder = new StringDecoder("utf8");
  let rest = "";
  for await (const bytes of body) {
    const lines = decoder.write(bytes).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield lines;
  }
  yield [rest];
}

function addMessage({ thinking, content, tool_calls: calls }: Partial<WireMessage>, reply: ReplyWriter): void {
  if (thinking) reply.thinking(thinking);
  if (content) reply.text(content);
  for (const { id, function: called } of calls ?? [])
    reply.toolCall(id, called.name).append(JSON.stringify(called.arguments ?? {}));
}

function addUsage(chunk: Chunk, reply: ReplyWriter): void {
  const { prompt_eval_count: prompt = 0, prompt_eval_cached_count: cacheRead = 0, eval_count: output = 0 } = chunk;
  reply.usage({ input: Math.max(0, prompt - cacheRead), output, cacheRead, cacheWrite: 0 });
}

function finishOf({ done_reason: raw, prompt_eval_count: read = 0 }: Chunk, origin: string, model: Model): Finish {
  // A server too old to know `truncate` cuts the prompt to exactly the window.
  if (read === model.contextWindow) throw overflow(`${origin} read only the part of the prompt that fits.`, model);
  if (!raw) throw cutOff(origin);
  if (raw === "stop" || raw === "length") return { reason: raw, raw };
  throw new ProviderError("rejected", `${origin} stopped the reply for the reason "${raw}".`);
}
