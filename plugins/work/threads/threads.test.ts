import { existsSync } from "node:fs";
import { join } from "node:path";
import { Chat } from "tenon/plugin-api/chat";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { Models } from "tenon/plugin-api/models";
import { PromptSections } from "tenon/plugin-api/prompt";
import { BuiltInRoles } from "tenon/plugin-api/roles";
import { Threads } from "tenon/plugin-api/threads";
import { Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { bash, callTool, reply, TEST_KEY } from "../../../fixtures/model/script.ts";

const report = { description: "Report.", input: { type: "object" }, effects: () => [], run: () => ({ text: "ok" }) };
const write = (path) => callTool("write", { path, content: "x" });

async function family(options = {}) {
  const app = await chatFixture(options);
  const parent = app.chat.session;
  parent.scope.contribute(BuiltInRoles, "hand", { description: "Works", prompt: "Be a hand." });
  const threads = await app.scope.load(Threads);
  const start = (more = {}, scope = parent.scope) => threads.open(scope, { role: "hand", label: "Hand", ...more });
  /** Has a thread play one reply, and returns the result of its call. */
  async function play(thread, step) {
    app.model.steps.push(step, reply("Done."));
    await thread.prompt("Go.");
    return app.model.requests.at(-1).body.messages.at(-1).content;
  }
  async function firstRequest(thread) {
    app.model.steps.push(reply("Done."));
    await thread.prompt("Go.");
    const request = app.model.requests.at(-1);
    return { ...request, tools: request.body.tools?.map((tool) => tool.function.name) };
  }
  function worktree() {
    app.project.git("commit", "--allow-empty", "-qm", "first");
    app.project.git("worktree", "add", "-q", "../tree");
    return app.project.path("../tree");
  }
  return { ...app, parent, threads, start, play, firstRequest, worktree };
}

test("a thread has its parent's server and key, its own role, and nothing of the chat's", async () => {
  const app = await family({ args: ["--api-key", TEST_KEY] });
  app.parent.scope.contribute(PromptSections, "schema", { text: () => "Only for the parent." });
  const thread = await app.start();
  const { headers, raw, tools } = await app.firstRequest(thread);
  expect(headers.authorization).toBe(`Bearer ${TEST_KEY}`);
  expect(raw).toContain("Be a hand.");
  expect(raw).not.toContain("Only for the parent.");
  expect(tools).toContain("read");
  expect(tools.filter((name) => ["todo", "question"].includes(name))).toEqual([]);
  expect(thread.scope.has(Chat)).toBe(false);
  thread.scope.use(Ui).place("status", "thread", "x");
  expect(app.placed.has("status/thread")).toBe(false);

  const other = await app.firstRequest(await app.start({ model: "small" }));
  expect([other.body.model, other.headers.authorization]).toEqual(["small", `Bearer ${TEST_KEY}`]);
});

test("a model of another provider never gets the parent's key", async () => {
  const app = await family({ args: ["--api-key", TEST_KEY], env: { ANTHROPIC_API_KEY: "another-key-0123456789" } });
  const { model } = await app.start({ model: "anthropic/claude-haiku-4-5" });
  expect(model.provider).toBe("anthropic");
  expect(await app.scope.use(Models).authorise(model)).toMatchObject({ apiKey: "another-key-0123456789" });
});

test("the live mode, deny rules and the user's answers hold for threads", async () => {
  const app = await family({ args: ["--deny", "read(./private.txt)"], files: { "private.txt": "hidden" } });
  const [thread, alone] = [await app.start(), await app.start({ unattended: true })];
  expect(await app.play(thread, callTool("read", { path: "private.txt" }))).not.toContain("hidden");

  await app.type("/mode ask");
  await app.play(alone, write("a.txt"));
  expect([alone.scope.has(Ui), app.dialogs.length, app.project.exists("a.txt")]).toEqual([false, 0, false]);
  app.answers.push("Allow for this session");
  await app.play(thread, write("a.txt"));
  expect(app.dialogs.map(({ title }) => title)).toEqual(["Hand: Allow write?"]);
  expect(await app.play(alone, write("a.txt"))).not.toMatch(/refused/i);

  await app.type("/mode plan");
  expect(await app.play(thread, write("a.txt"))).toMatch(/Plan mode/);
});

test("a role's limits bind the threads under it, and a thread's own tools are its alone", async () => {
  const app = await family({ args: ["--tools", "read,write,bash"] });
  const reader = { description: "Reads", prompt: "Read.", tools: ["read", "write", "grep", "report"], readOnly: true };
  app.parent.scope.contribute(BuiltInRoles, "reader", reader);
  const setUp = (scope) => ["report", "unnamed"].forEach((name) => scope.contribute(Tools, name, report));
  const first = await app.start({ role: "reader", setUp });
  expect((await app.firstRequest(first)).tools.toSorted()).toEqual(["read", "report", "write"]);
  const second = await app.start({}, first.scope);
  expect((await app.firstRequest(second)).tools.toSorted()).toEqual(["read", "write"]);
  await app.play(second, write("a.txt"));
  expect(app.project.exists("a.txt")).toBe(false);

  const third = await app.start({}, second.scope);
  await expect(app.start({}, third.scope)).rejects.toThrow("at most 3 deep");
});

test("threads draw on the run's turns", async () => {
  const app = await family({ args: ["--max-turns", "1"], model: [reply("One.")] });
  await app.type("Hello");
  expect((await (await app.start()).prompt("Go.")).error.message).toContain("--max-turns");
});

test.each([["--yolo"], ["--add-dir=."]])(
  "with %s, a thread in a worktree cannot write to its parent's",
  async (flag) => {
    const app = await family({ args: [flag] });
    const cwd = app.worktree();
    const thread = await app.start({ cwd, unattended: true });
    expect(thread.scope.use(Workspace)).toEqual({ cwd, root: cwd, roots: [cwd] });
    expect(await app.play(thread, write(app.project.path("a.txt")))).toContain("another checkout");
    await app.play(thread, write("b.txt"));
    if (flag !== "--yolo") await app.play(thread, bash(`touch ${app.project.path("a.txt")}`));
    expect([app.project.exists("a.txt"), existsSync(join(cwd, "b.txt"))]).toEqual([false, true]);
    const checkpoints = await app.scope.load(Checkpoints);
    expect([await checkpoints.list(thread), await checkpoints.list(app.parent)]).toEqual([[], []]);
  },
);

test("a thread's changes are undone with its parent's prompt", async () => {
  const app = await family({ model: [reply("Starting.")] });
  await app.type("Hello");
  await app.play(await app.start(), write("a.txt"));
  expect(app.project.exists("a.txt")).toBe(true);
  await (await app.scope.load(Checkpoints)).restore(app.parent);
  expect(app.project.exists("a.txt")).toBe(false);
});

test("a thread continues by its id, and ends with its parent", async () => {
  const app = await family({ model: [reply("Hi."), reply("Remember me.")] });
  await app.type("Hello");
  const first = await app.start({ id: "job-1" });
  await first.prompt("Go.");
  await first.close();
  const again = await app.start({ id: "job-1" });
  expect((await app.firstRequest(again)).raw).toContain("Remember me.");
  expect(app.threads.list(app.parent.scope)).toEqual([again]);
  await app.parent.close();
  await expect(again.prompt("More.")).rejects.toThrow("closed");
});

test("a thread that outlasts a prompt does not join the next prompt's changes to the last one's", async () => {
  const app = await family({ model: [reply("Starting.")] });
  await app.type("First");
  let release;
  app.model.steps.push(write("a.txt"), () => new Promise((resolve) => (release = resolve)));
  const running = (await app.start()).prompt("Go.");
  await expect.poll(() => release, { timeout: 30_000 }).toBeDefined();
  await app.play(app.parent, write("b.txt"));
  release(reply("Done."));
  await running;
  await (await app.scope.load(Checkpoints)).restore(app.parent);
  expect([app.project.exists("a.txt"), app.project.exists("b.txt")]).toEqual([true, false]);
});

test.each([
  ["waits for a background command", 60_000, "It ended."],
  ["does not wait for one that never ends", 0, "Waiting."],
])("an answer %s", async (_, limit, answer) => {
  const app = await family({ args: ["--yolo", "--set", `threads.jobWaitMs=${limit}`] });
  const thread = await app.start();
  let finish;
  thread.watch({ label: "build", done: new Promise((resolve) => (finish = resolve)) });
  if (limit > 0) thread.subscribe(({ type }) => type === "agent_settled" && setImmediate(() => finish("Built.")));
  app.model.steps.push(reply("Waiting."), reply("It ended."));
  expect(await app.threads.ask(thread, "Go.", new AbortController().signal)).toBe(answer);
});
