import { readFileSync, symlinkSync } from "node:fs";
import { textOf } from "tenon/plugin-api/kit/text";
import { Executor, ToolGuard, ToolInput, ToolResult, Tools } from "tenon/plugin-api/tools";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, callTools, reply } from "../../../fixtures/model/script.ts";

const input = { type: "object", properties: { n: { type: "number" } } };

/** Boots with one tool, `probe`, whose effects are in its arguments. */
async function withProbe(run, args = ["--yolo"]) {
  const app = await bootFixture({ args });
  const session = await app.session();
  session.scope.contribute(Tools, "probe", {
    description: "A probe.",
    input,
    effects: ({ effects = [] }) => effects,
    run,
  });
  return { ...app, scope: session.scope, log: session.log, abort: () => session.abort() };
}
const on = (kind, path) => ({ effects: [{ kind, path, command: "x", host: "x" }] });

test.each([
  ["two reads of one file", on("read", "a"), on("read", "a")],
  ["writes to two files", on("write", "a"), on("write", "ab")],
  ["a command and a fetch", on("run"), on("net")],
])("%s run together, and their results keep the order of the calls", async (_, first, second) => {
  let release;
  const secondEnded = new Promise((resolve) => (release = resolve));
  const app = await withProbe(async ({ n }) => {
    if (n === 1) await secondEnded;
    return { text: `${n}` };
  });
  (await app.session()).subscribe(({ type }) => type === "tool_execution_end" && release());
  app.model.steps.push(callTools(["probe", { n: 1, ...first }], ["probe", { n: 2, ...second }]), reply("ok"));

  await app.prompt();

  expect(app.model.requests[1].body.messages.slice(3).map(({ content }) => content)).toEqual(["1", "2"]);
});

test.each([
  ["a write and a read of one file", on("write", "a"), on("read", "a")],
  ["a write through a link and a write", on("write", "link"), on("write", "a")],
  ["a read of a directory and a write in it", on("read", "."), on("write", "a")],
  ["a command and a read", on("run"), on("read", "a")],
  ["unknown effects and a fetch", on("unknown"), on("net")],
])("%s run in order", async (_, first, second) => {
  const order = [];
  const app = await withProbe(async ({ n }) => {
    order.push(n);
    await new Promise((resolve) => setTimeout(resolve, 30));
    return { text: `${order.push(-n)}` };
  });
  app.project.write({ a: "" });
  symlinkSync("a", app.project.path("link"));
  app.model.steps.push(callTools(["probe", { n: 1, ...first }], ["probe", { n: 2, ...second }]), reply("ok"));

  await app.prompt();

  expect(order).toEqual([1, -1, 2, -2]);
});

test.each([
  ["an unknown tool", "no such tool!", {}, undefined, "There is no tool"],
  ["a tool that is not offered", "powershell", { command: "x" }, undefined, "There is no tool"],
  ["invalid arguments", "probe", { n: [] }, undefined, "Not run"],
  ["a tool that throws", "probe", {}, () => Promise.reject(new Error("Boom")), "Boom"],
  ["a tool that returns nothing", "probe", {}, () => {}, "at fault"],
  ["details that cannot be stored", "probe", {}, () => ({ text: "x", details: { size: 1n } }), "not JSON"],
])("%s gives an error result, and the loop goes on", async (_, name, args, run, text) => {
  const app = await withProbe(run);

  expect(await app.call(name, args)).toMatchObject({ isError: true, text: expect.stringContaining(text) });
  expect(app.model.requests).toHaveLength(2);
});

test("hooks change the input, which is checked again, guard the final input, and change the output", async () => {
  const app = await withProbe(({ n }) => ({ text: `got ${n}` }));
  app.scope.on(ToolInput, (call) => ({ ...call, input: { n: call.input.n === 0 ? [] : call.input.n * 2 } }));
  app.scope.on(ToolGuard, (call) => (call.input.n === 4 ? { reason: "Not four." } : undefined));
  app.scope.on(ToolResult, ({ call, output }) => ({ call, output: { ...output, text: `<${output.text}>` } }));

  expect((await app.call("probe", { n: 1 })).text).toBe("<got 2>");
  expect((await app.call("probe", { n: 2 })).text).toMatch(/^<Refused.*Not four/);
  expect((await app.call("probe", { n: 0 })).text).toMatch(/^<Not run/);
});

test("a result hook that returns the wrong shape withholds the output, and the loop goes on", async () => {
  const app = await withProbe(() => ({ text: "secret" }));
  app.scope.on(ToolResult, () => ({ text: "redacted" }));

  expect(await app.call("probe", {})).toMatchObject({
    isError: true,
    text: expect.stringContaining("tool.result hook"),
  });
});

test("nested calls are guarded and announced with their parent, and stay out of the conversation", async () => {
  const app = await withProbe(async (_, { scope, signal, callId }) => {
    const calls = ["a", "../outside"].map((path, n) => ({
      type: "toolCall",
      id: `${callId}/${n}`,
      name: "read",
      arguments: { path },
    }));
    const results = await scope.use(Executor).execute(calls, { scope, signal, parentCallId: callId });
    return {
      text: results.map(({ content, isError }) => (isError ? "refused" : textOf(content).includes("inner"))).join(),
    };
  }, []);
  app.project.write({ a: "inner", "../outside": "inner" });
  app.model.steps.push({ calls: [{ id: "outer", name: "probe", args: {} }] }, reply("ok"));

  const { events, toolResults } = await app.prompt();

  expect(toolResults).toMatchObject([{ text: "true,refused" }]);
  const ends = events.filter(({ type }) => type === "tool_execution_end");
  expect(ends.map(({ parentToolCallId }) => parentToolCallId)).toEqual(["outer", "outer", undefined]);
  expect(app.model.requests[1].raw).not.toContain("inner");
});

test.each([
  ["many lines", `first\n${"line\n".repeat(5000)}last`],
  ["one long line", `first${"中".repeat(100_000)}last`],
])("an output of %s is cut to its ends, and saved whole", async (_, whole) => {
  const app = await withProbe(() => ({ text: whole }));
  const { text } = await app.call("probe", {});

  expect(Buffer.byteLength(text)).toBeLessThan(50 * 1024);
  expect(text).toMatch(/^first[^]*last$/);
  expect(readFileSync(/search (\S+) for/.exec(text)[1], "utf8")).toBe(whole);
});

test.each([
  ["", "(no output)"],
  [" \n", "(no output)"],
  ["a\ud83d", "a\ufffd"],
])("the output %j is made fit to send", async (text, sent) => {
  const app = await withProbe(() => ({ text }));

  expect((await app.call("probe", { n: null })).text).toBe(sent);
});

test("a tool that ignores an abort is given up on", async () => {
  const app = await withProbe(() => new Promise(() => void app.abort()));
  app.model.steps.push(callTool("probe", {}));

  expect(await app.prompt()).toMatchObject({
    status: "aborted",
    toolResults: [{ text: expect.stringContaining("did not stop") }],
  });
});

test("with no permissions plugin, only reads in the workspace run", async () => {
  const app = await withProbe(() => ({ text: "ran" }), ["--disable", "builtin:permissions"]);
  const results = [];
  for (const args of [on("read", "a"), on("read", "../a"), on("write", "a"), on("run")])
    results.push(await app.call("probe", args));

  expect(results.map(({ isError }) => isError)).toEqual([false, true, true, true]);
});
