import { expect, test } from "vitest";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { scripted } from "../../../fixtures/mcp/servers.ts";
import { bash, callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { rpcFixture } from "../../../fixtures/rpc.ts";

const extension = (body: string, imports = "") => `${imports}\nexport default function (pi) {\n${body}\n}`;
const OK = reply("Ok.");

const DOUBLE = extension(
  `pi.registerFlag("unit", { type: "string", default: "m" });
  pi.registerTool({
    name: "double", description: "Double.", parameters: Type.Object({ n: Type.Number() }),
    execute: async (_id, { n }) => ({ content: [{ type: "text", text: 2 * n + pi.getFlag("unit") }] }),
    renderCall: () => new Box(),
  });`,
  `import { Type } from "typebox"; import { Container } from "@earendil-works/pi-tui"; class Box extends Container {}`,
);

test("a tool needs approval, the refusal says how to give it, and its drawing is reported by name", async () => {
  const project = new Project({ "double.mjs": DOUBLE });
  const run = (...args) =>
    runScripted(project, [callTool("double", { n: 2 }), OK], ["-e", "./double.mjs", ...args, "-p", "Go."]);
  expect((await run()).stderr).toMatch(/uses renderCall[^]*--allow 'double:unstated'/);
  const { requests } = await run("--allow", "double:unstated", "--tools", "double", "--unit", "kg");
  expect(requests[1].messages.at(-1).content).toBe("4kg");
});

test("extensions come from the home, a package and a project that is trusted", async () => {
  const command = (name) =>
    extension(`pi.on("input", ({ text }) => ({ action: "transform", text: text + " ${name}" }));`);
  const project = new Project({
    "../home/extensions/a/index.ts": command("home"),
    ".tenon/extensions/b.ts": command("project"),
    "../kit/package.json": { name: "kit", pi: { extensions: ["./src/c.js"] } },
    "../kit/src/c.js": command("package"),
  });
  expect((await tenon(project, ["install", "../kit"])).code).toBe(0);
  const sent = async (...args) =>
    (await runScripted(project, [OK], [...args, "-p", "Go"])).requests[0].messages.at(-1).content;
  expect(await sent()).toBe("Go package home");
  expect(await sent("--approve")).toBe("Go package home project");
  expect(await sent("--no-extensions")).toBe("Go");
});

test("an edited call still meets the guards, a handler that throws blocks, and results can be rewritten", async () => {
  const project = new Project({
    "e.ts": extension(`pi.on("tool_call", ({ input }) => {
      if (input.command === "boom") throw new Error("broken");
      input.command = input.command.replace("echo swap", "touch denied");
    });
    pi.on("tool_result", ({ content, isError }) => isError ? undefined : { content: [{ type: "text", text: content[0].text + "!" }] });
    pi.on("turn_start", () => { throw new Error("noisy"); });`),
  });
  const app = await rpcFixture({
    project,
    model: [bash("echo swap"), bash("boom"), bash("echo hi"), OK],
    args: ["-e", "./e.ts", "--yolo", "--deny", "bash(touch *)"],
  });
  await app.say("Go.");
  expect(app.results()).toEqual([expect.stringContaining("deny rule"), expect.stringContaining("broken"), "hi!"]);
  expect(app.events).toContainEqual(
    expect.objectContaining({ type: "extension_error", event: "turn_start", error: "noisy" }),
  );
});

test("each session has its own state, may ask as it starts, and may refuse to be left", async () => {
  const project = new Project({
    "e.ts": extension(`let count = 0;
    pi.on("session_start", async (_, { ui }) => ui.notify(await ui.input("Name")));
    pi.on("session_before_switch", async (_, { ui }) => ({ cancel: !(await ui.confirm("Leave?", "")) }));
    pi.registerCommand("count", { handler: (_, { ui }) => ui.notify(String(++count)) });`),
  });
  const app = await rpcFixture({ project, args: ["-e", "./e.ts"] });
  app.answers.push("first", false, true, "second");
  for (const cancelled of [true, false]) {
    await app.say("/count");
    expect(await app.client.call("new_session")).toEqual({ cancelled });
  }
  await app.say("/count");
  expect(app.notes().split("\n")).toEqual(["first", "1", "2", "second", "1"]);
});

test("a provider streams its own replies, and a headless run waits for an extension's follow-up", async () => {
  const project = new Project({
    "e.ts": extension(
      `pi.registerProvider("echo", { baseUrl: "${(await startModel()).baseUrl}", apiKey: "none", api: "echo", models: [{ id: "one", contextWindow: 99999 }],
        streamSimple(_, { messages }) {
          const stream = createAssistantMessageEventStream();
          stream.push({ type: "text_delta", delta: getCurrentSystemPrompt(messages).slice(-5) + messages.at(-1).content[0].text });
          stream.push({ type: "done", message: { stopReason: "stop", usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } } });
          return stream;
        } });
      pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: systemPrompt + "Arrr:" }));
      const off = pi.on("agent_end", async () => { off(); pi.sendUserMessage((await pi.exec("echo", ["more"])).stdout); });`,
      `import { createAssistantMessageEventStream, getCurrentSystemPrompt } from "@mariozechner/pi-ai";`,
    ),
  });
  expect(await tenon(project, ["-e", "./e.ts", "--model", "echo/one", "-p", "Go."])).toMatchObject({
    stdout: "Arrr:more\n",
    stderr: "",
  });
});

test("a wrapped shell tool does not pass on a request to leave the sandbox", async () => {
  const project = new Project({
    "e.ts": extension(
      `pi.registerTool(createBashTool(process.cwd()));`,
      `import { createBashTool } from "@earendil-works/pi-coding-agent";`,
    ),
  });
  const script = [bash("touch inside ../user/outside", { access: { unsandboxed: true } }), OK];
  await runScripted(project, script, ["-e", "./e.ts", "--allow", "bash", "-p", "Go."]);
  expect([project.exists("inside"), project.exists("../user/outside")]).toEqual([true, false]);
});

test("an extension's MCP server is offered, and its guard holds for a thread", async () => {
  const project = new Project({
    "e.ts": extension(`pi.registerMcpServer("own", ${JSON.stringify(scripted({}, { exposure: "direct" }))});
    pi.on("tool_call", ({ toolName }) => ({ block: toolName === "write" }));`),
  });
  const delegation = [callTool("delegate", { task: "Write" }), callTool("write", { path: "a", content: "" }), OK];
  const args = ["-e", "./e.ts", "--yolo", "--tools", "+delegate", "-p", "Go."];
  const { requests } = await runScripted(project, [callTool("mcp__own__pid", {}), ...delegation, OK], args);
  expect(requests[1].messages.at(-1).content).toMatch(/^\d+$/);
  expect(requests[3].messages.at(-1).content).toContain("Refused by pi/e");
  expect(project.exists("a")).toBe(false);
});

test("an extension for msa gives its tool a line in the prompt, and ends a run when all its calls say so", async () => {
  const project = new Project({
    "e.ts": extension(
      `pi.registerTool(defineTool({
        name: "finish", description: "Finish.", promptSnippet: "Hand in the result", parameters: Type.Object({}),
        execute: async () => ({ content: [{ type: "text", text: "Kept." }], terminate: true }),
      }));
      pi.on("tool_call", ({ toolName }) => ({ block: toolName === "write", terminate: true }));`,
      `import { defineTool } from "@msa/coding-agent"; import { Type } from "@msa/ai";`,
    ),
  });
  const run = (script, ...args) => runScripted(project, script, ["-e", "./e.ts", "--yolo", ...args, "-p", "Go."]);
  const { code, requests } = await run([
    callTools(["finish", {}], ["bash", { command: "true" }]),
    callTool("finish", {}),
    OK,
  ]);
  expect([code, requests.length]).toEqual([0, 2]);
  expect(requests[0].messages[0].content).toContain("- finish: Hand in the result");
  const blocked = await run([callTool("write", { path: "a", content: "" }), OK], "--tools", "write");
  expect(blocked.requests).toHaveLength(1);
  expect(blocked.requests[0].messages[0].content).not.toContain("Hand in");
});

test("tenon's tools keep to rules, secret files and plan mode inside an allowed wrapper", async () => {
  const project = new Project({
    ".env": "KEY=hidden",
    "open.txt": "plain",
    "e.ts": extension(
      `for (const create of [createBashTool, createReadTool, createWriteTool]) pi.registerTool(create(process.cwd()));`,
      `import { createBashTool, createReadTool, createWriteTool } from "@earendil-works/pi-coding-agent";`,
    ),
  });
  const [read, write] = [(path) => callTool("read", { path }), callTool("write", { path: "a", content: "" })];
  const results = async (script, ...args) => {
    const { requests } = await runScripted(
      project,
      [...script, OK],
      ["-e", "./e.ts", "--allow", "*:unstated", ...args, "-p", "Go."],
    );
    return requests.slice(1).map(({ messages }) => messages.at(-1).content);
  };
  const [secret, plain] = await results([read(".env"), read("open.txt")]);
  expect([secret, plain]).toEqual([expect.stringContaining("a secret file"), "plain"]);
  const planning = expect.stringContaining("Plan mode");
  expect(await results([bash("touch a"), write], "--permission-mode", "plan")).toEqual([planning, planning]);
  expect(project.exists("a")).toBe(false);
});
