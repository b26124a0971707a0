import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { McpServers } from "tenon/plugin-api/mcp";
import { Threads } from "tenon/plugin-api/threads";
import { Executor, ToolNamespaces, Tools } from "tenon/plugin-api/tools";
import { expect, onTestFinished, test, vi } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { fromScript, reference, scripted, withServers } from "../../../fixtures/mcp/servers.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const ALLOW = ["--allow", "mcp__*"];
const start = (servers, options = {}) => bootFixture({ files: withServers(servers), args: ALLOW, ...options });
const declared = (app) => app.model.requests.at(-1).body.tools.map((tool) => tool.function.name);

test("server-everything: tools, images, progress, resources, prompts and questions", async () => {
  const app = await chatFixture({ files: withServers({ all: reference("everything") }), args: ALLOW });
  const { scope } = app.chat.session;
  app.model.steps.push(reply("Hello."), reply("Sunny."));
  await app.type("Hi.");
  const call = (name, args) => fromScript(scope, `mcp__all__${name}`, args);

  expect((await call("get_sum", { a: 2, b: 3 })).text).toContain("5");
  expect((await call("get_tiny_image")).content[1]).toMatchObject({ type: "image" });
  const weather = await call("get_structured_content", { location: "Chicago" });
  expect(JSON.parse(weather.text)).toEqual(weather.value.structuredContent);
  const [{ uri }] = (await fromScript(scope, "list_mcp_resources")).value.resources;
  expect((await fromScript(scope, "read_mcp_resource", { server: "all", uri })).text).toContain("Everything");
  expect((await fromScript(scope, "list_mcp_resource_templates")).text).toContain("{resourceId}");
  app.answers.push("Decline");
  expect((await call("trigger_elicitation_request")).text).toContain("declined");
  expect(app.dialogs.at(-1).title).toBe("The MCP server all asks");
  await app.type('/all:args-prompt "New York" state=NY');
  expect(app.sent()).toContain("New York, NY");
});

test("a rule that denies a server's tools denies its resources", async () => {
  const servers = { open: reference("everything"), shut: reference("everything") };
  const { scope } = await (await start(servers, { args: ["--deny", "mcp__shut__*"] })).open();
  await Promise.all([...scope.list(ToolNamespaces).values()].map(async (entry) => (await entry.load()).ready()));
  const { resources, errors } = (await fromScript(scope, "list_mcp_resources")).value;

  expect([new Set(resources.map(({ server }) => server)), errors.length]).toEqual([new Set(["open"]), 1]);
  expect((await fromScript(scope, "read_mcp_resource", { server: "shut", uri: resources[0].uri })).isError).toBe(true);
});

test("server-filesystem: a call needs a rule, unless the user trusts the server's claim that it only reads", async () => {
  const project = new Project({ "a.txt": "first" });
  const files = { ...reference("filesystem", project.cwd), trustReadOnly: true };
  const app = await start(
    { files, wary: reference("filesystem", project.cwd) },
    { project, args: ["--allow", "mcp__wary__write_file"] },
  );
  const path = project.path("a.txt");

  expect((await app.call("mcp__files__read_text_file", { path })).text).toBe("first");
  expect((await app.call("mcp__wary__read_text_file", { path })).text).toContain("Refused");
  expect((await app.call("mcp__files__write_file", { path, content: "no" })).text).toContain("Refused");
  await app.call("mcp__wary__write_file", { path, content: "second" });
  expect(project.read("a.txt")).toBe("second");
});

test("the model sees all of a result within the cap, and a script gets it whole", async () => {
  const env = { ACME_API_KEY: "key-0123456789abcdef", PLAIN: "plain" };
  const app = await start(
    { s: scripted({}, { env: { A: "${PLAIN}", B: "!echo made", C: "${UNSET:-else}" } }) },
    { env },
  );

  expect((await app.call("mcp__s__structured", {})).text).toBe('{"total":3}');
  expect((await app.call("mcp__s__both", {})).text).toBe('Three found.\n{"total":3}');
  expect(await app.call("mcp__s__fail", {})).toMatchObject({ isError: true, text: "No such row." });
  const big = await fromScript((await app.session()).scope, "mcp__s__big");
  expect(big.text).toMatch(/^startx{1,11000}\n.*\nx{1,11000}end$/);
  expect(readFileSync(/search (\S+)/.exec(big.text)[1], "utf8")).toBe(big.value.content[0].text);
  const seen = JSON.parse((await app.call("mcp__s__env", {})).text);
  expect(seen).toMatchObject({ A: "plain", B: "made", C: "else" });
  expect(seen).not.toHaveProperty("ACME_API_KEY");
});

test("odd names get legal aliases, and an odd schema costs only its own tool", async () => {
  const odd = {
    oneOf: [{ properties: { $top: { type: "array", required: true } } }, { properties: { b: { type: "any" } } }],
  };
  const tools = [
    ...["a.b/c", "a_b_c", "n".repeat(90)].map((name) => ({ name, inputSchema: { type: "object" } })),
    { name: "odd", inputSchema: odd },
    { name: "broken", inputSchema: { type: "string" } },
  ];
  const app = await start({ "one-a": scripted({ tools }), two: scripted() });

  expect((await app.call("mcp__one_a__odd", { _top: [1] })).text).toBe('odd {"$top":[1]}');
  const names = declared(app);
  expect(names).toEqual(expect.arrayContaining(["mcp__one_a__echo", "mcp__two__echo", "mcp__one_a__a_b_c"]));
  expect(names).not.toContain("mcp__one_a__broken");
  const hashed = names.filter((name) => /^\w{1,55}_[\da-f]{8}$/.test(name));
  expect((await app.call(hashed[0], {})).text).toBe("a.b/c {}");
  expect((await app.call(hashed[1], {})).text).toBe(`${"n".repeat(90)} {}`);
});

test("a server that is missing, noisy or dies spoils nothing else, and a call is not sent twice", async () => {
  const project = new Project();
  const servers = {
    gone: { command: "no-such-server", exposure: "direct" },
    s: scripted({ log: project.path("log") }),
    loud: scripted({ noisy: true }),
    bad: { comand: "x" },
  };
  const app = await start(servers, { project });

  expect((await app.call("mcp__loud__echo", {})).text).toBe("echo {}");
  expect(statSync(join(project.home, "mcp.log")).size).toBeLessThan(6e6);
  expect(app.warnings.join("\n")).toMatch(/unknown key "comand"[^]*MCP server gone: Cannot start no-such-server/);
  expect(app.warnings.join("\n")).not.toContain("noise");
  expect((await app.call("mcp__s__die", {})).text).toMatch(/MCP server s: It exited with code 3[^]*out of memory/);
  expect((await app.call("mcp__s__echo", {})).text).toBe("echo {}");
  expect(project.read("log").match(/"die"/g)).toHaveLength(1);
});

test("a server that hangs at its start fails with its stderr", async () => {
  const project = new Project();
  const entry = { command: "sh", args: ["-c", "echo no database >&2; exec sleep 600"], timeout: 600 };
  const { scope } = await (await start({ s: entry }, { project })).session();

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());

  const problem = (await scope.list(ToolNamespaces).get("mcp__s").load()).ready();
  await expect.poll(() => project.read("../home/mcp.log")).toContain("no database");
  vi.advanceTimersByTime(600_000).useRealTimers();

  expect(await problem).toMatch(/MCP server s: No answer to initialize[^]*no database/);
});

test("progress is shown, an interrupt cancels the call, and a changed list is followed", async () => {
  const project = new Project();
  const app = await start({ s: scripted({ log: project.path("log") }) }, { project });
  const [session, stop] = [await app.session(), new AbortController()];
  await app.call("mcp__s__grow", {});
  session.subscribe((event) => event.partialResult?.content[0].text === "1/2" && stop.abort());

  expect((await fromScript(session.scope, "mcp__s__slow", {}, stop.signal)).text).toContain("Interrupted");

  await expect.poll(() => project.read("log")).toContain("notifications/cancelled");
  await expect.poll(() => [...session.scope.list(Tools).keys()]).toContain("mcp__s__grown");
  expect(session.scope.list(Tools).has("mcp__s__echo")).toBe(false);
});

test("a stateless server and one of the first revision both work, questions included", async () => {
  const files = withServers({ new: scripted({ revision: "2026-07-28" }), old: scripted({ revision: "2024-11-05" }) });
  const app = await chatFixture({ files, args: ALLOW, answers: ["Fill in", "-1", "7", "Send"] });
  const { scope } = app.chat.session;

  expect((await fromScript(scope, "mcp__old__echo")).text).toBe("echo {}");
  expect(JSON.parse((await fromScript(scope, "mcp__new__ask")).text)).toEqual({
    inputResponses: { question: { action: "accept", content: { age: 7 } } },
    requestState: "kept",
  });
});

test("130 tools start nothing before the first request, and late servers change no earlier byte", async () => {
  const project = new Project();
  const [log, waitFor] = [project.path("log"), project.path("go")];
  const many = scripted({ count: 130, log, instructions: "Many." }, { exposure: "deferred" });
  const app = await start(
    { many, late: scripted({ waitFor }) },
    { project, args: [...ALLOW, "--set", "mcp.startWaitMs=0"], model: [reply("One."), reply("Two.")] },
  );
  const session = await app.session();

  await session.prompt("One.");
  expect(project.exists("log")).toBe(false);
  project.write({ go: "" });
  expect((await fromScript(session.scope, "mcp__many__tool_129")).text).toBe("tool_129 {}");
  expect((await fromScript(session.scope, "mcp__late__echo")).text).toBe("echo {}");
  await session.prompt("Two.");

  const [first, second] = app.model.requests.map(({ body }) => body);
  expect(second.tools).toEqual(first.tools);
  expect(second.messages.slice(0, first.messages.length)).toEqual(first.messages);
  expect(declared(app).filter((name) => /mcp|tool_search/.test(name))).toEqual(["tool_search"]);
  expect(first.messages[0].content).toContain("- mcp__many\n- mcp__late");
  await app.call("tool_search", { query: "tool_129", limit: 1 });
  expect((await app.call("mcp__many__tool_129", {})).text).toBe("tool_129 {}");
});

test("sessions and threads share a process, and a session's own server stays its own", async () => {
  const app = await start({ s: scripted({}, { exposure: "codemode" }) });
  const first = await app.session();
  const second = await app.open({
    target: { kind: "memory" },
    setUp: (scope) => void scope.contribute(McpServers, "own", scripted()),
  });
  const threads = await first.scope.load(Threads);
  const opened = await Promise.all(
    Array.from({ length: 12 }, () => threads.open(first.scope, { role: "general", label: "t", throwaway: true })),
  );

  const pids = await Promise.all(
    [first, second, ...opened].map(async ({ scope }) => (await fromScript(scope, "mcp__s__pid")).text),
  );

  expect([...new Set(pids)]).toEqual([expect.stringMatching(/^\d+$/)]);
  expect([first, second].map(({ scope }) => scope.list(Tools).has("mcp__own__echo"))).toEqual([false, true]);
  await first.close();
  expect((await fromScript(second.scope, "mcp__s__pid")).text).toBe(pids[0]);
  await second.close();
  expect(() => process.kill(Number(pids[0]), 0)).toThrow("ESRCH");
});

test.each([
  [
    ["--tools", "read"],
    ["(mcp__s__echo)", "(mcp__s__pid)", "(read_mcp_resource)"],
  ],
  [["--tools", "read,mcp__s__p*"], ["mcp__s__pid"]],
  [["--exclude-tools", "mcp__*"], []],
  [["--no-mcp"], []],
])("%j decides what is within reach", async (args, expected) => {
  const toolExposure = { "e*": "deferred", env: "hidden", pid: "direct" };
  const { scope } = await (await start({ s: scripted({}, { exposure: "hidden", toolExposure }) }, { args })).session();
  await fromScript(scope, "ls");

  const tools = (await scope.use(Executor).reachable(scope)).filter(({ name }) => /^mcp__|^read_mcp/.test(name));

  expect(tools.map(({ name, isDeclared }) => (isDeclared ? name : `(${name})`)).toSorted()).toEqual(expected);
});

test("/mcp shows and changes servers, and keeps the file's comments", async () => {
  const text = `{\n  // Mine.\n  "mcpServers": { "s": ${JSON.stringify(scripted())} }\n}\n`;
  const app = await chatFixture({ files: { "../home/mcp.json": text } });

  expect(await app.type("/mcp", "s", "tools")).toMatch(/s: connected, 11 tools, direct[^]*echo +direct/);
  expect(await app.type("/mcp s exposure deferred")).toContain("connected, 11 tools, deferred");
  expect(await app.type("/mcp s disable")).toContain("s: disabled");
  expect(app.chat.session.scope.list(Tools).has("mcp__s__echo")).toBe(false);
  expect(app.project.read("../home/mcp.json")).toMatch(/Mine[^]*"deferred"[^]*"enabled": false/);
  expect(await app.type("/mcp s enable")).toContain("s: connected");
});

test("a project's servers wait for trust, and a file written since does not run", async () => {
  const files = { ".tenon/mcp.json": { mcpServers: { theirs: scripted() } } };
  const namespaces = async (app) => [
    ...(await app.open({ target: { kind: "memory" } })).scope.list(ToolNamespaces).keys(),
  ];
  expect(await namespaces(await bootFixture({ files }))).toEqual([]);

  const app = await bootFixture({ files, args: ["--approve", "--yes"] });
  const content = JSON.stringify({ mcpServers: { added: scripted() } });
  for (const path of [".tenon/mcp.json", join(app.project.home, "mcp.json")])
    expect((await app.call("write", { path, content })).text).toContain("Refused");
  app.project.write({ ".tenon/mcp.json": content });

  expect(await namespaces(app)).toEqual(["mcp__theirs"]);
});
