// What every wire format must do. Each file in fixtures/model/wires joins this suite by existing.
import sharp from "sharp";
import { Models } from "tenon/plugin-api/models";
import { Apis } from "tenon/plugin-api/providers";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { answered, called, returned, said } from "../fixtures/entries.ts";
import { callTool, reply, signatureOf, TEST_KEY } from "../fixtures/model/script.ts";
import { WIRES } from "../fixtures/model/server.ts";

const FULL = {
  thinking: "Two files: 中文 and 🙂.",
  text: "Reading both — é中🙂.",
  calls: [
    { name: "read", args: { path: "a.txt" } },
    { name: "read", args: { path: "b é.txt" } },
  ],
};
const FILES = { "a.txt": "content of A", "b é.txt": "content of B" };

const bytesOf = (events) => Buffer.concat(events.map((event) => Buffer.from(event)));
const textsOf = ({ content }, type) => content.flatMap((block) => (block.type === type ? [block[type]] : [])).join("");
const callsOf = ({ content }) =>
  content.filter(({ type }) => type === "toolCall").map(({ name, arguments: args }) => ({ name, args }));
const essence = (message) => ({
  thinking: textsOf(message, "thinking"),
  text: textsOf(message, "text"),
  calls: callsOf(message),
});

test("every wire format that tenon speaks is in this suite", async () => {
  const { scope } = await bootFixture();
  expect(WIRES.map(({ api }) => api).toSorted()).toEqual([...scope.list(Apis).keys()].toSorted());
});

describe.each(WIRES)("$api", (wire) => {
  const boot = (model, ...args) =>
    bootFixture({ model, args, files: FILES, modelArgs: (baseUrl) => wire.modelArgs(new URL(baseUrl).origin) });

  test("a long history gives the same request, whether it is encoded at once or turn by turn", async () => {
    const app = await boot([]);
    const models = await app.scope.load(Models);
    const model = await models.select(app.scope);
    const tools = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];
    const turn = (n) => [said("Go."), called("read", {}, `call${n}`), returned("read", "é", `call${n}`)];
    const all = Array.from({ length: 120 }, (_, n) => [...(n % 7 === 1 ? [answered("Yes.")] : []), ...turn(n)]);
    async function send(turns, thread) {
      app.model.steps.push(reply("ok"));
      const messages = all.slice(0, turns).flatMap((entries) => entries.map(({ message }) => message));
      await models.complete({
        scope: app.scope,
        model,
        signal: new AbortController().signal,
        system: "",
        tools,
        messages,
        thread,
      });
      return app.model.requests.at(-1).raw;
    }
    const thread = { id: "one" };
    for (let turns = 20; turns < 120; turns += 20) await send(turns, thread);
    const grown = await send(120, thread);
    expect(grown).toContain("call119");
    expect(await send(120, { id: "one" })).toBe(grown);
  });

  /** Returns a function that makes one request, with no retries and no session. */
  async function asker() {
    const app = await boot([], "--set", "retry.maxRetries=0");
    const models = await app.scope.load(Models);
    const model = await models.select(app.scope);
    const messages = [{ role: "user", content: [{ type: "text", text: "Go." }], timestamp: 0 }];
    const tools = [
      { name: "read", description: "Reads.", parameters: { type: "object", properties: { path: { type: "string" } } } },
    ];
    return (step, options = {}) => {
      app.model.steps.push(step);
      return models.complete({
        model,
        scope: app.scope,
        signal: new AbortController().signal,
        system: "Be brief.",
        tools,
        messages,
        ...options,
      });
    };
  }

  test("streams text, with the system prompt, the key and the usage", async () => {
    const app = await boot([reply("Hello, 世界! This is more than one delta.")]);

    const run = await app.prompt("Greet me.");

    expect(run).toMatchObject({ status: "done", text: "Hello, 世界! This is more than one delta." });
    expect(run.reply).toMatchObject({ api: wire.api, stopReason: "stop", usage: { totalTokens: 110, output: 10 } });
    const deltas = run.events.flatMap(({ assistantMessageEvent: step }) =>
      step?.type === "text_delta" ? [step.delta] : [],
    );
    expect(deltas.length).toBeGreaterThan(1);
    expect(deltas.join("")).toBe(run.text);
    const [{ raw, headers, url }] = app.model.requests;
    expect(raw).toContain("You are tenon");
    expect(raw).toContain("Greet me.");
    expect(JSON.stringify(headers)).toContain(TEST_KEY);
    expect(url + raw).not.toContain(TEST_KEY);
  });

  test.each([true, false])("runs parallel calls and sends thinking back (streaming: %s)", async (streaming) => {
    const app = await boot([FULL, reply("Done.")], "--set", `streaming=${streaming}`);

    const run = await app.prompt();

    const first = run.events.find(({ type }) => type === "turn_end").message;
    expect(essence(first)).toEqual(FULL);
    expect(first).toMatchObject({ stopReason: "toolUse", usage: { totalTokens: 110 } });
    expect(run.text).toBe("Done.");
    const second = app.model.requests[1];
    expect(wire.isStreaming(second)).toBe(streaming);
    expect(second.raw).toMatch(/content of A[^]*content of B/);
    expect(second.raw).toContain(wire.signs ? signatureOf(wire.api, 0) : "Two files");
  });

  test("sends an attached image, and one that a tool returns", async () => {
    const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    const app = await boot([callTool("read", { path: "red.png" }), reply("Red.")]);
    app.project.write({ "red.png": png });
    const attached = (await sharp(png).jpeg().toBuffer()).toString("base64");

    const session = await app.session();
    await session.prompt([
      { type: "text", text: "Compare." },
      { type: "image", data: attached, mimeType: "image/jpeg" },
    ]);

    const returned = session.log.entries.find(({ message }) => message?.role === "toolResult").message.content[1].data;
    expect(app.model.requests[0].raw).toContain(attached);
    expect(app.model.requests[1].raw).toContain(returned);
  });

  test("works with no tools, also after a history that used some", async () => {
    const app = await boot([FULL, reply("Done."), reply("Still here.")]);
    await app.prompt();
    await (await app.session()).close();

    const session = await app.open({ target: { kind: "latest" }, settings: { tools: { defaults: false } } });

    expect((await session.prompt("Sum up.")).status).toBe("done");
  });

  test("tells each stop reason apart, and never takes an unknown one for success", async () => {
    const ask = await asker();
    expect((await ask({ text: "Half", stop: "length" })).message).toMatchObject({
      stopReason: "length",
      content: [{ text: "Half" }],
    });
    for (const stop of ["filtered", "novel"]) {
      const { message, error } = await ask({ ...FULL, stop });
      expect([stop, message.stopReason, error?.kind, callsOf(message)]).toEqual([stop, "error", "rejected", []]);
    }
  });

  test("a stream cut at any byte is either whole or a passing failure without calls", async () => {
    const ask = await asker();
    const { length } = bytesOf(wire.encode(FULL, 0));
    const outcomes = { whole: 0, failed: 0, wrong: [] };
    for (let cut = 0; cut <= length; cut++) {
      const { message, error } = await ask(
        (request) => void request.begin().end(bytesOf(wire.encode(FULL, 0)).subarray(0, cut)),
      );
      if (error?.kind === "transient" && callsOf(message).length === 0) outcomes.failed++;
      else if (!error && JSON.stringify(essence(message)) === JSON.stringify(FULL)) outcomes.whole++;
      else outcomes.wrong.push({ cut, message });
    }
    expect(outcomes.wrong.slice(0, 1)).toEqual([]);
    expect(outcomes.whole).toBeGreaterThan(0);
    expect(outcomes.failed).toBeGreaterThan(length / 2);
  }, 180_000);

  test("a reply that arrives byte by byte is decoded whole", async () => {
    const ask = await asker();
    const { message } = await ask(async (request) => {
      const response = request.begin();
      for (const byte of bytesOf(request.events(FULL)))
        await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    });
    expect(essence(message)).toEqual(FULL);
  });

  test("an error in mid-stream and a reset connection are retried, and nothing is doubled", async () => {
    const start = (request) => bytesOf(request.events(FULL).slice(0, 4));
    const app = await boot([
      (request) => void request.begin().end(bytesOf([start(request), wire.midStreamError])),
      (request) => void request.begin().write(start(request), () => request.response.destroy()),
      reply("Third time."),
    ]);

    const run = await app.prompt();

    expect(run).toMatchObject({ status: "done", text: "Third time.", toolResults: [] });
    expect(run.events.find(({ type }) => type === "auto_retry_start").errorMessage).toMatch(/overloaded/i);
    expect(app.model.requests[2].raw).toBe(app.model.requests[0].raw);
  });

  test("sorts a rate limit, an overflow and a bad key, and keeps the key out of the error", async () => {
    const ask = await asker();
    expect((await ask(wire.failures.rateLimit)).error).toMatchObject({ kind: "transient", retryAfterMs: 7000 });
    expect((await ask(wire.failures.overflow)).error).toMatchObject({ kind: "overflow", code: "provider_overflow" });
    const { error, message } = await ask(wire.failures.badKey);
    expect(error.kind).toBe("account");
    expect(error.message + JSON.stringify(message)).not.toContain(TEST_KEY);
  });

  test("an abort at any event closes the connection and leaves a history that the server accepts", async () => {
    const app = await boot([]);
    const session = await app.session();
    for (let sent = 1; sent < wire.encode(FULL, 0).length - 3; sent += 2) {
      const closed = new Promise((resolve) => {
        app.model.steps.push((request) => {
          request.response.on("close", resolve);
          request
            .begin()
            .write(bytesOf(request.events(FULL).slice(0, sent)), () => setTimeout(() => void session.abort(), 10));
        });
      });
      const { status, reply: aborted } = await session.prompt(`Attempt ${sent}.`);
      await closed;
      expect([status, callsOf(aborted)]).toEqual(["aborted", []]);
    }
    app.model.steps.push(reply("Fine."));
    expect((await session.prompt("Now finish.")).status).toBe("done");
  });
});
