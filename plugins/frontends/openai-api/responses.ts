// A reply in the two forms of the API: one object, or a stream of chunks.
import { setTimeout } from "node:timers/promises";
import { codeOf, explain } from "tenon/plugin-api";
import { EventStream } from "tenon/plugin-api/kit/http-routes";
import { randomHex } from "tenon/plugin-api/kit/ids";
import type { Usage } from "tenon/plugin-api/messages";
import type { Delta, Reply } from "./reply.ts";

/** A run that fails within this time gets an HTTP status, and not an error in a stream. */
const HOLD_HEADERS_MS = 3000;

export interface Exchange {
  readonly model: string;
  readonly headers: Readonly<Record<string, string>>;
  run(onDelta?: (delta: Delta) => void): Promise<Reply>;
}

const head = (object: string, model: string): object => ({
  id: `chatcmpl-${randomHex(24)}`,
  object,
  created: Math.floor(Date.now() / 1000),
  model,
});

const usageOf = ({ totalTokens, output, cacheRead, cost }: Usage): object => ({
  prompt_tokens: totalTokens - output,
  completion_tokens: output,
  total_tokens: totalTokens,
  prompt_tokens_details: { cached_tokens: cacheRead },
  cost_usd: cost.total,
});

export async function wholeResponse(exchange: Exchange): Promise<Response> {
  const { content, calls, finishReason, usage } = await exchange.run();
  const said = calls.length > 0 ? { content: content || null, tool_calls: calls } : { content };
  const choice = {
    index: 0,
    message: { role: "assistant", ...said, refusal: null },
    finish_reason: finishReason,
    logprobs: null,
  };
  const body = { ...head("chat.completion", exchange.model), choices: [choice], usage: usageOf(usage) };
  return Response.json(body, { headers: exchange.headers });
}

export async function streamedResponse(exchange: Exchange, signal: AbortSignal): Promise<Response> {
  const stream = new EventStream(signal, exchange.headers);
  const start = JSON.stringify(head("chat.completion.chunk", exchange.model)).slice(0, -1);
  const send = (delta: object, finish: string | null = null, rest = ""): void =>
    stream.send(`${start},"choices":[${JSON.stringify({ index: 0, delta, finish_reason: finish })}]${rest}}`);
  const started = new AbortController();
  send({ role: "assistant", content: "" });
  const replying = exchange.run((delta) => {
    if (!started.signal.aborted) started.abort();
    send(delta);
  });
  async function finish(): Promise<void> {
    try {
      const { calls, finishReason, usage } = await replying;
      if (calls.length > 0) send({ tool_calls: calls.map((call, index) => ({ index, ...call })) });
      send({}, finishReason, `,"usage":${JSON.stringify(usageOf(usage))}`);
      stream.send("[DONE]");
    } catch (error) {
      stream.send(JSON.stringify({ error: { message: explain(error), code: codeOf(error) } }));
    }
    stream.end();
  }
  void finish();
  await Promise.race([
    replying,
    setTimeout(HOLD_HEADERS_MS, undefined, { signal: started.signal, ref: false }).catch(() => {}),
  ]);
  return stream.response;
}
