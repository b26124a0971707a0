import Anthropic from "@anthropic-ai/sdk";
import { Models } from "tenon/plugin-api/models";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, reply, signatureOf, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { event, wire } from "../../../fixtures/model/wires/anthropic.ts";

const FULL = { thinking: "First I will read it.", text: "Reading é中🙂.", ...callTool("read", { path: "a.txt" }) };
const QUESTION = { model: "scripted", max_tokens: 100, messages: [{ role: "user", content: "Go." }] };

const boot = (model, ...args) => bootFixture({ model, args, modelArgs: (url) => wire.modelArgs(new URL(url).origin) });

/** A reply of whole blocks, each sent in its start event. */
const blocks =
  (stop, ...content) =>
  (request) =>
    void request
      .begin()
      .end(
        [
          ...content.map((block, index) => ({ type: "content_block_start", index, content_block: block })),
          { type: "message_delta", delta: stop },
        ]
          .map(event)
          .join(""),
      );

async function officialClient(steps) {
  const { origin } = await startModel(steps);
  return new Anthropic({ baseURL: origin, apiKey: TEST_KEY, authToken: null, maxRetries: 0 }).messages;
}

test("the official client reads the scripted server's replies, streamed and whole", async () => {
  const client = await officialClient([FULL, FULL]);
  const messages = [await client.stream(QUESTION).finalMessage(), await client.create(QUESTION)];
  for (const [serial, message] of messages.entries()) {
    expect(message).toMatchObject({
      stop_reason: "tool_use",
      usage: { input_tokens: 35, cache_read_input_tokens: 40, cache_creation_input_tokens: 25, output_tokens: 10 },
      content: [
        { type: "thinking", thinking: FULL.thinking, signature: signatureOf(wire.api, serial) },
        { type: "text", text: FULL.text },
        { type: "tool_use", name: "read", input: { path: "a.txt" } },
      ],
    });
  }
});

test("the official client reads the scripted server's errors", async () => {
  const { rateLimit, overflow, badKey } = wire.failures;
  const client = await officialClient([
    rateLimit,
    overflow,
    badKey,
    (request) => void request.begin().end(wire.midStreamError),
  ]);
  await expect(client.create(QUESTION)).rejects.toBeInstanceOf(Anthropic.RateLimitError);
  await expect(client.create(QUESTION)).rejects.toBeInstanceOf(Anthropic.BadRequestError);
  await expect(client.create(QUESTION)).rejects.toBeInstanceOf(Anthropic.AuthenticationError);
  await expect(client.stream(QUESTION).finalMessage()).rejects.toMatchObject({ type: "overloaded_error" });
});

test.each([
  ["/prefix", "ANTHROPIC_API_KEY", "/prefix/v1/messages", [TEST_KEY, undefined]],
  ["/prefix/v1/", "ANTHROPIC_AUTH_TOKEN", "/prefix/v1/messages", [undefined, `Bearer ${TEST_KEY}`]],
  ["/v1/messages?team=a", "ANTHROPIC_API_KEY", "/v1/messages?team=a", [TEST_KEY, undefined]],
])("reaches ANTHROPIC_BASE_URL ending in %s with %s", async (path, variable, route, keys) => {
  const server = await startModel([reply("Hi.")]);
  const env = { ANTHROPIC_BASE_URL: server.origin + path, [variable]: TEST_KEY };

  await (await bootFixture({ env, modelArgs: () => [] })).prompt();

  const [{ url, headers }] = server.requests;
  expect([url, headers["x-api-key"], headers.authorization]).toEqual([route, ...keys]);
});

test("pings are not progress", async () => {
  const pings = (request) => {
    const response = request.begin();
    const timer = setInterval(() => response.write(event({ type: "ping" })), 10);
    response.on("close", () => clearInterval(timer));
  };
  const app = await boot([pings], "--set", "httpIdleTimeoutMs=1000", "--set", "retry.maxRetries=0");
  expect((await app.prompt()).reply.errorMessage).toMatch(/no progress/);
});

test("sends hidden and redacted thinking back as it came", async () => {
  const content = [
    { type: "thinking", thinking: "", signature: "one" },
    { type: "thinking", thinking: "More.", signature: "two" },
    { type: "redacted_thinking", data: "three" },
    { type: "tool_use", id: "a", name: "read", input: { path: "a.txt" } },
  ];
  const app = await boot([blocks({ stop_reason: "tool_use" }, ...content), reply("Done.")]);
  await app.prompt();
  expect(app.model.requests[1].body.messages[1].content).toEqual(content);
});

test("a refusal comes with the server's explanation", async () => {
  const app = await boot([blocks({ stop_reason: "refusal", stop_details: { explanation: "Against the policy." } })]);
  expect((await app.prompt()).reply.errorMessage).toMatch(/"refusal"\. Against the policy\./);
});

test("another vendor's model gets its unsigned thinking back, and empty thinking where it needs some", async () => {
  const compat = { thinkingFormat: "deepseek", requiresReasoningContent: true };
  const unsigned = { type: "thinking", thinking: "Hm.", signature: "" };
  const server = await startModel([
    blocks({ stop_reason: "tool_use" }, unsigned, { type: "tool_use", id: "a", name: "ls", input: {} }),
    callTool("read", { path: "a.txt" }),
    reply("Done."),
  ]);
  const app = await bootFixture({
    files: { "../home/models.json": { providers: { "deepseek-anthropic": { baseUrl: server.baseUrl, compat } } } },
    env: { DEEPSEEK_API_KEY: TEST_KEY },
    modelArgs: () => ["--model", "deepseek-anthropic/deepseek-v4-pro", "--thinking", "max"],
  });

  await app.prompt();

  const { messages, output_config: output } = server.requests[2].body;
  expect([messages[1].content[0], messages[3].content[0]]).toEqual([unsigned, { ...unsigned, thinking: "" }]);
  expect(output).toEqual({ effort: "max" });
});

test("a server that lists no models is still used, with a limit on the reply that fits its window", async () => {
  const app = await bootFixture({ model: [reply("Hi.")], args: ["--api", wire.api, "--context-window", "8000"] });
  expect((await (await app.scope.load(Models)).select(app.scope)).maxTokens).toBeUndefined();
  await app.prompt();
  expect(app.model.requests[0].body.max_tokens).toBe(2000);
});
