import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Ollama } from "ollama";
import { Models } from "tenon/plugin-api/models";
import { Apis } from "tenon/plugin-api/providers";
import { describe, expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { failWith, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { wire } from "../../../fixtures/model/wires/ollama.ts";

const FULL = { thinking: "Which file is it?", text: "Reading it now.", calls: [{ name: "read", args: { path: "a" } }] };
const GO = { role: "user", content: [{ type: "text", text: "Go." }], timestamp: 0 };

/** Returns a function that makes one request. */
async function boot(...args) {
  const app = await bootFixture({ args: ["--set", "retry.maxRetries=0", ...args], modelArgs: () => [] });
  const models = await app.scope.load(Models);
  return async (step, { messages = [GO], tools = [], path = "", choice, ...traits } = {}) => {
    const named = { provider: "ollama", model: "scripted", baseUrl: app.model.origin + path, ...choice };
    const model = { ...(await models.select(app.scope, { choice: named })), ...traits };
    app.model.steps.push(step);
    const { signal } = new AbortController();
    const completion = await models.complete({ model, scope: app.scope, signal, system: "", tools, messages });
    return { ...completion, sent: app.model.requests.at(-1).body };
  };
}

describe("the official client", () => {
  const request = { model: "scripted", messages: [{ role: "user", content: "Go." }] };
  const clientOf = async (...steps) => new Ollama({ host: (await startModel(steps)).origin });
  const streamed = async (client) => {
    const messages = [];
    for await (const { message } of await client.chat({ ...request, stream: true })) messages.push(message);
    return messages;
  };

  test("reads the fixture's streamed and whole replies, and its models", async () => {
    const client = await clientOf(FULL, FULL);
    const calls = [{ function: { name: "read", arguments: { path: "a" } } }];

    const messages = await streamed(client);

    expect(messages.map(({ thinking, content }) => thinking ?? content).join("")).toBe(FULL.thinking + FULL.text);
    expect(messages.flatMap(({ tool_calls: some = [] }) => some)).toMatchObject(calls);
    expect(await client.chat(request)).toMatchObject({
      message: { content: FULL.text, tool_calls: calls },
      done: true,
    });
    const [{ name }] = (await client.list()).models;
    expect((await client.show({ model: name })).capabilities).toContain("tools");
  });

  test("reads the fixture's errors", async () => {
    const { rateLimit, overflow, badKey } = wire.failures;
    const client = await clientOf(rateLimit, overflow, badKey, (seen) => void seen.begin().end(wire.midStreamError));
    await expect(client.chat(request)).rejects.toMatchObject({ status_code: 429 });
    await expect(client.chat(request)).rejects.toThrow("the input length exceeds the context length");
    await expect(client.chat(request)).rejects.toMatchObject({ status_code: 401 });
    await expect(streamed(client)).rejects.toThrow(/overloaded/);
  });
});

describe("the list of models", () => {
  const shown = (capabilities, window, more) => ({
    capabilities,
    model_info: { "general.architecture": "x", "x.context_length": window },
    ...more,
  });
  const LIBRARY = {
    "embed:latest": shown(["embedding"], 512),
    "small:latest": shown(["completion"], 8192, { parameters: "num_ctx   16384" }),
    "broken:latest": undefined,
    "seeing:8b": shown(["completion", "tools", "vision"], 262_144),
    "oss:20b": shown(["completion", "tools", "thinking"], 131_072, {
      details: { family: "gptoss" },
      parameters: 'stop    "x"\nnum_ctx   100000',
    }),
  };

  async function list(id) {
    const answer = async (request, response) => {
      const { model } = request.url === "/api/show" ? await json(request) : {};
      const models = Object.keys(LIBRARY).map((name) => ({ name }));
      const body = model ? (LIBRARY[model] ?? LIBRARY[`${model}:latest`]) : { models };
      response.writeHead(body ? 200 : 500).end(JSON.stringify(body));
    };
    const server = createServer((request, response) => void answer(request, response)).listen(0, "127.0.0.1");
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, "listening");
    const { scope } = await bootFixture();
    const api = await scope.list(Apis).get(wire.api).load();
    const baseUrl = `http://127.0.0.1:${server.address().port}`;
    return api.listModels({ baseUrl, scope, signal: new AbortController().signal }, id);
  }

  test("has the chat models, those with tools first, each with the window that it will get", async () => {
    expect(await list()).toMatchObject([
      { id: "seeing:8b", contextWindow: 65_536, input: ["text", "image"], reasoning: false, toolProtocol: "native" },
      { id: "oss:20b", contextWindow: 100_000, input: ["text"], reasoning: true, compat: { thinkingEffort: true } },
      { id: "small:latest", contextWindow: 8192, toolProtocol: "text" },
      { id: "broken:latest", contextWindow: 65_536 },
    ]);
  });

  test("gives a model under the name that it was asked by", async () => {
    expect(await list("small")).toMatchObject([{ id: "small", contextWindow: 8192 }]);
  });
});

test.each(["", "/", "/v1", "/api/"])("a base URL that ends in '%s' works, and nothing may be dropped", async (path) => {
  const ask = await boot();
  const { sent } = await ask(reply("Hi."), { path });
  expect(sent).toMatchObject({ truncate: false, shift: false, options: { num_ctx: 65_536 } });
});

test("the setting caps the window, and the flag overrules it", async () => {
  const ask = await boot("--set", "ollamaContextWindow=16384");
  expect((await ask(reply("Hi."))).sent.options).toEqual({ num_ctx: 16_384 });
  const choice = { contextWindow: 90_000, maxTokens: 9 };
  const { sent } = await ask(reply("Hi."), { choice, samplingParams: { top_k: 5 } });
  expect(sent.options).toEqual({ num_ctx: 90_000, num_predict: 9, top_k: 5 });
});

test("a prompt that an old server cut to the window is an overflow, and its calls are not run", async () => {
  const ask = await boot();
  const { error, message } = await ask(FULL, { contextWindow: 100 });
  expect([error.kind, message.content.some(({ type }) => type === "toolCall")]).toEqual(["overflow", false]);
});

test.each([
  [{ choice: { thinking: "high" } }, true],
  [{ choice: { thinking: "off" } }, false],
  [{ thinkingLevel: "high", compat: { thinkingEffort: true } }, "high"],
  [{ reasoning: false }, undefined],
])("with %j, think is %s", async (options, think) => {
  const ask = await boot();
  expect((await ask(reply("Hi."), options)).sent.think).toBe(think);
});

test("the tokens that came from the cache are counted apart", async () => {
  const ask = await boot();
  expect((await ask(reply("Hi."))).message.usage).toMatchObject({ input: 60, cacheRead: 40, output: 10 });
});

test("another model's thinking is left out", async () => {
  const ask = await boot();
  const { message } = await ask({ thinking: "Hm.", text: "Yes." });
  const { sent } = await ask(reply("Fine."), { messages: [GO, message, GO], id: "other" });
  expect(sent.messages[1]).toEqual({ role: "assistant", content: "Yes." });
});

test("a schema that is only true or false is put in a form that the server can read", async () => {
  const ask = await boot();
  const parameters = { type: "object", properties: { any: true, never: false, either: { anyOf: [true] } } };
  const { sent } = await ask(reply("Hi."), { tools: [{ name: "odd", description: "Odd.", parameters }] });
  expect(sent.tools[0].function.parameters.properties).toEqual({ any: {}, either: { anyOf: [{}] } });
});

test.each([
  [404, "model 'scripted' not found", "ollama pull scripted"],
  [500, "model requires more system memory (9 GiB) than is available (4 GiB)", "--context-window below 65536"],
])("%i, %s: is not retried, and says what to do", async (status, error, remedy) => {
  const ask = await boot();
  const failed = await ask(failWith(status, { error }));
  expect(failed.error).toMatchObject({ kind: "rejected", remedy: expect.stringContaining(remedy) });
});
