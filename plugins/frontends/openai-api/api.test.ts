import { once } from "node:events";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { callTool, callTools, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { launchServer } from "../../../fixtures/serve.ts";

async function served(script, args = [], project = new Project({ "a.txt": "alpha\n" })) {
  const server = await launchServer(project, script, args);
  const client = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: server.token });
  const options = (session) => ({ headers: session ? { "x-session-id": session } : {} });
  const ask = async (messages, more = {}, session?) =>
    (await client.chat.completions.create({ model: "tenon", messages, ...more }, options(session))).choices[0];
  /** What the model was sent, without the system prompt. */
  const sent = (index = -1) =>
    server.model.requests
      .at(index)
      .body.messages.slice(1)
      .map(({ role, content }) => `${role}: ${content ?? ""}`.trim());
  return { ...server, project, client, ask, sent };
}

const user = (content) => ({ role: "user", content });
const said = (content) => ({ role: "assistant", content });
const WEATHER = {
  type: "function",
  function: {
    name: "weather",
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  },
};

test("a completion runs the agent's own tools, and streams the same text", async () => {
  const script = [
    { text: "Looking.", thinking: "Hm.", calls: [{ name: "read", args: { path: "a.txt" } }] },
    reply("It says alpha."),
  ];
  const { client, model } = await served([...script, ...script]);
  const request = { model: "tenon", messages: [{ role: "system", content: "Be brief." }, user("Read a.txt")] };
  const whole = await client.chat.completions.create(request);
  const streamed = await client.chat.completions.stream(request).finalChatCompletion();

  for (const { choices, usage } of [whole, streamed]) {
    expect(choices).toMatchObject([{ finish_reason: "stop", message: { content: "Looking.\n\nIt says alpha." } }]);
    expect(usage).toMatchObject({
      prompt_tokens: 200,
      completion_tokens: 20,
      prompt_tokens_details: { cached_tokens: 80 },
    });
  }
  expect(model.requests[1].body.messages[0].content).toMatch(/Be brief\.$/);
  expect(model.requests[1].body.messages.at(-1).content).toContain("alpha");
  expect((await client.models.list()).data[0].id).toBe("tenon");
});

test("the client's tools end the answer, and their results continue the same run", async () => {
  const cities = Array.from({ length: 20 }, (_, index) => ["weather", { city: `c${index}` }]);
  const { client, sent } = await served([
    callTools(["read", { path: "a.txt" }], ["weather", {}], ...cities),
    reply("Sunny."),
  ]);
  const tools = [
    {
      type: "function",
      function: { ...WEATHER.function, parse: JSON.parse, function: ({ city }) => `sun in ${city}` },
    },
  ];
  const runner = client.chat.completions.runTools({
    model: "tenon",
    stream: true,
    messages: [user("Weather?")],
    tools,
  });

  expect(await runner.finalContent()).toBe("Sunny.");
  expect(sent().slice(2)).toEqual([
    expect.stringContaining("alpha"),
    expect.stringContaining("city"),
    ...cities.map(([, { city }]) => `tool: sun in ${city}`),
  ]);
});

test("results that come after a restart still reach the model", async () => {
  const first = await served([callTool("weather", { city: "Oslo" })]);
  const { message, finish_reason } = await first.ask([user("Weather?")], { tools: [WEATHER] }, "s");
  first.child.kill("SIGKILL");
  await first.done;
  const second = await served([reply("Rain.")], [], first.project);
  const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "rain" };

  expect(finish_reason).toBe("tool_calls");
  expect((await second.ask([user("Weather?"), message, result], { tools: [WEATHER] }, "s")).message.content).toBe(
    "Rain.",
  );
  expect(second.sent()).toEqual(["user: Weather?", "assistant:", "tool: rain"]);
});

test("a history that was edited while tools waited wins too", async () => {
  const { ask, sent } = await served([callTool("weather", { city: "Oslo" }), reply("Rain.")]);
  const { message } = await ask([user("Weather?")], { tools: [WEATHER] }, "s");
  const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "rain" };
  await ask([user("Edited"), message, result], { tools: [WEATHER] }, "s");
  expect(sent()).toEqual(["user: Edited", "assistant:", "tool: rain"]);
});

test("a header names a session, which remembers and can be seen from the terminal", async () => {
  const { ask, sent, project } = await served([reply("One."), reply("Other."), reply("Two.")]);
  await ask([user("1")], {}, "mine");
  await ask([user("x")], {}, "yours");
  await ask([user("2")], {}, "mine");

  expect([sent(1), sent(2)]).toEqual([["user: x"], ["user: 1", "assistant: One.", "user: 2"]]);
  expect((await tenon(project, ["sessions", "show", "mine"])).stdout).toContain("Two.");
  expect((await tenon(project, ["sessions", "list"])).stdout).toMatch(/mine.*\[api\] 1/);
  expect((await runScripted(project, [reply("New.")], ["-c", "-p", "hi"])).stderr).toContain("no session to continue");
});

test.each([undefined, "named"])(
  "the client's history wins, and what it shares is kept (session %s)",
  async (session) => {
    const { ask, sent } = await served([callTool("read", { path: "a.txt" }), ...["A", "B", "C", "D"].map(reply)]);
    await ask([user("1")], {}, session);
    await ask([user("1"), said("A"), user([{ type: "text", text: "2" }])], {}, session);
    expect(sent()).toEqual(["user: 1", "assistant:", expect.stringContaining("alpha"), "assistant: A", "user: 2"]);

    await ask([user("1"), said("A"), user("2, edited")], {}, session);
    expect(sent().filter((line) => line.startsWith("user"))).toEqual(["user: 1", "user: 2, edited"]);
    await ask([user("p"), said("q"), { role: "tool", tool_call_id: "orphan", content: "x" }, user("r")], {}, session);
    expect(sent()).toEqual(["user: p", "assistant: q", "user: r"]);
  },
);

test("what the terminal would ask about is refused, and deny rules hold", async () => {
  const writes = callTools(["write", { path: "../out.txt", content: "x" }], ["read", { path: "a.txt" }]);
  const { ask, sent, project } = await served([writes, reply("Refused.")], ["--deny", "read(./a.txt)"]);
  await ask([user("go")]);

  expect(project.exists("../out.txt")).toBe(false);
  expect(sent().join()).not.toContain("alpha");
});

test("failures have a status, are not retried by the client, and never double streamed text", async () => {
  const breakOff = (request) => {
    request
      .begin()
      .write(request.events(reply("Half of a long answer")).slice(0, 2).join(""), () => request.response.destroy());
  };
  const { ask, client, model } = await served([
    failWith(400, { error: { message: "No such thing." } }),
    breakOff,
    reply("Again."),
  ]);
  await expect(ask([user("go")])).rejects.toMatchObject({
    status: 502,
    message: expect.stringContaining("No such thing."),
  });
  expect(model.requests).toHaveLength(1);

  const stream = client.chat.completions.stream({ model: "tenon", messages: [user("go")] });
  await expect(stream.finalContent()).rejects.toThrow("broke off");
  for (const messages of [
    [],
    [user(" ")],
    [{ role: "wizard" }],
    [user([{ type: "image_url", image_url: { url: "a.png" } }])],
  ])
    await expect(ask(messages)).rejects.toMatchObject({ status: 400 });
});

test("a session answers one request at a time, and a client that leaves stops its run", async () => {
  const hang = (request) => void request.begin().write(request.events(reply("Thinking about")).slice(0, 2).join(""));
  const { call, model, ask } = await served([hang, reply("Back.")]);
  const leaving = new AbortController();
  const body = { stream: true, messages: [user("go")] };
  await call("POST /v1/chat/completions", body, { "x-session-id": "s" }, leaving.signal);
  await expect.poll(() => model.requests.length).toBe(1);
  await expect(ask([user("me too")], {}, "s")).rejects.toMatchObject({ status: 409 });

  const cancelled = once(model.requests[0].response, "close");
  leaving.abort();
  await cancelled;
  expect((await ask([user("again")], {}, "s")).message.content).toBe("Back.");
});

test.each(["/mode plan", "/role plan"])("%s from the page holds for the API, and after a restart", async (text) => {
  const write = [callTool("write", { path: "b.txt", content: "" }), reply("Refused.")];
  const first = await served([reply("One."), ...write]);
  await first.ask([user("1")], {}, "s");
  await first.call("POST /api/sessions/s/input", { text });
  await expect
    .poll(async () => (await tenon(first.project, ["sessions", "show", "s", "--json"])).stdout)
    .toContain('"plan"');
  // This history shares nothing with the session, and so leaves the branch on which the choice was made.
  await first.ask([user("p"), said("q"), user("write")], {}, "s");
  first.child.kill("SIGKILL");
  await first.done;
  const second = await served(write, [], first.project);

  expect((await second.ask([user("write")], {}, "s")).message.content).toBe("Refused.");
  expect(first.project.exists("b.txt")).toBe(false);
});

test("a session that the page started is opened again under the API's rules, unless it has work", async () => {
  const write = callTool("write", { path: "b.txt", content: "" });
  const { call, ask, model } = await served([write, write, reply("Refused.")], ["--permission-mode", "ask"]);
  const { id } = await (await call("POST /api/sessions", {})).json();
  await call(`POST /api/sessions/${id}/input`, { text: "write" });
  await expect.poll(() => model.requests.length).toBe(1);
  await expect(ask([user("me too")], {}, id)).rejects.toMatchObject({ status: 409 });
  await call(`POST /api/sessions/${id}/stop`, {});
  expect((await ask([user("write")], {}, id)).message.content).toBe("Refused.");
});

test("an idle session is closed, so that a terminal can take it, and is opened again on request", async () => {
  const { ask, sent, project } = await served(
    [reply("One."), reply("Two."), reply("Three.")],
    ["--set", "liveChats.idleSeconds=0.1"],
  );
  await ask([user("1")], {}, "kept");
  await ask([user("x")], {}, "gone");
  await expect.poll(async () => (await tenon(project, ["sessions", "delete", "gone", "--yes"])).code).toBe(0);
  await ask([user("2")], {}, "kept");
  expect(sent()).toEqual(["user: 1", "assistant: One.", "user: 2"]);
});
