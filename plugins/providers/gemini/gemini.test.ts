import { GoogleGenAI } from "@google/genai";
import fc from "fast-check";
import { Models } from "tenon/plugin-api/models";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { failWith, reply, signatureOf, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { geminiEvent, wire } from "../../../fixtures/model/wires/gemini.ts";

const CALLS = [
  { name: "read", args: { path: "a" }, id: "first" },
  { name: "read", args: { path: "b" }, id: "second" },
];
const FULL = { thinking: "Which file is it?", text: "Reading them now.", calls: CALLS };
const GO = { role: "user", content: [{ type: "text", text: "Go." }], timestamp: 0 };
const IMAGE = { mimeType: "image/png", data: "AAAA" };

const chunks =
  (...list) =>
  (request) =>
    void request.begin().end(list.map(geminiEvent).join(""));

const resultsOf = (content) =>
  CALLS.map(({ id, name }) => ({
    role: "toolResult",
    toolCallId: id,
    toolName: name,
    content,
    isError: id === "second",
  }));

/** Returns a function that makes one request. */
async function boot() {
  const app = await bootFixture({ args: ["--set", "retry.maxRetries=0"], modelArgs: () => [] });
  const models = await app.scope.load(Models);
  async function ask(step, { messages = [GO], id = "gemini-3.5-flash", thinking, ...traits } = {}) {
    const choice = { provider: "google", model: id, thinking, baseUrl: app.model.origin, apiKey: TEST_KEY };
    const model = { ...(await models.select(app.scope, { choice })), ...traits };
    app.model.steps.push(step);
    const { signal } = new AbortController();
    const completion = await models.complete({ model, scope: app.scope, signal, system: "", tools: [], messages });
    return { ...completion, sent: app.model.requests.at(-1).body };
  }
  return ask;
}

describe("the official client", () => {
  const request = { model: "gemini-3.5-flash", contents: "Go." };
  const clientOf = async (...steps) =>
    new GoogleGenAI({ apiKey: TEST_KEY, vertexai: false, httpOptions: { baseUrl: (await startModel(steps)).origin } });
  const partsOf = async (stream) => {
    const parts = [];
    for await (const chunk of await stream) parts.push(...chunk.candidates[0].content.parts);
    return parts;
  };

  test("reads the fixture's streamed and whole replies, and may send one back", async () => {
    const { models } = await clientOf(FULL, FULL, reply("Done."));
    const parts = await partsOf(models.generateContentStream(request));
    const whole = await models.generateContent(request);

    expect(parts.map(({ text = "" }) => text).join("")).toBe(FULL.thinking + FULL.text);
    expect(parts.flatMap(({ functionCall }) => functionCall ?? [])).toEqual(CALLS);
    expect([whole.functionCalls, whole.usageMetadata.totalTokenCount]).toEqual([CALLS, 110]);
    const contents = [
      { role: "user", parts: [{ text: "Go." }] },
      { role: "model", parts: parts.slice(0, -1) },
      { role: "user", parts: CALLS.map(({ id, name }) => ({ functionResponse: { id, name, response: {} } })) },
    ];
    expect((await models.generateContent({ ...request, contents })).text).toBe("Done.");
  });

  test("reads the fixture's errors", async () => {
    const { rateLimit, overflow, badKey } = wire.failures;
    const { models } = await clientOf(
      rateLimit,
      overflow,
      badKey,
      (seen) => void seen.begin().end(wire.midStreamError),
    );
    await expect(models.generateContent(request)).rejects.toMatchObject({ name: "ApiError", status: 429 });
    await expect(models.generateContent(request)).rejects.toThrow(/input token count/);
    await expect(models.generateContent(request)).rejects.toThrow(/API key not valid/);
    await expect(partsOf(models.generateContentStream(request))).rejects.toMatchObject({ status: 503 });
  });
});

test("calls go back with their ids and signature, and all their responses share a turn", async () => {
  const ask = await boot();
  const { message } = await ask(FULL);

  const { sent } = await ask(reply("Done."), { messages: [GO, message, ...resultsOf([{ type: "text", text: "A" }])] });

  expect(message.usage).toMatchObject({ input: 60, cacheRead: 40, output: 10, reasoning: 3 });
  expect(sent.contents.slice(1).map(({ parts }) => parts)).toEqual([
    [
      { text: FULL.text },
      { functionCall: CALLS[0], thoughtSignature: signatureOf(wire.api, 0) },
      { functionCall: CALLS[1] },
    ],
    [
      { functionResponse: { id: "first", name: "read", response: { output: "A" } } },
      { functionResponse: { id: "second", name: "read", response: { error: "A" } } },
    ],
  ]);
});

test("however a reply is split, each signed part goes back as it came and the text stays whole", async () => {
  const ask = await boot();
  const part = fc.record(
    {
      text: fc.constantFrom("", "a", " b", "🙂\n"),
      thought: fc.constant(true),
      thoughtSignature: fc.base64String({ minLength: 4 }),
    },
    { requiredKeys: ["text"], noNullPrototype: true },
  );
  const signed = (parts) => parts.filter(({ thoughtSignature }) => thoughtSignature);
  const spoken = (parts) => parts.map(({ text = "", thought }) => (thought ? "" : text)).join("");
  await fc.assert(
    fc.asyncProperty(fc.array(part), async (some) => {
      const parts = [...some, { text: "End." }];
      const events = parts.map((one) => ({ candidates: [{ content: { parts: [one] } }] }));
      const { message } = await ask(chunks(...events, { candidates: [{ finishReason: "STOP" }] }));
      const replayed = (await ask(reply("Fine."), { messages: [GO, message, GO] })).sent.contents[1].parts;

      expect([signed(replayed), spoken(replayed)]).toEqual([signed(parts), spoken(parts)]);
      expect(message.content.map(({ type }) => type).join()).not.toContain("text,text");
    }),
    { seed: 3, numRuns: 60 },
  );
});

test.each([
  ["gemini-3.1-pro-preview", "skip_thought_signature_validator", [{ inlineData: IMAGE }], 0],
  ["gemini-2.5-flash", undefined, undefined, 2],
])(
  "%s gets another model's calls and a tool's images in the form that it takes",
  async (id, standIn, inside, apart) => {
    const ask = await boot();
    const { message } = await ask(FULL);

    const { sent } = await ask(reply("Red."), {
      id,
      messages: [GO, message, ...resultsOf([{ type: "image", ...IMAGE }])],
    });

    const [, calls, responses, after] = sent.contents;
    expect(calls.parts.map(({ thoughtSignature }) => thoughtSignature)).toEqual([undefined, standIn, undefined]);
    expect(responses.parts[0].functionResponse.parts).toEqual(inside);
    expect(after?.parts.filter(({ inlineData }) => inlineData) ?? []).toHaveLength(apart);
  },
);

test.each([
  ["gemini-3.5-flash", "high", { includeThoughts: true, thinkingLevel: "HIGH" }],
  ["gemini-3.1-pro-preview", "off", { includeThoughts: true, thinkingLevel: "LOW" }],
  ["gemini-2.5-flash", "low", { includeThoughts: true, thinkingBudget: 2048 }],
  ["gemini-2.5-flash", "off", { includeThoughts: false, thinkingBudget: 0 }],
  ["models/gemini-2.0-flash", "high", undefined],
])("%s at the level %s gets its own kind of setting", async (id, thinking, thinkingConfig) => {
  const ask = await boot();
  const { sent } = await ask(reply("Hi."), { id, thinking, maxTokens: 99, samplingParams: { topK: 5 } });
  expect(sent.generationConfig).toEqual({ thinkingConfig, maxOutputTokens: 99, topK: 5 });
});

test.each([
  ["rejected", "PROHIBITED_CONTENT", chunks({ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } })],
  ["transient", "MALFORMED_FUNCTION_CALL", chunks({ candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] })],
  ["rejected", "Bad image", chunks({ error: { code: 400, message: "Bad image", status: "INVALID_ARGUMENT" } })],
  [
    "account",
    "No quota",
    failWith(429, [{ error: { message: "No quota", details: [{ violations: [{ quotaId: "RequestsPerDay" }] }] } }]),
  ],
])("a failure is %s when it says %s", async (kind, words, step) => {
  const ask = await boot();
  expect((await ask(step)).error).toMatchObject({ kind, message: expect.stringContaining(words) });
});
