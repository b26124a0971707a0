import OpenAI from "openai";
import { classifyFailure } from "tenon/plugin-api/kit/provider-errors";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { wire as chat, chatChunk } from "../../../fixtures/model/wires/chat.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";

const READ = { thinking: "Let me look.", calls: [{ name: "read", args: { path: "a.txt" } }] };

const vendor = (provider, id, model, ...args) =>
  bootFixture({
    model,
    args,
    files: { "a.txt": "A" },
    modelArgs: (url) => ["--provider", provider, "--model", id, "--base-url", url],
  });

const deltas =
  (finish, ...all) =>
  (request) =>
    void request
      .begin()
      .end([...all.map((delta) => chatChunk(delta)), chatChunk({}, finish), "data: [DONE]\n\n"].join(""));

test("the official client accepts the scripted server's replies and errors", async () => {
  const { baseUrl } = await startModel([{ ...READ, text: "Hi." }, { ...READ, text: "Hi." }, chat.failures.overflow]);
  const { completions } = new OpenAI({ baseURL: baseUrl, apiKey: "k", maxRetries: 0 }).chat;
  const request = { model: "m", messages: [{ role: "user", content: "Go." }] };

  for (const completion of [
    await completions.stream(request).finalChatCompletion(),
    await completions.create(request),
  ]) {
    const message = { content: "Hi.", tool_calls: [{ function: { name: "read", arguments: '{"path":"a.txt"}' } }] };
    expect(completion).toMatchObject({
      choices: [{ finish_reason: "tool_calls", message }],
      usage: { total_tokens: 110 },
    });
  }
  await expect(completions.create(request)).rejects.toMatchObject({ status: 400, code: "context_length_exceeded" });
});

test("DeepSeek gets its thinking switch, and reasoning_content on every reply", async () => {
  const app = await vendor("deepseek", "deepseek-v4-pro:max", [READ, callTool("read", { path: "a.txt" }), reply("ok")]);
  await app.prompt();
  const { messages, ...options } = app.model.requests[2].body;
  expect(options).toMatchObject({ thinking: { type: "enabled" }, reasoning_effort: "max" });
  expect(messages.filter(({ role }) => role === "assistant").map((message) => message.reasoning_content)).toEqual([
    "Let me look.",
    "",
  ]);
});

test("Groq is not sent its thinking back", async () => {
  const app = await vendor("groq", "openai/gpt-oss-120b", [READ, reply("ok")]);
  await app.prompt();
  expect(app.model.requests[1].raw).not.toContain("Let me look.");
});

test("Mistral gets nine-character ids and no user message straight after a result, and may send parts", async () => {
  const parts = deltas(
    "stop",
    { content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }] },
    { content: [{ type: "text", text: "Done." }] },
  );
  const app = await vendor("mistral", "mistral-medium-latest", [READ, parts]);
  const session = await app.session();
  session.subscribe(({ type }) => type === "tool_execution_start" && session.steer("Also this."));

  const run = await app.prompt();

  const { messages, stream_options: streamOptions } = app.model.requests[1].body;
  expect(messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "assistant", "user"]);
  expect(messages[3].tool_call_id).toMatch(/^[A-Za-z0-9]{9}$/);
  expect(streamOptions).toBeUndefined();
  expect(run.reply.content).toEqual([
    { type: "thinking", thinking: "Hm." },
    { type: "text", text: "Done." },
  ]);
});

test("OpenRouter gets its reasoning details back whole, and Claude there a cache mark", async () => {
  const piece = (fields) => ({
    reasoning: fields.text,
    reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }],
  });
  const call = { tool_calls: [{ index: 0, id: "c1", function: { name: "read", arguments: '{"path":"a.txt"}' } }] };
  const first = deltas(
    "tool_calls",
    piece({ text: "One ", signature: null }),
    piece({ text: "two." }),
    piece({ signature: "sig" }),
    call,
  );
  const app = await vendor("openrouter", "anthropic/claude-sonnet-5.5:high", [first, reply("ok")]);

  await app.prompt();

  const { body } = app.model.requests[1];
  expect(body).toMatchObject({ reasoning: { effort: "high" }, cache_control: { type: "ephemeral" } });
  expect(body.messages[2].reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "One two.", signature: "sig" },
  ]);
});

test("OpenAI over this format gets max_completion_tokens and a cache key", async () => {
  const app = await vendor("openai", "gpt-5.4:off", [reply("ok")], "--api", "chat-completions", "--max-tokens", "99");
  await app.prompt();
  expect(app.model.requests[0].body).toMatchObject({
    max_completion_tokens: 99,
    reasoning_effort: "none",
    prompt_cache_key: (await app.session()).log.id,
  });
  expect(app.model.requests[0].body).not.toHaveProperty("max_tokens");
});

test("a server that takes no reasoning_effort is sent none", async () => {
  const model = await startModel([reply("ok")]);
  const mine = {
    baseUrl: model.baseUrl,
    compat: { supportsReasoningEffort: false },
    models: [{ id: "m", reasoning: true }],
  };
  const app = await bootFixture({ modelArgs: () => [], files: { "../home/models.json": { providers: { mine } } } });
  await app.prompt();
  expect(model.requests[0].body.model).toBe("m");
  expect(model.requests[0].body).not.toHaveProperty("reasoning_effort");
});

test.each([
  ["LM Studio", 400, "The model is loaded with context length of only 4096 tokens", "overflow"],
  ["vLLM", 400, "The prompt (length 9000) is longer than the maximum model length of 4096.", "overflow"],
  ["Groq", 413, "Request too large on tokens per minute (TPM): rate_limit_exceeded", "rejected"],
  ["Groq", 429, "Rate limit reached on tokens per day (TPD): Limit 200000", "account"],
  ["OpenRouter", 429, "Rate limit exceeded: free-models-per-day", "account"],
  ["Groq", 429, "Rate limit reached on tokens per minute (TPM): Limit 8000", "transient"],
])("%s's %i, %j, is sorted as %s", (_, status, message, kind) => {
  expect(classifyFailure("host", { status, body: JSON.stringify({ error: { message } }) }).kind).toBe(kind);
});

test("OpenRouter's error shows what the model's host said", () => {
  const error = { message: "Provider returned error", metadata: { raw: '{"error":{"message":"Bad schema"}}' } };
  expect(classifyFailure("host", { status: 400, body: JSON.stringify({ error }) }).message).toContain("Bad schema");
});
