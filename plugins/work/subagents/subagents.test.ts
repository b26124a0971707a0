import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const toolNames = (body) => body.tools.map((tool) => tool.function.name);
const firstPrompt = (body) => body.messages.find(({ role }) => role === "user").content;
const subagent = (input) => callTool("subagent", input);
const never = () => new Promise(() => {});

/** Threads ask in any order, so each conversation plays the steps under its first prompt. */
function byPrompt(scripts) {
  const step = (request) => {
    const next = scripts[firstPrompt(request.body)].shift() ?? reply("Noted.");
    return typeof next === "function" ? next(request) : next;
  };
  return Array.from({ length: 40 }, () => step);
}

test("a delegate's work, usage and files count in the headless run's summary", async () => {
  const project = new Project();
  const script = [
    callTool("delegate", { task: "Make a.txt" }),
    callTool("write", { path: "a.txt", content: "a" }),
    reply("Made."),
    reply("Done."),
  ];
  const run = await runScripted(project, script, ["--tools", "+delegate", "--summary-json", "-p", "go"]);
  expect(JSON.parse(run.stdout)).toMatchObject({
    status: "done",
    reply: "Done.",
    changedFiles: ["a.txt"],
    usage: { output: 40 },
  });
  expect(toolNames(run.requests[1])).not.toContain("delegate");
  expect(run.requests[3].messages.at(-1).content).toBe("Made.");
});

test("a denied file stays denied to a delegate, and a runaway one is stopped", async () => {
  const read = (path) => callTool("read", { path });
  const app = await bootFixture({
    args: ["--tools", "+delegate", "--deny", "read(./a.txt)", "--set", "threads.maxTurns=2"],
    files: { "a.txt": "the secret" },
    model: [callTool("delegate", { task: "Read" }), read("a.txt"), read("b.txt"), reply("Done.")],
  });
  expect((await app.prompt()).toolResults).toMatchObject([{ isError: true, text: expect.stringContaining("2 turns") }]);
  expect(app.model.requests.map(({ raw }) => raw).join()).not.toContain("the secret");
  expect((await app.call("delegate", { task: "x", role: "aside" })).text).toContain("- explore:");
});

test("subagents run at once, answer once each, and take further tasks after a reload", async () => {
  let arrive;
  const bothAsked = new Promise((resolve) => (arrive = resolve));
  const scripts = {
    go: [
      callTools(
        ["subagent", { action: "spawn", task: "one" }],
        ["subagent", { action: "spawn", task: "two", role: "explore" }],
      ),
      subagent({ action: "wait", id: "a1" }),
    ],
    one: [() => bothAsked.then(() => reply("First answer.")), reply("Further answer.")],
    two: [() => (arrive(), reply("Second answer."))],
  };
  const app = await chatFixture({ model: byPrompt(scripts) });
  expect(await app.type("/agent")).toContain("tool is off");
  await app.type("/agent on");
  await app.type("go");
  expect(
    app
      .sent()
      .match(/(First|Second) answer/g)
      .toSorted(),
  ).toEqual(["First answer", "Second answer"]);
  expect(app.placed.has("status/subagents")).toBe(false);

  await app.type("/reload");
  await app.type("/agent send a1 more");
  expect(app.sent()).toContain("Further answer.");
  expect(await app.type("/agent show a1")).toMatch(/First answer[^]+more[^]+Further answer/);
  expect(await app.type("/agent stop a9")).toContain("a1, a2");
});

test("subagents are limited in number, can be stopped, and end with their session", async () => {
  const spawn = ["subagent", { action: "spawn", task: "hang" }];
  const scripts = { go: [callTools(...Array(9).fill(spawn))], hang: Array(8).fill(never) };
  const app = await chatFixture({ args: ["--tools", "+subagent"], model: byPrompt(scripts) });
  await app.chat.session.prompt("go");
  expect(JSON.stringify(app.chat.session.conversation.messages)).toContain("8 subagents are running");
  await expect.poll(() => scripts.hang.length, { timeout: 30_000 }).toBe(0);
  await app.chat.submit("/agent stop a2");
  expect(app.shown.at(-1)).toMatch(/a2 +general +stopped/);
  expect(app.placed.get("status/subagents")).toBe("7 subagents");
  await app.chat.close();
  expect(app.placed.has("status/subagents")).toBe(false);
  expect(app.warnings).toEqual([]);
});

test("a team's lead can start its members and nobody else", async () => {
  const files = {
    "../home/roles/crew.md": "---\nmembers: [tester]\ntools: read\n---\nLead.",
    "../home/roles/tester.md": "---\ndescription: Tries things\n---\nTest well.",
  };
  const scripts = {
    go: [subagent({ action: "spawn", task: "x" }), subagent({ action: "spawn", task: "try", role: "tester" })],
    try: [reply("It holds.")],
  };
  const run = await runScripted(new Project(files), byPrompt(scripts), ["--role", "crew", "-p", "go"]);
  expect(run.code).toBe(0);
  expect(run.requests[0].messages[0].content).toContain("- tester: Tries things");
  expect(run.requests[1].messages.at(-1).content).toContain('not "general"');
  const member = run.requests.find((body) => firstPrompt(body) === "try");
  expect([
    toolNames(member),
    /Test well/.test(member.messages[0].content),
    /Lead\./.test(member.messages[0].content),
  ]).toEqual([["read"], true, false]);
  expect(JSON.stringify(run.requests.at(-1))).toContain("It holds.");
});

test("/delegate tells the truth about the tool", async () => {
  expect(await (await chatFixture()).type("/delegate on")).toBe("The delegate tool is on.");
  expect(await (await chatFixture({ args: ["--tools", "read"] })).type("/delegate on")).toContain("stays off");
});

test("/btw answers during a run, from its history, and leaves no trace", async () => {
  const app = await chatFixture({ model: [never] });
  await app.chat.submit("Fix the parser");
  await expect.poll(() => app.model.requests.length, { timeout: 30_000 }).toBe(1);
  app.model.steps.push(callTool("bash", { command: "touch a.txt" }), reply("The parser."));
  await app.chat.submit("/btw what is being fixed?");
  expect(app.shown.at(-1)).toContain("The parser.");
  expect(firstPrompt(app.model.requests[1].body)).toContain("User: Fix the parser");
  expect([app.chat.session.busy, app.project.exists("a.txt")]).toEqual([true, false]);
  expect(JSON.stringify(app.chat.session.log.entries)).not.toContain("being fixed");
});
