import OpenAI from "openai";
import { Models } from "tenon/plugin-api/models";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { failWith, reply, signatureOf, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { responseEvent, wire } from "../../../fixtures/model/wires/responses.ts";

const FULL = { thinking: "Which file is it?", text: "Reading it now.", calls: [{ name: "read", args: { path: "a" } }] };
const GO = { role: "user", content: [{ type: "text", text: "Go." }], timestamp: 0 };

const events =
  (...list) =>
  (request) =>
    void request.begin().end(list.map(([type, fields]) => responseEvent(`response.${type}`, fields)).join(""));

/** `ask` makes one request, to a model with the given traits on top of its own. */
async function boot(provider = "openai") {
  const app = await bootFixture({
    args: ["--set", "retry.maxRetries=0"],
    modelArgs: (baseUrl) => wire.modelArgs(new URL(baseUrl).origin).with(1, provider),
  });
  const models = await app.scope.load(Models);
  const model = await models.select(app.scope);
  async function ask(step, { messages = [GO], thread, ...traits } = {}) {
    app.model.steps.push(step);
    const request = { scope: app.scope, signal: new AbortController().signal, system: "", tools: [], messages, thread };
    const completion = await models.complete({ ...request, model: Object.assign(model, traits) });
    return { ...completion, sent: app.model.requests.at(-1) };
  }
  return { ...app, ask };
}

const resultOf = ({ content }, blocks = [{ type: "text", text: "A" }]) => {
  const { id, name } = content.find(({ type }) => type === "toolCall");
  return { role: "toolResult", toolCallId: id, toolName: name, content: blocks, isError: false, timestamp: 0 };
};

describe("the official client", () => {
  const request = { model: "gpt-5.2", input: "Go." };
  const clientOf = async (...steps) =>
    new OpenAI({ apiKey: TEST_KEY, baseURL: (await startModel(steps)).baseUrl, maxRetries: 0 }).responses;

  test("reads the fixture's streamed and whole replies, and may send their output back", async () => {
    const client = await clientOf(FULL, FULL, reply("Done."));
    const snapshots = [];
    const stream = client.stream(request).on("response.output_text.delta", ({ snapshot }) => snapshots.push(snapshot));
    const [streamed, whole] = [await stream.finalResponse(), await client.create(request)];

    expect(snapshots.at(-1)).toBe(FULL.text);
    for (const response of [streamed, whole]) {
      expect(response).toMatchObject({ status: "completed", output_text: FULL.text, usage: { total_tokens: 110 } });
      expect(response.output.map(({ type }) => type)).toEqual(["reasoning", "message", "function_call"]);
    }
    const input = [...whole.output, { type: "function_call_output", call_id: whole.output[2].call_id, output: "A" }];
    expect((await client.create({ ...request, input })).output_text).toBe("Done.");
  });

  test("reads the fixture's errors", async () => {
    const { rateLimit, overflow, badKey } = wire.failures;
    const client = await clientOf(rateLimit, overflow, badKey, (seen) => void seen.begin().end(wire.midStreamError));
    await expect(client.create(request)).rejects.toBeInstanceOf(OpenAI.RateLimitError);
    await expect(client.create(request)).rejects.toMatchObject({ status: 400, code: "context_length_exceeded" });
    await expect(client.create(request)).rejects.toBeInstanceOf(OpenAI.AuthenticationError);
    await expect(client.stream(request).finalResponse()).rejects.toThrow(/overloaded/);
  });
});

test("a session stores nothing, has one cache key, and sends each output item back as it came", async () => {
  const app = await boot();
  app.model.steps.push(FULL, reply("Done."));

  const run = await app.prompt();

  const [first, second] = app.model.requests;
  expect(first.body).toMatchObject({
    store: false,
    include: ["reasoning.encrypted_content"],
    reasoning: { effort: "medium", summary: "auto" },
    prompt_cache_key: expect.any(String),
  });
  expect(new Set(first.body.tools.map(({ strict }) => strict))).toEqual(new Set([false]));
  expect({ ...second.body, input: [] }).toEqual({ ...first.body, input: [] });
  expect(second.body.input.slice(0, -1)).toEqual([...first.body.input, ...wire.whole(FULL, 0).output]);
  expect(run.reply.usage).toMatchObject({ input: 60, cacheRead: 40, output: 10 });
});

test("another model gets no reasoning, item id or phase, and call ids that fit", async () => {
  const { ask } = await boot();
  const { message } = await ask({ ...FULL, calls: [{ name: "a.b", args: {}, id: "x|".repeat(50) }] });

  const { sent } = await ask(reply("Fine."), { messages: [GO, message, resultOf(message)], id: "gpt-4.1" });

  expect(sent.body.input.slice(1, 3)).toEqual([
    { type: "message", role: "assistant", content: FULL.text },
    { type: "function_call", call_id: expect.stringMatching(/^\w{9}$/), name: "a_b", arguments: "{}" },
  ]);
});

test("text that lost its reasoning keeps its phase but not its id, and reasoning that nothing follows is dropped", async () => {
  const { ask } = await boot();
  const { message } = await ask({ thinking: "Hm.", text: "Yes." });

  const { sent } = await ask(reply("Fine."), {
    messages: [GO, { ...message, content: message.content.toReversed() }, GO],
  });

  expect(sent.body.input.slice(1, -1)).toEqual([
    { type: "message", role: "assistant", phase: "final_answer", content: "Yes." },
  ]);
});

test("reasoning without a summary is kept and sent back", async () => {
  const { ask } = await boot();
  const [reasoning, text] = wire.whole({ thinking: "Hm.", text: "Yes." }, 0).output;
  const output = [{ ...reasoning, summary: [] }, text];
  const { message } = await ask(events(["completed", { response: { output } }]));

  const { sent } = await ask(reply("Fine."), { messages: [GO, message, GO] });

  expect(message.content[0]).toMatchObject({ redacted: true });
  expect(sent.body.input[1]).toMatchObject({ summary: [], encrypted_content: signatureOf(wire.api, 0) });
});

test.each([true, false])("a tool's image goes where the server takes it (in the result: %s)", async (inResult) => {
  const { ask } = await boot();
  const { message } = await ask(FULL);
  const result = resultOf(message, [{ type: "image", mimeType: "image/png", data: "AAAA" }]);

  const { sent } = await ask(reply("Red."), {
    messages: [GO, message, result],
    compat: { supportsToolResultImages: inResult },
  });

  expect(sent.body.input.at(-1)[inResult ? "output" : "content"].at(-1).image_url).toBe("data:image/png;base64,AAAA");
});

test("thinking levels and sampling parameters reach the server", async () => {
  const { ask } = await boot();
  const off = await ask(reply("A"), { thinkingLevel: "off", samplingParams: { temperature: 0.2 }, maxTokens: 99 });
  expect(off.sent.body).toMatchObject({ temperature: 0.2, max_output_tokens: 99 });
  expect(off.sent.body.reasoning).toEqual({ effort: "none" });
  const { body } = (await ask(reply("A"), { reasoning: false })).sent;
  expect([body.reasoning, body.include]).toEqual([undefined, undefined]);
});

test("an organisation that may not have summaries is refused only once", async () => {
  const app = await boot();
  const message = "Your organization must be verified to generate reasoning summaries.";
  app.model.steps.push(failWith(400, { error: { message, param: "reasoning.summary" } }), FULL, reply("Done."));

  expect((await app.prompt()).text).toBe("Done.");
  expect(app.model.requests.map(({ body }) => body.reasoning.summary)).toEqual(["auto", undefined, undefined]);
});

test("Azure gets its own path and key header", async () => {
  const { ask } = await boot("azure");
  const { url, headers } = (await ask(reply("Hi."))).sent;
  expect([url, headers["api-key"], headers.authorization]).toEqual(["/openai/v1/responses", TEST_KEY, undefined]);
});

test.each([
  ["server_error", "transient"],
  ["context_length_exceeded", "overflow"],
  ["insufficient_quota", "account"],
  ["invalid_prompt", "rejected"],
])("a response that fails with %s is %s, whatever its prompt says", async (code, kind) => {
  const { ask } = await boot();
  const response = { status: "failed", instructions: "Add a rate limit.", error: { code, message: "No luck." } };
  const { error } = await ask(events(["failed", { response }]));
  expect(error).toMatchObject({ kind, message: expect.stringContaining("No luck.") });
});

test("llama.cpp's events, without indexes and ended together, give each block once and show a cut-off", async () => {
  const { ask } = await boot();
  const thought = { type: "reasoning", id: "rs_a", summary: [], encrypted_content: "" };
  const text = { type: "message", id: "msg_a", content: [] };
  const call = { type: "function_call", call_id: "fc_a", name: "read", arguments: "" };
  const step = events(
    ["output_item.added", { item: thought }],
    ["reasoning_text.delta", { item_id: "rs_a", delta: "Hm." }],
    ["output_item.added", { item: text }],
    ["output_text.delta", { item_id: "msg_a", delta: "Yes." }],
    ["output_item.added", { item: call }],
    ["function_call_arguments.delta", { item_id: "fc_a", delta: '{"path":"a"}' }],
    ["output_item.done", { item: { ...thought, content: [{ type: "reasoning_text", text: "Hm." }] } }],
    ["output_item.done", { item: { ...text, content: [{ type: "output_text", text: "Yes." }] } }],
    ["output_item.done", { item: { ...call, arguments: '{"path":"a"}' } }],
    ["completed", { response: { status: "completed", usage: { output_tokens: 20 } } }],
  );

  expect((await ask(step, { maxTokens: 21 })).message).toMatchObject({
    stopReason: "toolUse",
    content: [{ thinking: "Hm." }, { text: "Yes." }, { id: "fc_a", arguments: { path: "a" } }],
  });
  expect((await ask(step, { maxTokens: 20 })).message.stopReason).toBe("length");
});
