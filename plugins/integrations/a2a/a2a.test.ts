import { once } from "node:events";
import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { AgentCard, ListTasksRequest, SendMessageRequest, Task, TaskState } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import * as sdk from "@a2a-js/sdk/server";
import { expect, onTestFinished, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { launch, processesOf, runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { launchServer, SERVE_TOKEN } from "../../../fixtures/serve.ts";

const hang = () => new Promise(() => {});
const write = (path = "a.txt") => callTool("write", { path, content: "a" });
const ASK = ["--permission-mode", "ask"];
const env = { REMOTE_TOKEN: SERVE_TOKEN };
const message = (text, more = {}, configuration?) =>
  SendMessageRequest.fromJSON({
    message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...more },
    configuration,
  });
const textOf = ({ parts }) => parts.map(({ content }) => content.value).join("");
const stateOf = (task) => TaskState[task.status.state].replace("TASK_STATE_", "");
const listing = (url) =>
  new Project({
    "../home/settings.json": { a2aAgents: { far: { url, tokenEnv: "REMOTE_TOKEN", description: "Knows things" } } },
  });

/** The SDK's client on `tenon serve`. */
async function served(project, script, args = []) {
  const server = await launchServer(project, script, args);
  const fetchImpl = (url, init) =>
    fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${SERVE_TOKEN}` } });
  const [transports, cardResolver] = [
    [new JsonRpcTransportFactory({ fetchImpl })],
    new DefaultAgentCardResolver({ fetchImpl }),
  ];
  const client = await new ClientFactory({ transports, cardResolver }).createFromUrl(server.url);
  return { ...server, client, sent: (index) => JSON.stringify(server.model.requests.at(index).body.messages) };
}

async function site(answer) {
  const seen = [];
  async function handle(request, response) {
    seen.push({ url: request.url, authorization: request.headers.authorization });
    const body = await bodyOf(request);
    const json = JSON.stringify(await answer(request.url, body && JSON.parse(body), response));
    response.setHeader("content-type", "application/json").end(json);
  }
  const server = createServer((request, response) => void handle(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, url: `http://127.0.0.1:${server.address().port}` };
}

test("tasks stream, share their context's session, and can be read after a crash", async () => {
  const project = new Project({ "a.txt": "a" });
  const script = [
    { text: "Let me look.", ...callTool("read", { path: "a.txt" }) },
    reply("It holds the letter a, and no more."),
    reply("Second."),
    hang,
  ];
  const first = await served(project, script);
  const events = [];
  for await (const { payload } of first.client.sendMessageStream(message("What is in it?"))) events.push(payload);
  const { id, contextId } = events[0].value;
  const chunks = events.filter(({ $case }) => $case === "artifactUpdate").map(({ value }) => value);
  const shown = chunks.reduce((all, { append, artifact }) => (append ? all : "") + textOf(artifact), "");
  expect([shown, chunks.at(-1).lastChunk, stateOf(events.at(-1).value)]).toEqual([
    "It holds the letter a, and no more.",
    true,
    "COMPLETED",
  ]);

  const parts = [{ text: "/clear" }, { data: { n: 1 } }, { raw: btoa("a file"), filename: "f.txt" }];
  expect(textOf((await first.client.sendMessage(message("", { contextId, parts }))).artifacts[0])).toBe("Second.");
  expect(first.sent(2)).toMatch(/What is in it[^]*\/clear[^]*n\\":1[^]*a file/);
  const lost = await first.client.sendMessage(message("Other", {}, { returnImmediately: true }));
  await expect.poll(() => first.model.requests.length).toBe(4);
  expect(first.sent(3)).not.toContain("What is in it");

  const second = await served(project, [reply("Third.")]);
  expect(stateOf(await second.client.getTask({ id: lost.id }))).toBe("WORKING");
  first.child.kill("SIGKILL");
  await first.done;
  expect(stateOf(await second.client.getTask({ id: lost.id }))).toBe("FAILED");
  expect((await second.client.getTask({ id })).artifacts.map(textOf)).toEqual([shown]);
  await second.client.sendMessage(message("More", { contextId }));
  expect(second.sent(0)).toContain("Second.");
  const page = await second.client.listTasks(ListTasksRequest.fromJSON({ contextId, pageSize: 2 }));
  const rest = await second.client.listTasks(ListTasksRequest.fromJSON({ contextId, pageToken: page.nextPageToken }));
  expect([page.totalSize, page.tasks.length, rest]).toMatchObject([3, 2, { tasks: [{ id }], nextPageToken: "" }]);
});

test("a call that needs approval waits for one of the offered answers, each of which counts once", async () => {
  const project = new Project();
  const { client } = await served(project, [write(), write("b.txt"), reply("Done.")], ASK);
  const task = await client.sendMessage(message("Write"));
  expect([stateOf(task), textOf(task.status.message)]).toEqual([
    "INPUT_REQUIRED",
    expect.stringContaining("Allow write?"),
  ]);
  await expect(client.sendMessage(message("sure", { taskId: task.id }))).rejects.toThrow("Allow once");
  await expect(client.sendMessage(message("Another", { contextId: task.contextId }))).rejects.toThrow("has not ended");
  expect(project.exists("a.txt")).toBe(false);
  const yes = message("allow once", { taskId: task.id });
  for (const _ of ["sent", "sent again"])
    expect(textOf((await client.sendMessage(yes)).status.message)).toContain("b.txt");
  const stale = message("Allow once", { taskId: task.id, metadata: task.status.message.metadata });
  await expect(client.sendMessage(stale)).rejects.toThrow("closed");
  expect(stateOf(await client.sendMessage(message("Refuse", { taskId: task.id })))).toBe("COMPLETED");
  expect([project.exists("a.txt"), project.exists("b.txt")]).toEqual([true, false]);
});

test.each([
  [0, "COMPLETED"],
  [0.01, "FAILED"],
])("with answerSeconds %s and nobody to answer, the call is not run", async (seconds, state) => {
  const project = new Project();
  const { client } = await served(
    project,
    [write(), reply("I could not.")],
    [...ASK, "--no-session", "--set", `a2a.answerSeconds=${seconds}`],
  );
  const { id } = await client.sendMessage(message("Write"));
  await expect.poll(async () => stateOf(await client.getTask({ id }))).toBe(state);
  expect([project.exists("a.txt"), project.exists("../home/a2a/tasks.db"), project.git("status", "--short")]).toEqual([
    false,
    false,
    "",
  ]);
});

test("a task outlives its stream and can be cancelled; errors and the older version follow the standard", async () => {
  let release;
  const late = new Promise((resolve) => (release = resolve));
  const script = [() => late, hang, failWith(400, "Bad luck"), reply("Old."), hang];
  const project = new Project();
  const { client, model, call, url, child, done } = await served(project, script);
  const leaving = new AbortController();
  const { id, contextId } = (await client.sendMessageStream(message("One"), { signal: leaving.signal }).next()).value
    .payload.value;
  leaving.abort();
  const again = client.resubscribeTask({ id });
  await again.next();
  release(reply("Late."));
  for await (const _ of again);
  expect((await client.getTask({ id })).artifacts.map(textOf)).toEqual(["Late."]);

  const slow = await client.sendMessage(message("Two", { contextId }, { returnImmediately: true }));
  await expect.poll(() => model.requests.length).toBe(2);
  expect(stateOf(await client.cancelTask({ id: slow.id }))).toBe("CANCELED");
  const failed = await client.sendMessage(message("Three", { contextId }));
  expect([stateOf(failed), textOf(failed.status.message)]).toEqual(["FAILED", expect.stringContaining("Bad luck")]);

  const rpc = async (method, params, version = "1.0") =>
    (await call("POST /a2a", { jsonrpc: "2.0", id: 1, method, params }, { "a2a-version": version })).json();
  const refused = [
    rpc("GetTask", { id: "none" }),
    rpc("CancelTask", { id }),
    rpc("SubscribeToTask", { id }),
    rpc("SendMessage", {}),
    rpc("GetTask", { id }, "9.0"),
    rpc("tasks/get", { id: "none" }, ""),
  ];
  expect((await Promise.all(refused)).map(({ error }) => error.code)).toEqual([
    -32001, -32002, -32004, -32602, -32009, -32001,
  ]);
  const old = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "Hi" }] };
  expect((await rpc("message/send", { message: old }, "")).result).toMatchObject({
    status: { state: "completed" },
    artifacts: [{ parts: [{ text: "Old." }] }],
  });
  expect(await (await call("GET /.well-known/agent-card.json")).json()).toMatchObject({ url: `${url}/a2a` });
  expect((await fetch(`${url}/.well-known/agent-card.json`)).status).toBe(401);

  await client.sendMessage(message("Four", {}, { returnImmediately: true }));
  await expect.poll(() => model.requests.length).toBe(5);
  child.kill("SIGTERM");
  expect((await done).stderr).toBe("");
});

test("the commands show a card, send a task, answer its question, and cancel it when interrupted", async () => {
  const remote = new Project();
  const { url, client, model } = await served(remote, [write(), reply("Done \x1b[2J."), hang], ASK);
  const project = listing(url);
  const run = (...args) => tenon(project, ["a2a", ...args], { env });
  expect(JSON.parse((await run("card")).stdout)).toMatchObject({ name: "tenon", capabilities: { streaming: true } });
  expect((await run("discover", "far")).stdout).toContain(`${url}/a2a (JSONRPC 1.0)`);
  expect(await run("discover", url)).toMatchObject({ code: 1, stderr: expect.stringContaining("--token-env") });
  const asked = await run("send", `${url}/a2a`, "Write", "it", "--token-env", "REMOTE_TOKEN", "--json");
  expect([asked.code, JSON.parse(asked.stdout).state]).toEqual([1, "input-required"]);
  const answered = await run("send", "far", "Allow once", "--task", JSON.parse(asked.stdout).taskId);
  expect([answered.code, remote.exists("a.txt")]).toEqual([0, true]);
  expect(answered.stdout).toMatch(/^Done /);
  expect(answered.stdout).not.toContain("\x1b");

  const slow = launch(project, ["a2a", "send", "far", "Wait"], { env });
  await expect.poll(() => model.requests.length).toBe(3);
  slow.child.kill("SIGINT");
  expect((await slow.done).code).toBe(130);
  await expect
    .poll(async () => (await client.listTasks(ListTasksRequest.fromJSON({}))).tasks.map(stateOf))
    .toEqual(["CANCELED", "COMPLETED"]);
});

test("a2a_dispatch is on only with listed agents, needs leave to connect, and lets no model approve", async () => {
  const remote = new Project();
  const { url, client } = await served(
    remote,
    [write(), reply("I was refused."), write(), reply("Refused again.")],
    ASK,
  );
  const dispatch = (more = {}) => callTool("a2a_dispatch", { agent: "far", message: "Write", ...more });
  const plain = await runScripted(new Project(), [reply("Hi.")], ["-p", "Hi"]);
  expect(JSON.stringify(plain.requests[0].tools)).not.toContain("a2a_dispatch");
  const unasked = await runScripted(listing(url), [dispatch(), reply("No.")], ["-p", "Go"], { env });
  expect(JSON.stringify(unasked.requests[0].tools)).toContain("- far: Knows things");
  expect(unasked.requests[1].messages.at(-1).content).toContain("Refused by");

  let taskId;
  const answering = async () =>
    dispatch({ message: "Allow once", taskId: (taskId = (await client.sendMessage(message("Write"))).id) });
  const { requests } = await runScripted(
    listing(url),
    [dispatch(), answering, reply("Fine.")],
    ["-p", "Go", "--allow", "a2a_dispatch"],
    { env },
  );
  expect(requests[1].messages.at(-1).content).toMatch(/"state":"completed".*\nI was refused\./);
  expect(requests[2].messages.at(-1).content).toContain(taskId);
  expect(remote.exists("a.txt")).toBe(false);
});

test("a token goes only to its agent's origin, and an older agent is understood", async () => {
  const other = await site(() => ({}));
  const card = (url) => ({
    name: "Old",
    description: "",
    version: "1",
    protocolVersion: "0.3.0",
    url,
    capabilities: {},
    skills: [],
    defaultInputModes: [],
    defaultOutputModes: [],
  });
  const agent = await site((path, body, response) => {
    if (path.startsWith("/moved")) response.setHeader("location", other.url).statusCode = 307;
    if (!body) return card(path.startsWith("/elsewhere") ? other.url : agent.url);
    const parts = [{ kind: "text", text: `Got ${SERVE_TOKEN}` }];
    return { jsonrpc: "2.0", id: body.id, result: { kind: "message", messageId: "m", role: "agent", parts } };
  });
  const send = (path) => tenon(listing(agent.url + path), ["a2a", "send", "far", "Hi"], { env });
  const [plain, elsewhere, moved] = await Promise.all(["", "/elsewhere", "/moved"].map(send));
  expect(plain).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Got /) });
  expect(plain.stdout).not.toContain(SERVE_TOKEN);
  expect(elsewhere).toMatchObject({ code: 1, stderr: expect.stringContaining(`points to ${other.url}`) });
  expect(moved).toMatchObject({ code: 1, stderr: expect.stringContaining("redirects") });
  expect(agent.seen[0].authorization).toBe(`Bearer ${SERVE_TOKEN}`);
  expect(other.seen).toEqual([]);
});

test("the user answers a remote request for permission, and commands never see the token", async () => {
  const remote = new Project();
  const { url } = await served(remote, [write(), reply("Written.")], ASK);
  const app = await chatFixture({
    files: { "../home/settings.json": { a2aAgents: { far: { url, tokenEnv: "FAR" } } } },
    env: { FAR: SERVE_TOKEN },
    args: ["--yolo"],
    model: [bash("echo length ${#FAR}"), callTool("a2a_dispatch", { agent: "far", message: "Write" }), reply("Fine.")],
  });
  await app.type("Go", "Allow once");
  expect(app.dialogs).toMatchObject([{ title: "The remote agent far asks", view: expect.stringContaining("a.txt") }]);
  expect(app.sent()).toMatch(/length 0[^]*Written/);
  expect(remote.exists("a.txt")).toBe(true);
});

test("a task waits for its background jobs, and a cancel ends them", async () => {
  const project = new Project();
  const script = [bash("sleep 986", { background: true }), reply("Started."), reply("Next.")];
  const { client } = await served(project, script, ["--yolo"]);
  const { id, contextId } = await client.sendMessage(message("Start", {}, { returnImmediately: true }));
  await expect.poll(async () => (await client.getTask({ id })).artifacts.map(textOf)).toEqual(["Started."]);
  expect(stateOf(await client.cancelTask({ id }))).toBe("CANCELED");
  await expect.poll(() => processesOf(project)).not.toContain("sleep 986");
  expect(stateOf(await client.sendMessage(message("Again", { contextId })))).toBe("COMPLETED");
});

test("an agent on the SDK's own server is understood, though it does not stream and its card says little", async () => {
  const card = () => ({
    name: "Plain",
    supportedInterfaces: [{ url: agent.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  });
  async function execute({ taskId: id, contextId }, bus) {
    const artifacts = [
      { artifactId: "a", parts: [{ text: "Here" }, { data: { n: 1 } }, { raw: btoa("abc"), filename: "f.bin" }] },
    ];
    bus.publish(
      sdk.AgentEvent.task(Task.fromJSON({ id, contextId, status: { state: "TASK_STATE_COMPLETED" }, artifacts })),
    );
  }
  const agent = await site((_, body) => (body ? transport.handle(body, new sdk.ServerCallContext()) : card()));
  const handler = new sdk.DefaultRequestHandler(AgentCard.fromJSON(card()), new sdk.InMemoryTaskStore(), { execute });
  const transport = new sdk.JsonRpcTransportHandler(handler);
  const project = new Project();
  expect((await tenon(project, ["a2a", "discover", agent.url])).stdout).toMatch(/Name +Plain\n[^]*Streams +no/);
  const { code, stdout, stderr } = await tenon(project, ["a2a", "send", agent.url, "Hi"]);
  expect(stderr).toContain("completed");
  expect([code, stdout]).toEqual([0, 'Here\n{"n":1}\n\n[A file of 3 bytes: f.bin]\n']);
});

test("a task is polled over REST when its stream breaks", async () => {
  const task = (state, artifacts = []) => ({ id: "t", contextId: "c", status: { state }, artifacts });
  const agent = await site((url, _, response) => {
    const supportedInterfaces = [{ url: agent.url, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" }];
    if (url.endsWith(".json")) return { name: "Rest", supportedInterfaces, capabilities: { streaming: true } };
    if (url.startsWith("/tasks/t"))
      return task("TASK_STATE_COMPLETED", [{ artifactId: "a", parts: [{ text: "Late" }] }]);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`data: ${JSON.stringify({ task: task("TASK_STATE_WORKING") })}\n\n`, () => response.socket.end());
    return new Promise(() => {});
  });
  expect(await tenon(new Project(), ["a2a", "send", agent.url, "Hi"])).toMatchObject({ code: 0, stdout: "Late\n" });
});
