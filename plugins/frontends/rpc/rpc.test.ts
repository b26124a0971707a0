import { Readable } from "node:stream";
import fc from "fast-check";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import { expect, test } from "vitest";
import { jsonLines, launchScripted, runScripted } from "../../../fixtures/cli.ts";
import { callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { rpcFixture } from "../../../fixtures/rpc.ts";

const hang = () => new Promise(() => {});

test("lines survive any split into chunks", async () => {
  const records = fc.array(fc.string({ unit: "binary" }).map((text) => JSON.stringify(`${text}\u2028`)));
  const property = fc.asyncProperty(records, fc.integer({ min: 1, max: 9 }), async (lines, size) => {
    const bytes = Buffer.from(lines.join("\n"));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const read = [];
    for await (const line of linesOf(Readable.from(chunks))) read.push(line);
    expect(read).toEqual(lines);
  });
  await fc.assert(property, { seed: 7, numRuns: 50 });
});

test("bad lines get errors, commands keep their order, and the end of stdin stops the run", async () => {
  const { child, model, done } = await launchScripted(new Project(), [hang], ["--mode", "rpc"], {
    stdin: { open: true },
  });
  const commands = [
    { type: "get_stat" },
    { type: "prompt" },
    { type: "set_auto_retry", enabled: "no" },
    { type: "set_session_name", name: "first" },
    { type: "get_state", id: 5 },
    { type: "prompt", message: "!a\u2028b", images: null },
    { type: "prompt", message: "again" },
  ];
  child.stdin.write(`\ufeff{oops\r\n\r\n${commands.map((command) => `${JSON.stringify(command)}\r\n`).join("")}`);
  await expect.poll(() => model.requests.length).toBe(1);
  child.stdin.end();
  const { code, stdout } = await done;
  const records = jsonLines(stdout);
  expect(records.filter(({ type }) => type === "response")).toMatchObject([
    { command: "parse", success: false },
    { error: expect.stringContaining("get_state") },
    { error: 'prompt needs "message".' },
    { error: expect.stringContaining("enabled") },
    { success: true },
    { id: 5, data: { sessionName: "first" } },
    { data: { disposition: "started" } },
    { code: "session_busy" },
  ]);
  expect(records.findIndex(({ data }) => data?.disposition)).toBeLessThan(
    records.findIndex(({ type }) => type === "agent_start"),
  );
  expect(records.at(-1)).toEqual({ type: "agent_settled", aborted: true });
  expect(model.requests[0].raw).toContain("!a\u2028b");
  expect(code).toBe(0);
});

test("an approval is a dialog that shows the change, and only an offered answer allows it", async () => {
  const write = [callTool("write", { path: "a.txt", content: "fresh" }), reply("Done.")];
  const app = await rpcFixture({ model: [...write, ...write, ...write], args: ["--permission-mode", "ask"] });
  await app.say("Write.", "Sure");
  expect(app.dialogs[0]).toMatchObject({ method: "select", title: expect.stringMatching(/Allow write[^]*fresh/) });
  await app.client.call("prompt", { message: "Only look.", mode: "ask" });
  await expect.poll(() => app.events.filter(({ type }) => type === "agent_settled").length).toBe(2);
  expect(app.results()[1]).toContain("only reading");
  expect(app.project.exists("a.txt")).toBe(false);
  await app.say("Write.", "Allow once");
  expect(app.project.read("a.txt")).toBe("fresh");
});

test("queues, retries and shell commands can be set and stopped", async () => {
  const app = await rpcFixture({
    model: [hang, failWith(503, {}), failWith(503, {}), reply("Seen.")],
    args: ["--set", "retry.baseDelayMs=600000"],
  });
  const { client, model } = app;
  await client.call("set_steering_mode", { mode: "all" });
  await client.call("prompt", { message: "Wait." });
  await expect.poll(() => model.requests.length).toBe(1);
  expect(await client.call("steer", { message: "a" })).toEqual({ disposition: "queued" });
  await client.call("follow_up", { message: "b" });
  expect(await client.call("get_state")).toMatchObject({
    isStreaming: true,
    pendingMessageCount: 2,
    steeringMode: "all",
  });
  expect(await client.call("clear_queue")).toEqual({ steering: ["a"], followUp: ["b"] });
  await client.call("abort");

  await client.call("set_auto_retry", { enabled: false });
  await expect(app.say("Fail.")).rejects.toThrow("503");
  await client.call("set_auto_retry", { enabled: true });
  await client.call("prompt", { message: "Retry." });
  await expect.poll(() => app.events.some(({ type }) => type === "auto_retry_start")).toBe(true);
  await client.call("abort_retry");

  expect(await client.call("bash", { command: "echo pub$((1+1)); exit 3" })).toEqual({
    output: "pub2",
    exitCode: 3,
    cancelled: false,
    truncated: false,
  });
  const slow = client.call("bash", { command: "echo secret; sleep 600", excludeFromContext: true });
  await expect.poll(() => app.events.some(({ delta }) => delta?.includes("secret"))).toBe(true);
  await client.call("abort_bash");
  expect(await slow).toMatchObject({ cancelled: true });
  expect((await client.call("bash", { command: "seq 9999", excludeFromContext: true })).truncated).toBe(true);
  expect(await app.say("Look.")).toBe("Seen.");
  expect(app.sent()).toContain("pub2");
  expect(app.sent()).not.toContain("secret;");
});

test("sessions are read, forked, cloned, exported and switched", async () => {
  const { client, say, project } = await rpcFixture({ model: [reply("One."), reply("Two.")] });
  await say("First");
  const { leafId } = await client.call("get_entries");
  await say("Second");
  const { sessionFile } = await client.call("get_state");
  expect((await client.call("get_entries", { since: leafId })).entries).toHaveLength(2);
  expect(await client.call("get_session_stats")).toMatchObject({ userMessages: 2, tokens: { total: 220 } });
  expect(project.read((await client.call("export_html")).path)).toContain("Two.");
  await client.call("set_auto_compaction", { enabled: false });

  const { messages } = await client.call("get_fork_messages");
  expect(await client.call("fork", { entryId: messages[1].entryId })).toEqual({ text: "Second", cancelled: false });
  await client.call("clone");
  expect(await client.call("get_last_assistant_text")).toEqual({ text: "One." });
  await client.call("new_session");
  expect(await client.call("get_state")).toMatchObject({ messageCount: 0, autoCompactionEnabled: false });
  await expect(client.call("switch_session", { sessionPath: "nothing" })).rejects.toThrow("nothing");
  await client.call("switch_session", { sessionPath: sessionFile });
  expect((await client.call("get_messages")).messages).toHaveLength(4);
  await expect(say("/nonsense")).rejects.toMatchObject({ code: "unknown_command" });
  await say("/exit");
  expect(await client.exited).toBe(0);
});

test("a client learns why tenon did not start", async () => {
  const { client } = await rpcFixture({ args: ["--protocol-version", "0.3"] });
  await expect(client.call("get_state")).rejects.toThrow("protocol version 0.3");
  expect(await client.exited).toBe(2);
});

test("stream-json lines make one prompt, and a bad line is named", async () => {
  const lines = [
    "a",
    { type: "prompt", prompt: "b" },
    { role: "assistant", content: "x" },
    { role: "user", content: [{ type: "text", text: "c" }] },
  ];
  const args = ["-p", "--input-format", "stream-json", "--protocol-version", "1"];
  const stdin = lines.map((line) => JSON.stringify(line)).join("\r\n");
  const good = await runScripted(new Project(), [reply("Ok.")], args, { stdin });
  expect(good.requests[0].messages.at(-1).content).toBe("a\n\nb\n\nc");
  const bad = await runScripted(new Project(), [], args, { stdin: '"a"\n\n{' });
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining("Line 3") });
});
