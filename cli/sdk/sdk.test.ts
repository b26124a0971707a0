import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { processesOf, tenon } from "../../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../../fixtures/model/script.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { Project } from "../../fixtures/project.ts";
import { SDK } from "../../fixtures/rpc.ts";

const HOST = `
import v8 from "node:v8";
import { createAgent, defineTool } from ${JSON.stringify(SDK)};
const state = () => JSON.stringify([
  process.cwd(), process.env, process.umask(), process.title, process.exitCode, v8.cachedDataVersionTag(),
  process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
  Reflect.ownKeys(globalThis).map(String), String(Object.getOwnPropertyDescriptor(process, "stdout").get),
]);
process.stdout;
const before = state();
const seen = new Set();
const watch = setInterval(() => seen.add(state()), 1);
const texts = await Promise.all(["a", "b"].map(async (name, index) => {
  const who = defineTool({ description: "Who.", input: { type: "object" }, effects: () => [], run: () => ({ text: "tool-" + name }) });
  const model = { baseUrl: process.argv[2 + index], model: "scripted" };
  const agent = await createAgent({ cwd: name, env: { ...process.env, WHO: name }, model, tools: { who }, args: ["--yolo"] });
  const { text } = await agent.prompt("Go.");
  await agent.close();
  return text;
}));
clearInterval(watch);
console.log(JSON.stringify({ texts, before, states: [...seen.add(state())] }));`;

test("two agents share a process, leave its state alone, and let it end", async () => {
  const project = new Project({ "host.mjs": HOST, "a/.keep": "", "b/.keep": "" });
  const script = (name) => [callTool("who", {}), bash("echo $WHO > who.txt"), reply(name)];
  const models = await Promise.all(["a", "b"].map((name) => startModel(script(name))));
  const { stdout, stderr } = await tenon(
    project,
    models.map(({ baseUrl }) => baseUrl),
    { command: [process.execPath, "host.mjs"] },
  );
  expect(stderr).toBe("");
  const { texts, before, states } = JSON.parse(stdout);
  expect(texts).toEqual(["a", "b"]);
  expect(states).toEqual([before]);
  expect([project.read("a/who.txt"), project.read("b/who.txt")]).toEqual(["a\n", "b\n"]);
  expect(models[1].requests[1].raw).toContain("tool-b");
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("an agent asks its host for approval, reports failure, aborts and resumes", async () => {
  const { createAgent, ToolGuard } = createRequire(import.meta.url)(SDK);
  const project = new Project();
  const write = (path) => [callTool("write", { path, content: "x" }), reply("Done.")];
  const controller = new AbortController();
  const abort = () => new Promise(() => controller.abort());
  const { baseUrl } = await startModel([...write("no"), ...write("yes"), ...write("lock"), failWith(400, {}), abort]);
  const options = {
    cwd: project.cwd,
    env: project.env,
    model: { baseUrl, model: "scripted" },
    args: ["--permission-mode", "ask"],
  };
  await expect(createAgent({ ...options, args: ["--nonsense"] })).rejects.toMatchObject({ code: "bad_flag" });

  const alone = await createAgent(options);
  await alone.prompt("Write.");
  await alone.close();
  const guard = (scope) => scope.on(ToolGuard, ({ input }) => (input.path === "lock" ? { reason: "No." } : undefined));
  const ui = { select: async (question) => question.options[0] };
  const agent = await createAgent({ ...options, ui, plugins: [guard], session: { kind: "latest" } });
  onTestFinished(() => agent.close());
  expect(agent.session.log.id).toBe(alone.session.log.id);
  await agent.prompt("Write.");
  await agent.prompt("Write.");
  expect(["no", "yes", "lock"].map((path) => project.exists(path))).toEqual([false, true, false]);
  await expect(agent.prompt("Fail.")).rejects.toMatchObject({ code: "provider_rejected" });
  expect(await agent.prompt("Wait.", { signal: controller.signal })).toMatchObject({ status: "aborted" });
});
