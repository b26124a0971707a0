import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { jsonLines, launchScripted, runScripted } from "../fixtures/cli.ts";
import { chatChunk } from "../fixtures/model/wires/chat.ts";
import { callTool, failWith, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const DONE = "data: [DONE]\n\n";
const stream =
  (...events) =>
  (request) =>
    void request.begin().end(events.join(""));
const fragment = (index, id, name, json) =>
  chatChunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
const none = undefined;

describe("tool calls in fragments", () => {
  const [head, a, b] = ['{"path":', '"a"}', '"b"}'];
  test.each([
    [
      "interleaved",
      [
        [0, "x", "read", head],
        [1, "y", "read", head],
        [0, none, none, a],
        [1, none, none, b],
      ],
    ],
    [
      "with no index",
      [
        [none, "x", "read", head],
        [none, none, none, a],
        [none, "y", "read", head],
        [none, none, none, b],
      ],
    ],
    [
      "with index always 0",
      [
        [0, "x", "read", head],
        [0, none, none, a],
        [0, "y", "read", head],
        [0, none, none, b],
      ],
    ],
    [
      "interleaved with ids alone",
      [
        [0, "x", "read", head],
        [0, "y", "read", head],
        [0, "x", none, a],
        [0, "y", none, b],
      ],
    ],
    [
      "with neither index nor id",
      [
        [none, none, "read", head + a],
        [none, none, "read", head + b],
      ],
    ],
    [
      "with one id for both",
      [
        [0, "x", "read", head + a],
        [1, "x", "read", head + b],
      ],
    ],
  ])("%s make two intact calls", async (_, fragments) => {
    const step = stream(...fragments.map((parts) => fragment(...parts)), chatChunk({}, "tool_calls"), DONE);
    const app = await bootFixture({ files: { a: "alpha", b: "beta" }, model: [step, reply("ok")] });

    expect((await app.prompt()).toolResults).toMatchObject([
      { isError: false, text: expect.stringContaining("alpha") },
      { isError: false, text: expect.stringContaining("beta") },
    ]);
  });

  test.each(["stop", "length", none])("arguments that are cut off are never run (finish reason %s)", async (stop) => {
    const app = await bootFixture({
      model: [{ ...callTool("write", '{"path":"a","content":"hal'), stop }, reply("ok")],
    });

    expect((await app.prompt()).status).toBe("done");
    expect(app.project.exists("a")).toBe(false);
    expect(app.model.requests[1].body.messages.at(-1).content).toMatch(/^Not run.*cut off/);
  });

  test("a call with no arguments runs with {}", async () => {
    const app = await bootFixture({ files: { "here.txt": "" }, args: ["--tools", "ls"] });

    expect(await app.call("ls", "")).toMatchObject({ isError: false, text: expect.stringContaining("here.txt") });
  });
});

describe("a stream that misbehaves", () => {
  test.each(["end", "destroy"])("is retried after a %s with no finish, and none of it is kept", async (how) => {
    const partial = chatChunk({ content: "Hel" }) + fragment(0, "x", "write", '{"path":"a","content":"b"}');
    const cut = (request) => void request.begin().write(partial, () => request.response[how]());
    const app = await bootFixture({ model: [cut, reply("Hello"), reply("ok")] });

    const { text, events } = await app.prompt();
    await app.prompt("more");

    expect(text).toBe("Hello");
    expect(ofType(events, "auto_retry_end")).toMatchObject([{ success: true, attempt: 1 }]);
    expect(app.project.exists("a")).toBe(false);
    expect(app.model.requests[1].raw).toBe(app.model.requests[0].raw);
    expect(app.model.requests[2].body.messages.slice(1).map(({ content }) => content)).toEqual([
      "Go.",
      "Hello",
      "more",
    ]);
  });

  const pings = (ping) => (request) => {
    const response = request.begin();
    const timer = setInterval(() => response.write(ping), 5);
    response.on("close", () => clearInterval(timer));
  };

  test.each([": ping\n\n", chatChunk({}), chatChunk({ content: "" })])("times out on pings alone: %j", async (ping) => {
    const args = ["--set", "httpIdleTimeoutMs=300", "--set", "retry.maxRetries=0"];
    const app = await bootFixture({ model: [pings(ping)], args });

    expect(await app.prompt()).toMatchObject({
      status: "failed",
      error: { message: expect.stringContaining("no progress") },
    });
  });

  test("can be aborted while pings arrive, which closes the connection", async () => {
    const app = await bootFixture({ model: [pings(": ping\n\n")] });
    const running = app.prompt();
    await expect.poll(() => app.model.requests[0]?.response.headersSent).toBe(true);
    const closed = once(app.model.requests[0].response, "close");

    await (await app.session()).abort();

    expect((await running).status).toBe("aborted");
    await closed;
  });

  test("ends the turn and the program at [DONE], though the socket stays open", async () => {
    const open = (answer) => (request) => void request.begin().write(request.events(answer).join(""));
    const script = [open(callTool("read", { path: "a" })), open(reply("ok"))];

    expect(await runScripted(new Project({ a: "x" }), script, ["-p", "go"])).toMatchObject({ code: 0, stdout: "ok\n" });
  });

  test("decodes a character that is split over two chunks", async () => {
    const bytes = Buffer.from(chatChunk({ content: "中" }) + chatChunk({}, "stop") + DONE);
    const cut = bytes.indexOf("中") + 1;
    const first = Buffer.concat([Buffer.from(chatChunk({ content: "<" })), bytes.subarray(0, cut)]);
    const app = await bootFixture({ model: [(request) => void request.begin().write(first)] });
    // The rest is sent only once the first chunk has been read.
    (await app.session()).subscribe(({ assistantMessageEvent: step }) => {
      if (step?.delta === "<") app.model.requests[0].response.end(bytes.subarray(cut));
    });

    expect((await app.prompt()).text).toBe("<中");
  });
});

describe("a 429", () => {
  const throttled = (seconds) => failWith(429, { error: { message: "Slow down" } }, { "retry-after": seconds });

  test("shows its wait, which Ctrl+C ends", async () => {
    const { child, output, done, model } = await launchScripted(new Project(), [throttled("300")], ["-p", "go"]);
    await expect.poll(() => output.stderr).toMatch(/Retry 1 of 3 in 300 s.*Slow down/);

    child.kill("SIGINT");

    expect((await done).code).toBe(130);
    expect(model.requests).toHaveLength(1);
  });

  test("is retried after the wait that the server asks for", async () => {
    const app = await bootFixture({ model: [throttled("0.05"), reply("ok")] });
    const { text, events } = await app.prompt();

    expect(text).toBe("ok");
    expect(ofType(events, "auto_retry_start")).toMatchObject([{ attempt: 1, delayMs: 50 }]);
  });

  test("for a spent quota is not retried", async () => {
    const app = await bootFixture({
      model: [failWith(429, { error: { code: "insufficient_quota", message: "Spent" } })],
    });

    expect((await app.prompt()).status).toBe("failed");
    expect(app.model.requests).toHaveLength(1);
  });
});

test("a provider's failure is exit 1, with the reason on stderr and in the JSON", async () => {
  const script = Array(4).fill(failWith(500, { error: { message: "Out of order" } }));

  const text = await runScripted(new Project(), script, ["-p", "go"]);
  const json = await runScripted(new Project(), script, ["--mode", "json", "--summary-json", "go"]);

  const reason = expect.stringContaining("Out of order");
  expect(text).toMatchObject({ code: 1, stdout: "", stderr: reason });
  expect(json).toMatchObject({ code: 1, stderr: reason });
  const events = jsonLines(json.stdout);
  expect(ofType(events, "turn_end")).toMatchObject([{ message: { stopReason: "error", errorMessage: reason } }]);
  expect(events.at(-1)).toMatchObject({ status: "failed", reply: "", error: { message: reason } });
});
