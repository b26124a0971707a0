import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as v1 from "@agentclientprotocol/sdk";
import * as v2 from "@agentclientprotocol/sdk/experimental/v2";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { launch, launchScripted, processesOf, tenon } from "../../../fixtures/cli.ts";
import { scripted, startHttpServer } from "../../../fixtures/mcp/servers.ts";
import { bash, callTool, callTools, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const hang = () => new Promise(() => {});
const text = (words) => ({ type: "text", text: words });
const edit = (path, oldText, newText) => callTool("edit", { path, edits: [{ oldText, newText }] });
const choosing =
  (kind) =>
  ({ options }) => ({
    outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId },
  });

/** The SDK's client on the built program, which starts outside the project, as editors start it. */
async function editor(project, script, { sdk = v1, can = {}, args = [], handlers = {} } = {}) {
  const options = { stdin: { open: true }, cwd: "../user" } as const;
  const run = script
    ? await launchScripted(project, script, ["acp", ...args], options)
    : launch(project, ["acp"], options);
  const [updates, asked] = [[], []];
  let app = sdk.client().onNotification("session/update", ({ params }) => {
    updates.push({ ...params.update, of: params.sessionId });
  });
  for (const [method, handle] of Object.entries<Function>(handlers))
    app = app.onRequest(method, ({ params }) => (asked.push({ method, ...params }), handle(params)));
  const input = new ReadableStream({
    start(controller) {
      run.child.stdout.on("data", (data) => controller.enqueue(Buffer.from(data))).on("end", () => controller.close());
    },
  });
  const output = new WritableStream({ write: (bytes) => void run.child.stdin.write(bytes) });
  const { agent } = app.connect(sdk.ndJsonStream(output, input));
  const hello = await agent.request(
    "initialize",
    sdk === v1
      ? { protocolVersion: 1, clientCapabilities: can }
      : { protocolVersion: 2, info: { name: "test", version: "1" }, capabilities: can },
  );
  const all = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...run,
    agent,
    hello,
    updates,
    asked,
    all,
    said: (id?) =>
      all("agent_message_chunk")
        .flatMap(({ of, content }) => (!id || of === id ? content.text : []))
        .join(""),
    sent: (index) => JSON.stringify(run.model.requests.at(index).body.messages),
    open: (more = {}) => agent.request("session/new", { cwd: project.cwd, mcpServers: [], ...more }),
    prompt: ({ sessionId }, ...blocks) =>
      agent.request("session/prompt", { sessionId, prompt: blocks.map((one) => (one.type ? one : text(one))) }),
    quit: () => (run.child.stdin.end(), run.done),
  };
}

test("a turn streams, asks before an edit, shows its diff and plan, and is replayed by another process", async () => {
  const project = new Project({ "a.txt": "one\ntwo\n" });
  const items = [{ text: "Change it", status: "doing" }];
  const script = [
    { thinking: "Let me see.", ...callTools(["todo", { items }], ["read", { path: "a.txt" }]) },
    edit("a.txt", "two", "2"),
    reply("It says 2 now, as you asked."),
  ];
  const handlers = { "session/request_permission": choosing("allow_once") };
  const first = await editor(project, script, { handlers });
  const session = await first.open();
  const { sessionId } = session;
  expect(session.modes.currentModeId).toBe("auto");
  await first.agent.request("session/set_mode", { sessionId, modeId: "ask" });
  expect(await first.prompt(session, "Change two")).toEqual({ stopReason: "end_turn" });

  const path = project.path("a.txt");
  const diff = { type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" };
  expect(project.read("a.txt")).toBe("one\n2\n");
  expect(first.said()).toBe("It says 2 now, as you asked.");
  expect(
    first
      .all("agent_thought_chunk")
      .map(({ content }) => content.text)
      .join(""),
  ).toBe("Let me see.");
  expect(first.all("current_mode_update")).toMatchObject([{ currentModeId: "ask" }]);
  expect(first.all("plan")).toMatchObject([{ entries: [{ content: "Change it", status: "in_progress" }] }]);
  const calls = first.all("tool_call");
  expect(calls).toMatchObject([{ kind: "think" }, { kind: "read", locations: [{ path }] }, { title: "edit a.txt" }]);
  expect(first.asked).toMatchObject([{ toolCall: { toolCallId: calls[2].toolCallId, content: [diff, {}] } }]);
  expect(first.asked[0].options.map(({ kind }) => kind)).toEqual([
    "allow_once",
    "allow_always",
    "allow_always",
    "reject_once",
  ]);
  const done = { status: "completed", content: [diff, {}], locations: [{ path, line: 2 }] };
  expect(first.all("tool_call_update").at(-1)).toMatchObject(done);
  expect(await first.quit()).toMatchObject({ code: 0, stderr: "" });

  const second = await editor(project, [reply("Again.")]);
  const place = { sessionId, cwd: project.cwd, mcpServers: [] };
  expect(await second.agent.request("session/list", { cwd: project.cwd })).toMatchObject({
    sessions: [{ sessionId, title: "Change two" }],
  });
  await expect(second.agent.request("session/load", { ...place, cwd: project.path("../tmp") })).rejects.toThrow(
    "belongs to",
  );
  await expect(
    second.agent.request("session/load", { ...place, sessionId: sessionId.slice(0, 8) }),
  ).rejects.toMatchObject({ code: -32002 });
  await second.agent.request("session/load", place);
  expect(second.all("user_message_chunk")).toMatchObject([{ content: text("Change two") }]);
  expect(second.all("tool_call_update").at(-1)).toMatchObject(done);
  await second.agent.request("session/resume", place);
  expect(second.said()).toBe("It says 2 now, as you asked.");
  await second.prompt(session, "More");
  expect(second.sent(0)).toContain("as you asked");
  await second.agent.request("session/set_title", { sessionId, title: "Named" });
  expect((await second.agent.request("session/list", {})).sessions).toMatchObject([{ title: "Named" }]);
  await second.agent.request("session/delete", { sessionId });
  expect((await second.agent.request("session/list", {})).sessions).toEqual([]);
});

test("refusals, cancels, failures and bad prompts leave the session usable", async () => {
  const project = new Project();
  const write = callTool("write", { path: "a.txt", content: "a" });
  const answers = [choosing("reject_once"), hang];
  const handlers = { "session/request_permission": (request) => answers.shift()(request) };
  const script = [write, reply("Fine."), write, hang, failWith(400, "Bad luck"), reply("Back.")];
  const acp = await editor(project, script, { handlers, args: ["--permission-mode", "ask"] });
  const session = await acp.open();
  await acp.prompt(session, "Write");
  for (const isWaiting of [() => acp.asked.length === 2, () => acp.model.requests.length === 4]) {
    const turn = acp.prompt(session, "Go on");
    await expect.poll(isWaiting).toBe(true);
    await acp.agent.notify("session/cancel", session);
    expect(await turn).toEqual({ stopReason: "cancelled" });
  }
  expect(project.exists("a.txt")).toBe(false);
  expect(acp.all("tool_call_update").filter(({ status }) => status === "failed")).toHaveLength(2);
  await expect(acp.prompt(session, "Fail")).rejects.toThrow("Bad luck");
  await expect(acp.prompt(session, " ")).rejects.toThrow("empty");
  await expect(acp.prompt(session, "/nonsense")).rejects.toMatchObject({ code: -32602 });
  await expect(acp.prompt(session, "/clear")).rejects.toThrow("The editor chooses the session");
  await expect(acp.prompt({ sessionId: "none" }, "Hi")).rejects.toMatchObject({ code: -32002 });
  await expect(acp.open({ cwd: "project" })).rejects.toThrow("absolute");
  await acp.prompt(session, "Hi");
  expect(acp.said()).toBe("Fine.Back.");
});

test("each session has its own project's settings, trust and commands", async () => {
  const files = (name) => ({
    [`../${name}/.git/HEAD`]: "",
    [`../${name}/.tenon/settings.json`]: { permissions: { mode: "plan" } },
    [`../${name}/.tenon/prompts/${name}.md`]: `The template of ${name}: $1`,
  });
  const project = new Project({ ...files("trusted"), ...files("other") });
  await tenon(project, ["trust", "--yes"], { cwd: "../trusted" });
  const echo = ({ body }) => reply(JSON.stringify(body.messages.at(-1).content));
  const acp = await editor(project, [echo, echo, echo]);
  const [trusted, other] = await Promise.all(
    ["trusted", "other"].map((name) => acp.open({ cwd: project.path(`../${name}`) })),
  );
  expect([trusted, other].map(({ modes }) => modes.currentModeId)).toEqual(["plan", "auto"]);
  await Promise.all([acp.prompt(trusted, "/trusted x"), acp.prompt(other, "Plain")]);
  expect(acp.said(trusted.sessionId)).toContain("The template of trusted: x");
  expect(acp.said(other.sessionId)).toMatch(/until you trust them[^]*Plain/);
  const names = ({ sessionId }) =>
    acp
      .all("available_commands_update")
      .find(({ of }) => of === sessionId)
      .availableCommands.map(({ name }) => name);
  expect(names(trusted)).toEqual(expect.arrayContaining(["trusted", "compact"]));
  expect(names(other).filter((name) => ["trusted", "other", "clear"].includes(name))).toEqual([]);

  await acp.prompt(other, "/mode ask");
  expect(acp.all("current_mode_update")).toMatchObject([{ of: other.sessionId, currentModeId: "ask" }]);
  const { configOptions } = await acp.agent.request("session/set_config_option", {
    ...other,
    configId: "model",
    value: "second",
  });
  expect(configOptions[1].currentValue).toMatch(/\/second$/);
  await acp.prompt(other, "/reload");
  await acp.prompt(other, "Reloaded");
  expect(acp.said(other.sessionId)).toContain('"Reloaded"');
  expect(acp.model.requests.at(-1).body.model).toBe("second");
});

test("tools see unsaved buffers, write through the editor, and overwrite nothing typed since", async () => {
  const latin = Buffer.from("caf\xe9", "latin1");
  const project = new Project({ "a.txt": "saved\n", "latin.txt": latin });
  const path = project.path("a.txt");
  const buffers = new Map([[path, "unsaved\n"]]);
  const handlers = {
    "fs/read_text_file": (request) => ({ content: buffers.get(request.path) ?? readFileSync(request.path, "utf8") }),
    "fs/write_text_file": (request) => {
      buffers.delete(request.path);
      writeFileSync(request.path, request.content);
    },
  };
  const script = [
    callTool("read", { path: "a.txt" }),
    edit("a.txt", "unsaved", "edited"),
    edit("a.txt", "edited", "twice"),
    () => (buffers.set(path, "typed\n"), callTool("write", { path: "a.txt", content: "lost" })),
    callTool("write", { path: "new/b.txt", content: "b" }),
    edit("latin.txt", "caf", "tea"),
    reply("Done."),
  ];
  const acp = await editor(project, script, { handlers, can: { fs: { readTextFile: true, writeTextFile: true } } });
  await acp.prompt(await acp.open(), "Edit");
  expect(acp.sent(1)).toContain("unsaved");
  expect(acp.sent(4)).toContain("has changed since");
  const writes = acp.asked.filter(({ method }) => method === "fs/write_text_file");
  expect(writes.map(({ content }) => content)).toEqual(["edited\n", "twice\n", "b"]);
  expect(acp.all("tool_call_update").flatMap(({ content = [] }) => content)).toContainEqual({
    type: "diff",
    path: project.path("new/b.txt"),
    oldText: null,
    newText: "b",
  });
  expect(readFileSync(project.path("latin.txt"))).toEqual(latin);
});

test("an edit waits for the editor to notice what has just been written to disk", async () => {
  const project = new Project({ "a.txt": "old\nnew\n" });
  // In the future, so that it is recent however slow the machine is.
  utimesSync(project.path("a.txt"), new Date(), new Date(Date.now() + 3_600_000));
  const stale = ["old\n"];
  const handlers = { "fs/read_text_file": () => ({ content: stale.shift() ?? project.read("a.txt") }) };
  const acp = await editor(project, [edit("a.txt", "old", "edited"), reply("Done.")], {
    handlers,
    can: { fs: { readTextFile: true } },
  });
  await acp.prompt(await acp.open(), "Edit");
  expect(project.read("a.txt")).toBe("edited\nnew\n");
});

test("images, resources, further directories and the editor's MCP servers reach the model", async () => {
  const project = new Project({
    "a.txt": "",
    "secret.txt": "",
    "../more/c.txt": "far away",
    "../home/settings.json": { mcp: { startWaitMs: 50_000 } },
  });
  const resource = (name) => ({
    type: "resource",
    resource: { uri: `${pathToFileURL(project.path(name)).href}#L1`, text: "selected" },
  });
  const script = [
    callTool("read", { path: "../more/c.txt" }),
    callTool("codemode", { code: "await tools.mcp__My_tools__echo({ text: 'back' })" }),
    reply("Done."),
  ];
  const args = ["--deny", "read(secret.txt)", "--allow", "mcp__My_tools__*"];
  const acp = await editor(project, script, { args });
  const { command, args: serverArgs } = scripted();
  const remote = await startHttpServer();
  const session = await acp.open({
    additionalDirectories: [project.path("../more")],
    mcpServers: [
      { name: "My tools", command, args: serverArgs, env: [] },
      { type: "http", name: "far", url: remote.url, headers: [{ name: "x-key", value: "$HOME" }] },
    ],
  });
  await expect(acp.prompt(session, resource("secret.txt"))).rejects.toThrow("Cannot attach");
  const link = { type: "resource_link", name: "b c", uri: pathToFileURL(project.path("b c.txt")).href };
  await acp.prompt(session, "Compare", resource("a.txt"), " with ", link, {
    type: "image",
    data: PNG,
    mimeType: "image/png",
  });
  expect(acp.sent(0)).toContain(`Compare @${project.path("a.txt")}#L1 with @${project.path("b c.txt")}`);
  expect(acp.sent(0)).toMatch(/selected[^]*data:image\/png/);
  expect(acp.sent(1)).toContain("far away");
  const { toolCallId } = acp.all("tool_call").find(({ name }) => name === "mcp__My_tools__echo");
  expect(acp.updates.findLast((update) => update.toolCallId === toolCallId)).toMatchObject({
    status: "completed",
    content: [{ content: { text: expect.stringContaining("back") } }],
  });
  await expect.poll(() => remote.seen.find(({ method }) => method === "tools/list")?.headers["x-key"]).toBe("$HOME");
  await acp.agent.request("session/close", session);
  await expect.poll(() => processesOf(project).filter((line) => line.includes("stdio.mjs"))).toEqual([]);
});

test("without a model, the editor is told to sign in", async () => {
  const acp = await editor(new Project(), undefined, { can: { auth: { terminal: true } } });
  expect(acp.hello.authMethods).toMatchObject([{ type: "terminal", args: ["--setup"] }]);
  await expect(acp.open()).rejects.toMatchObject({ code: -32000 });
});

test("version 2 reports states and patches, asks in forms, and knows a repeated prompt after a restart", async () => {
  const project = new Project({ "a.txt": "one\n" });
  const script = [
    callTool("question", { question: "Which?", options: ["1", "2"] }),
    edit("a.txt", "one", "2"),
    reply("Done."),
    failWith(400, "Bad luck"),
    hang,
  ];
  const handlers = {
    "elicitation/create": () => ({ action: "accept", content: { answer: "2" } }),
    "session/request_permission": choosing("allow_once"),
  };
  const options = { sdk: v2, handlers, can: { elicitation: { form: {} } }, args: ["--permission-mode", "ask"] };
  const first = await editor(project, script, options);
  const session = await first.open();
  const request = { sessionId: session.sessionId, prompt: [text("Change it")], idempotencyKey: "k" };
  const { messageId } = await first.agent.request("session/prompt", request);
  const state = () => first.all("state_update").at(-1);
  await expect.poll(state).toMatchObject({ state: "idle", stopReason: "end_turn" });
  const waiting = ["requires_action", "running"];
  expect(first.all("state_update").map((update) => update.state)).toEqual(["running", ...waiting, ...waiting, "idle"]);
  expect(first.all("user_message")).toMatchObject([{ messageId }]);
  expect(first.sent(1)).toContain("The user answered: 2");
  const [{ changes, patch }] = first.asked[1].subject.toolCall.content;
  expect(changes).toEqual([{ operation: "modify", path: project.path("a.txt") }]);
  expect(patch.text).toMatch(/^diff --git /);
  expect(applyPatch("one\n", patch.text)).toBe(project.read("a.txt"));
  await first.prompt(session, "Fail");
  await expect
    .poll(state)
    .toMatchObject({ stopReason: "error", error: { message: expect.stringContaining("Bad luck") } });
  await first.prompt(session, "Wait");
  await expect.poll(() => first.model.requests.length).toBe(5);
  await first.agent.notify("session/cancel", session);
  await expect.poll(state).toMatchObject({ stopReason: "cancelled" });
  await first.quit();

  const second = await editor(project, [], { sdk: v2 });
  await second.agent.request("session/resume", { ...session, cwd: project.cwd, replayFrom: { type: "start" } });
  expect(second.all("user_message_chunk")[0]).toMatchObject({ messageId });
  expect(second.updates.at(-1)).toMatchObject({ state: "idle" });
  expect(await second.agent.request("session/prompt", request)).toEqual({ messageId });
  expect(second.all("user_message")).toEqual([]);
});

test("a background job does not hold the turn, and ends with the editor", async () => {
  const project = new Project();
  const acp = await editor(project, [bash("sleep 987", { background: true }), reply("Started.")], { args: ["--yolo"] });
  expect(await acp.prompt(await acp.open(), "Start")).toEqual({ stopReason: "end_turn" });
  await expect.poll(() => processesOf(project)).toContain("sleep 987");
  expect(await acp.quit()).toMatchObject({ code: 0 });
  await expect.poll(() => processesOf(project)).toEqual([]);
});
