import { Tools } from "tenon/plugin-api/tools";
import { NO_USAGE } from "tenon/plugin-api/kit/usage";
import { expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { runScripted } from "../fixtures/cli.ts";
import { chatChunk } from "../fixtures/model/wires/chat.ts";
import { bash, callTool, callTools, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const conversationOf = ({ body }) => body.messages.slice(1).map(({ role, content }) => [role, content]);

/** Each request must repeat the one before it byte for byte, and add only messages. */
function expectStablePrefix(requests) {
  const parts = requests.map(({ raw }) => [
    raw.slice(0, raw.lastIndexOf('],"model":')),
    raw.slice(raw.lastIndexOf('],"model":')),
  ]);
  expect(parts[0][1]).toContain('"tools"');
  for (const [index, [messages, rest]] of parts.slice(1).entries()) {
    expect(messages.slice(0, parts[index][0].length)).toBe(parts[index][0]);
    expect(rest).toBe(parts[index][1]);
  }
}

test("after an abort in the second of three calls, a resume has one result for each and runs none again", async () => {
  const commands = ["echo first", "echo x >> runs; sleep 300", "touch third"];
  const model = [callTools(...commands.map((command) => ["bash", { command }])), reply("ok")];
  const app = await bootFixture({ model, args: ["--yes"] });
  const running = app.prompt();
  await expect.poll(() => app.project.exists("runs") && app.project.read("runs")).toBe("x\n");
  await (await app.session()).close();
  expect((await running).status).toBe("aborted");

  await (await app.open({ target: { kind: "latest" } })).prompt("again");

  expect(conversationOf(app.model.requests[1]).slice(2)).toEqual([
    ["tool", "first"],
    ["tool", expect.stringContaining("Interrupted")],
    ["tool", expect.stringMatching(/^Not run/)],
    ["user", "again"],
  ]);
  expect([app.project.read("runs"), app.project.exists("third")]).toEqual(["x\n", false]);
});

const halfCall = { tool_calls: [{ index: 0, id: "x", function: { name: "write", arguments: '{"path":"secret' } }] };
test.each([
  ["arguments", [halfCall], "toolcall_delta", []],
  ["thinking", [{ reasoning_content: "secret" }], "thinking_delta", []],
  [
    "arguments after text",
    [{ reasoning_content: "secret" }, { content: "So" }, halfCall],
    "toolcall_delta",
    [["assistant", "So"]],
  ],
  ["blank text", [{ content: "\n" }], "text_delta", []],
])("an abort in the middle of %s leaves nothing half-made in the next request", async (_, deltas, last, kept) => {
  const stall = (request) => void request.begin().write(deltas.map((delta) => chatChunk(delta)).join(""));
  const app = await bootFixture({ model: [stall, reply("ok")] });
  const session = await app.session();
  const stop = session.subscribe((event) => event.assistantMessageEvent?.type === last && void session.abort());
  expect((await app.prompt("one")).status).toBe("aborted");
  stop();

  await app.prompt("two");

  expect(conversationOf(app.model.requests[1])).toEqual([["user", "one"], ...kept, ["user", "two"]]);
  expect(app.model.requests[1].raw).not.toContain('secret"');
});

test("what the user types while tools run goes after all their results", async () => {
  const model = [callTools(["bash", { command: "echo a" }], ["bash", { command: "echo b" }]), reply("ok")];
  const app = await bootFixture({ model, args: ["--yes"] });
  const session = await app.session();
  session.subscribe(
    (event) => event.args?.command === "echo a" && event.type.endsWith("start") && session.steer("wait"),
  );

  await app.prompt();

  expect(conversationOf(app.model.requests[1]).slice(2)).toEqual([
    ["tool", "a"],
    ["tool", "b"],
    ["user", "wait"],
  ]);
});

test("another model gets no foreign thinking and gets ids in its own format, and the log is unchanged", async () => {
  const app = await bootFixture({ model: [reply("ok")] });
  const first = await app.open();
  const id = `fc_${"x".repeat(80)}|item+1`;
  const messages = [
    { role: "user", content: [{ type: "text", text: "go" }] },
    {
      role: "assistant",
      usage: NO_USAGE,
      api: "other",
      provider: "other",
      model: "other",
      stopReason: "toolUse",
      content: [
        { type: "thinking", thinking: "FOREIGN", thinkingSignature: "reasoning_content" },
        { type: "text", text: "Reading.", textSignature: "FOREIGN" },
        { type: "toolCall", id, name: "read", arguments: {}, thoughtSignature: "FOREIGN" },
      ],
    },
    { role: "toolResult", toolCallId: id, toolName: "read", content: [{ type: "text", text: "text" }], isError: false },
  ];
  const stored = structuredClone(messages.map((message) => first.append({ type: "message", message })));
  await first.close();

  const second = await app.open({ target: { kind: "latest" } });
  expect((await second.prompt("go on")).status).toBe("done");
  await second.close();

  const [{ raw, body }] = app.model.requests;
  expect(raw).not.toContain("FOREIGN");
  expect(body.messages[3].tool_call_id).toBe(body.messages[2].tool_calls[0].id);
  expect(body.messages[3].tool_call_id).toMatch(/^[\w-]{1,40}$/);
  expect((await app.open({ target: { kind: "latest" } })).log.entries.slice(0, 3)).toEqual(stored);
});

test("a change of model is logged, and only a model's own thinking is replayed to it", async () => {
  const app = await bootFixture({ model: [{ thinking: "pondering", text: "a" }, reply("b"), reply("c")] });
  let session;
  for (const model of ["one", "two", "one"]) {
    session = await app.open({ target: { kind: "named", id: "s" }, model: { baseUrl: app.model.baseUrl, model } });
    await session.prompt("go");
    await session.close();
  }

  expect(app.model.requests.map(({ raw }) => raw.includes("pondering"))).toEqual([false, false, true]);
  expect(session.log.entries.flatMap(({ modelId }) => modelId ?? [])).toEqual(["one", "two", "one"]);
});

test("earlier request bytes stay the same over turns, a late tool and a changed AGENTS.md", async () => {
  const model = [callTool("read", { path: "sub/a" }), reply("a"), reply("b"), reply("c")];
  const app = await bootFixture({
    model,
    files: { "AGENTS.md": "Old rule.", "sub/AGENTS.md": "Sub rule.", "sub/a": "x" },
  });
  await app.prompt();
  const late = { description: "Late.", input: { type: "object" }, defaultActive: false, run: () => ({ text: "" }) };
  (await app.session()).scope.contribute(Tools, "a_late_tool", late);
  await app.prompt();
  app.project.write({ "AGENTS.md": "New rule." });
  await app.prompt();

  expectStablePrefix(app.model.requests);
  expect(app.model.requests[3].body.messages.at(-2).content).toContain("New rule.");
});

test("earlier request bytes stay the same over resumes, on another day too", async () => {
  const project = new Project({ "AGENTS.md": "Old rule." });
  const script = [
    { ...bash("echo 中"), thinking: "Hm." },
    callTool("read", '{ "path" : "AGENTS.md", "9": 1.0 }'),
    reply("a"),
  ];
  // These two zones are never on the same date.
  const runs = [await runScripted(project, script, ["--yes", "-p", "go"], { env: { TZ: "Etc/GMT+12" } })];
  project.write({ "AGENTS.md": "New rule." });
  for (const prompt of ["two", "three"]) {
    runs.push(await runScripted(project, [reply("b")], ["--yes", "-c", "-p", prompt], { env: { TZ: "Etc/GMT-14" } }));
  }

  expectStablePrefix(runs.flatMap(({ model }) => model.requests));
  expect(runs[2].model.requests[0].raw.match(/New rule\.|Date: /g)).toEqual(["Date: ", "New rule.", "Date: "]);
});

test("when the prompt is rebuilt, no older note of a change overrules it", async () => {
  const app = await bootFixture({ model: [reply("a"), reply("b"), reply("c")], files: { "AGENTS.md": "First rule." } });
  await app.prompt();
  app.project.write({ "AGENTS.md": "Second rule." });
  await app.prompt();
  app.project.write({ "AGENTS.md": "Third rule." });
  (await app.session()).scope.contribute(Tools, "extra", { description: "More.", input: { type: "object" } });
  await app.prompt();

  expect(app.model.requests[2].raw.match(/(First|Second|Third) rule/g)).toEqual(["Third rule"]);
});
