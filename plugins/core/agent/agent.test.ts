import { RequestGuard, RequestTransform, SessionEvents, UserInput } from "tenon/plugin-api/agent";
import { textOf } from "tenon/plugin-api/kit/text";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { processesOf } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";

/** What each request added after the model's last reply. */
const news = ({ requests }) =>
  requests.map(({ body: { messages } }) =>
    messages
      .slice(
        Math.max(
          0,
          messages.findLastIndex(({ role }) => role === "assistant"),
        ) + 1,
      )
      .map(({ role, content }) => (role === "tool" ? role : content)),
  );
const replies = (count) => Array(count).fill(reply("ok"));

test.each([
  ["one-at-a-time", [["Go."], ["tool", "s1"], ["s2"], ["f1"], ["f2"]]],
  ["all", [["Go."], ["tool", "s1", "s2"], ["f1", "f2"]]],
])("steering joins the next turn and follow-ups wait for the model to stop (%s)", async (mode, expected) => {
  const app = await bootFixture({ args: ["--set", `steeringMode=${mode}`, "--set", `followUpMode=${mode}`] });
  const session = await app.session();
  const queue = () => {
    for (const n of [1, 2]) {
      session.followUp(`f${n}`);
      session.steer(`s${n}`);
    }
    return callTool("read", { path: "a" });
  };
  app.model.steps.push(queue, ...replies(4));

  const { events } = await app.prompt();

  expect(news(app.model)).toEqual(expected);
  const updates = events.filter(({ type }) => type === "queue_update");
  expect([updates[3], updates.at(-1)]).toMatchObject([
    { steering: ["s1", "s2"], followUp: ["f1", "f2"] },
    { steering: [], followUp: [] },
  ]);
  expect(events.filter(({ type }) => type === "agent_settled")).toHaveLength(1);
});

test("abort empties the queues, and what is sent after it starts a new run", async () => {
  const app = await bootFixture({ model: [() => {}, reply("ok")] });
  const session = await app.session();
  const running = app.prompt();
  await expect.poll(() => app.model.requests).toHaveLength(1);
  await expect(session.prompt("busy")).rejects.toMatchObject({ code: "session_busy" });
  session.followUp("dropped");

  void session.abort();
  session.steer("instead");

  expect((await running).status).toBe("aborted");
  expect((await session.settled()).status).toBe("done");
  expect(news(app.model)[1]).toEqual(["Go.", "instead"]);
});

test("a notice waits for the next request, while the end of a job starts one", async () => {
  const app = await bootFixture({ model: replies(2) });
  const session = await app.session();
  session.tell({ customType: "test", content: "Heads up", details: { hidden: "detail" } });
  await session.settled();
  expect(app.model.requests).toEqual([]);

  await app.prompt();
  session.watch({ label: "build", done: Promise.reject(new Error("no disk")) });
  await session.settled();

  expect(news(app.model)).toEqual([["Heads up", "Go."], ["The background job build failed: no disk"]]);
  expect(app.model.requests[1].raw).not.toContain("hidden");
  expect(session.jobs).toEqual([]);
});

test("hooks rewrite or drop input, rewrite one request, and refuse a request", async () => {
  const app = await bootFixture({ model: replies(1) });
  const { scope, log } = await app.session();
  scope.on(UserInput, (blocks) => [{ type: "text", text: textOf(blocks).replace("drop", "").toUpperCase() }]);
  scope.on(RequestTransform, (request) => ({ ...request, system: "Rewritten." }));
  scope.on(RequestGuard, ({ messages }) => (messages.length > 1 ? { reason: "Enough." } : undefined));

  expect(await app.prompt("drop")).toMatchObject({ status: "done", reply: undefined });
  expect(log.entries).toEqual([]);
  await app.prompt("quiet");
  expect(await app.prompt()).toMatchObject({ status: "failed", error: { code: "stopped" } });

  expect(app.model.requests.map(({ body }) => body.messages.map(({ content }) => content))).toEqual([
    ["Rewritten.", "QUIET"],
  ]);
  expect(JSON.stringify(log.entries)).not.toContain("Rewritten.");
});

test("a listener that throws is reported and the run goes on", async () => {
  const app = await bootFixture({ model: replies(1) });
  const session = await app.session();
  session.subscribe(({ type }) => type === "turn_start" && JSON.parse("{"));
  session.scope.on(SessionEvents, ({ type }) => type === "turn_end" && JSON.parse("{"));

  expect((await app.prompt()).text).toBe("ok");
  expect(app.warnings).toHaveLength(2);
});

test("disposing the kernel stops the run before its commands, so the model is not asked again", async () => {
  const app = await bootFixture({
    model: [bash("sleep 301", { background: true }), bash("sleep 302")],
    args: ["--yes"],
  });
  const running = app.prompt();
  await expect.poll(() => processesOf(app.project)).toContain("sleep 302");

  await app.kernel.dispose();

  const { status, toolResults } = await running;
  expect([status, toolResults[1].text]).toEqual(["aborted", expect.stringContaining("Interrupted")]);
  expect(app.model.requests).toHaveLength(2);
  await expect.poll(() => processesOf(app.project)).toEqual([]);
  await expect(app.prompt()).rejects.toMatchObject({ code: "session_closed" });
});

test("a hook that never returns cannot keep an aborted run going", async () => {
  const app = await bootFixture();
  const session = await app.session();
  session.scope.on({ kind: "guard", name: "request.guard" }, () => new Promise(() => void session.abort()));

  expect((await session.prompt("Go.")).error.message).toContain("did not stop");
});

test("a resumed session keeps its thinking level", async () => {
  const app = await bootFixture({ model: [reply("ok")], args: ["--thinking", "high"] });
  await app.prompt();
  await (await app.session()).close();

  const resumed = await app.open({ target: { kind: "latest" }, model: { baseUrl: app.model.baseUrl } });

  expect(resumed.model).toMatchObject({ id: "scripted", thinkingLevel: "high" });
});
