import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";

const failing = callTool("read", { path: "missing" });
const repeat = (count, steps) => Array.from({ length: count }, (_, n) => steps(n)).flat();

test.each([
  ["alone", () => [failing], 6],
  ["between reads that work", () => [failing, callTool("read", { path: "a" })], 11],
  ["between the same write again and again", () => [failing, callTool("write", { path: "b", content: "" })], 13],
  ["of an unknown tool", () => [callTool("nothing", {})], 6],
  ["with cut-off arguments", () => [callTool("read", '{"pa')], 6],
])("one failing call, %s, is warned of and then stopped", async (_, steps, requests) => {
  const app = await bootFixture({ files: { a: "x" }, model: repeat(20, steps) });

  const { error, toolResults } = await app.prompt();

  expect(error).toMatchObject({ code: "stopped", message: expect.stringContaining("6 times") });
  expect(app.model.requests).toHaveLength(requests);
  expect(toolResults.filter(({ text }) => text.includes("Try something else"))).toHaveLength(4);
});

test.each([
  ["a change between the failures", (n) => [failing, callTool("write", { path: `f${n}`, content: "" })]],
  ["different failing calls", (n) => [callTool("read", { path: `missing${n}` })]],
])("%s is work, not a loop", async (_, steps) => {
  const app = await bootFixture({ model: [...repeat(8, steps), reply("ok")] });

  expect((await app.prompt()).status).toBe("done");
});

test("the limit is a setting, and a new prompt starts the count again", async () => {
  const model = [failing, reply("a"), failing, reply("b"), failing, failing];
  const app = await bootFixture({ model, args: ["--set", "maxRepeatedFailures=2"] });

  expect([await app.prompt(), await app.prompt(), await app.prompt()].map(({ status }) => status)).toEqual([
    "done",
    "done",
    "failed",
  ]);
});
