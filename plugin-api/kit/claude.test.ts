// What both wire formats that carry Claude must do. Bedrock's requests are read as Claude would get them.
import fc from "fast-check";
import { Models } from "tenon/plugin-api/models";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../fixtures/boot.ts";
import { callTool, callTools, failWith, reply, TEST_KEY } from "../../fixtures/model/script.ts";
import { wire as anthropic } from "../../fixtures/model/wires/anthropic.ts";
import { asClaudeRequest, wire as bedrock } from "../../fixtures/model/wires/bedrock.ts";

const FORMATS = [
  { provider: "anthropic", wire: anthropic, read: ({ body }) => body },
  { provider: "bedrock", wire: bedrock, read: asClaudeRequest },
];
const LOOK_BACK = 20;
const READ = ["read", { path: "a.txt" }];
const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];
const BOUND =
  "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

const text = (value) => ({ type: "text", text: value });
const user = (value) => ({ role: "user", content: [text(value)] });
const thought = (signature) => ({ type: "thinking", thinking: "Hm.", thinkingSignature: signature });
const call = (id, name = "read") => ({ type: "toolCall", id, name, arguments: {} });
const result = (id, more = {}) => ({ role: "toolResult", toolCallId: id, content: [text("ok")], ...more });
const blocksOf = ({ messages }) => messages.flatMap(({ content }) => content);
const signaturesIn = (body) => blocksOf(body).flatMap((block) => block.signature ?? block.data ?? []);

/** A cache that stores the prefix at each mark. The function says how many blocks a request has, and how many it read. */
function simulateCache() {
  const stored = new Set();
  return ({ tools = [], system = [], messages }) => {
    const blocks = [
      ...tools,
      ...system,
      ...messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...block }))),
    ];
    const prefix = (length) =>
      JSON.stringify(blocks.slice(0, length), (key, value) => (key === "cache_control" ? undefined : value));
    const marks = blocks.flatMap((block, index) => (block.cache_control ? [index + 1] : []));
    const reach = marks.flatMap((mark) => Array.from({ length: Math.min(LOOK_BACK, mark) }, (_, back) => mark - back));
    const read = Math.max(0, ...reach.filter((length) => stored.has(prefix(length))));
    for (const mark of marks) stored.add(prefix(mark));
    return { read, total: blocks.length };
  };
}

describe.each(FORMATS)("$provider", ({ provider, wire, read }) => {
  const boot = (id, ...args) =>
    bootFixture({
      files: { "a.txt": "A" },
      args: ["--set", "retry.maxRetries=0", ...args],
      modelArgs: (url) => [
        "--provider",
        provider,
        "--base-url",
        new URL(url).origin,
        "--model",
        id,
        "--api-key",
        TEST_KEY,
      ],
    });

  async function asker(id, ...args) {
    const app = await boot(id, ...args);
    const models = await app.scope.load(Models);
    const model = await models.select(app.scope);
    const own = (...content) => ({ role: "assistant", content, api: wire.api, provider, model: model.id });
    async function ask(messages = [user("Go.")], { steps = [reply("Done.")], ...options } = {}) {
      app.model.steps.push(...steps);
      const { signal } = new AbortController();
      const request = { model, scope: app.scope, signal, system: "Be brief.", tools: TOOLS, messages, ...options };
      const completion = await models.complete(request);
      const seen = app.model.requests.at(-1);
      return { ...completion, raw: seen.raw, body: read(seen) };
    }
    return { app, model, own, ask };
  }

  test("each turn reads all of the one before from the cache, also after 30 parallel calls", async () => {
    const app = await boot("claude-sonnet-5-5");
    const many = callTools(...Array.from({ length: 30 }, (_, index) => ["read", { path: "a.txt", limit: index + 1 }]));
    app.model.steps.push(
      { thinking: "Hm.", ...callTool(...READ) },
      many,
      callTool("ls", {}),
      reply("Done."),
      many,
      reply("Again."),
    );
    await app.prompt();
    await app.prompt("Once more.");

    const turns = app.model.requests.map(read).map(simulateCache());

    expect(turns).toHaveLength(6);
    expect(turns.slice(1).map((turn) => turn.read)).toEqual(turns.slice(0, -1).map(({ total }) => total));
  });

  test("counts cache reads and writes apart from other input", async () => {
    const { message } = await (await asker("claude-sonnet-5-5")).ask();
    expect(message.usage).toMatchObject({ input: 35, cacheRead: 40, cacheWrite: 25, output: 10 });
  });

  test.each([
    ["claude-sonnet-5-5:xhigh", [], { type: "adaptive", display: "summarized" }, "xhigh"],
    ["claude-sonnet-4-6:off", [], { type: "disabled" }, undefined],
    ["claude-sonnet-4-5:high", [], { type: "enabled", budget_tokens: 16_384 }, undefined],
    ["claude-sonnet-4-5:high", ["--max-tokens", "4000"], { type: "enabled", budget_tokens: 3000 }, undefined],
    ["claude-sonnet-4-5:high", ["--max-tokens", "1000"], { type: "disabled" }, undefined],
    ["claude-3-5-haiku:high", [], undefined, undefined],
  ])("asks %s %j for the thinking that it can do", async (id, args, thinking, effort) => {
    const { body } = await (await asker(id, ...args)).ask();
    expect([body.thinking, body.output_config?.effort]).toEqual([thinking, effort]);
  });

  test("passes sampling parameters on", async () => {
    const { ask, model } = await asker("claude-sonnet-4-5:off");
    const { body } = await ask(undefined, { model: { ...model, samplingParams: { temperature: 0.2, top_k: 5 } } });
    expect(body).toMatchObject({ temperature: 0.2, top_k: 5 });
  });

  test("replays only this model's signed thinking, from after the last change of prefix", async () => {
    const { ask, own } = await asker("claude-sonnet-5-5");
    const replies = [
      own(thought("old"), text("1")),
      { ...own(thought("other"), text("2")), model: "claude-opus-5" },
      own(thought(undefined), text("3")),
      own(thought("new"), { ...thought("hidden"), redacted: true }, text("4")),
    ];
    const messages = [user("Go."), ...replies.flatMap((message) => [message, user("On.")])];
    const thread = { id: "t" };

    expect(signaturesIn((await ask(messages, { thread })).body)).toEqual(["old", "new", "hidden"]);
    expect(signaturesIn((await ask(messages, { thread, prefixChangedAt: 2 })).body)).toEqual(["new", "hidden"]);
  });

  test("drops thinking that the server says is bound elsewhere, once and for good", async () => {
    const { app, ask, own } = await asker("claude-sonnet-5-5");
    const [thread, refusal] = [{ id: "t" }, failWith(400, { message: BOUND })];
    const messages = [user("Go."), own(thought("old"), text("1")), user("On.")];

    const recovered = await ask(messages, { thread, steps: [refusal, reply("Done.")] });
    const next = await ask([...messages, own(thought("new"), text("2")), user("On.")], { thread });
    const hopeless = await ask(messages, { steps: [refusal, refusal] });

    expect([recovered.error, signaturesIn(recovered.body), signaturesIn(next.body)]).toEqual([undefined, [], ["new"]]);
    expect([hopeless.error.kind, app.model.requests.length]).toEqual(["rejected", 5]);
  });

  test("finishes another model's tool loop without a budget, then thinks again", async () => {
    const { ask, own } = await asker("claude-sonnet-4-5:medium");
    const foreign = { ...own(call("fc|1.a", "no such.tool")), provider: "other" };
    const loop = [user("Go."), foreign, result("fc|1.a"), own(call("b")), result("b")];
    const ownLoop = [
      own(text("Done.")),
      user("On."),
      own(thought("s"), call("c")),
      result("c"),
      own(call("d")),
      result("d"),
    ];

    expect((await ask(loop.slice(0, 3))).body.thinking.type).toBe("disabled");
    expect((await ask(loop)).body.thinking.type).toBe("disabled");
    expect((await ask([...loop, ...ownLoop])).body.thinking.type).toBe("enabled");
  });

  test.each([
    ["stop_sequence", "stop", undefined],
    ["pause_turn", "error", "transient"],
    ["refusal", "error", "rejected"],
    ["model_context_window_exceeded", "error", "overflow"],
    ["schema_enforcement_failed", "error", "transient"],
    ["malformed_tool_use", "error", "transient"],
  ])("the stop reason %s", async (stop, stopReason, kind) => {
    const { message, error } = await (
      await asker("claude-sonnet-5-5")
    ).ask(undefined, { steps: [{ text: "Hi", stop }] });
    expect([message.stopReason, error?.kind]).toEqual([stopReason, kind]);
  });

  test("any history is accepted, and reusing a thread's bytes changes nothing", async () => {
    const { ask, own } = await asker("claude-sonnet-4-5:medium");
    const image = { type: "image", data: "aGk=", mimeType: "image/png" };
    const words = fc.constantFrom("", " \n", "é🙂").map(text);
    const input = fc.array(fc.oneof(words, fc.constant(image)), { maxLength: 2 });
    const step = fc.record({
      input,
      words,
      calls: fc.nat(2),
      thinks: fc.boolean(),
      isOwn: fc.boolean(),
      isError: fc.boolean(),
      speaks: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
      const [thread, messages] = [{ id: "t" }, [user("Go.")]];
      for (const [turn, { input: content, words: said, calls, thinks, isOwn, isError, speaks }] of steps.entries()) {
        const ids = Array.from({ length: calls }, (_, index) => `call.${turn}.${index}`);
        const answer = own(...(thinks ? [thought("s")] : []), said, ...ids.map((id) => call(id)));
        messages.push(
          isOwn ? answer : { ...answer, model: "other" },
          ...ids.map((id) => result(id, { content, isError })),
        );
        if (speaks || calls === 0) messages.push({ role: "user", content });
        const [reused, fresh] = [await ask(messages, { thread }), await ask(messages, { thread: { id: "u" } })];
        expect([reused.error, reused.raw]).toEqual([undefined, fresh.raw]);
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 40 });
  });
});
