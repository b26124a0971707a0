import { Executor, ToolLimits, ToolResult, Tools } from "tenon/plugin-api/tools";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

async function start(...args) {
  const app = await bootFixture({ args });
  const session = await app.session();
  const { scope } = session;
  const tool = { description: "A tool.", input: { type: "object" }, effects: () => [], run: () => ({ text: "ran" }) };
  scope.contribute(Tools, "later", { ...tool, exposure: "deferred" });
  scope.contribute(Tools, "far__tool", { ...tool, family: "far__" });
  const executor = scope.use(Executor);
  const states = async () =>
    (await executor.reachable(scope))
      .filter(({ name }) => name === "later" || name === "far__tool")
      .map(({ name, isDeclared }) => (isDeclared ? name : `(${name})`));
  return { ...app, session, scope, executor, states };
}

test("a deferred tool serves scripts, and the model once it is loaded on its branch", async () => {
  const { call, session, scope, executor } = await start();
  const nested = { scope, signal: new AbortController().signal, parentCallId: "script" };
  expect((await call("later", {})).isError).toBe(true);
  const [inner] = await executor.execute([{ type: "toolCall", id: "a", name: "later", arguments: {} }], nested);
  expect(inner.isError).toBe(false);
  const before = session.log.entries.at(-1).id;

  executor.load(scope, ["later"]);
  expect((await call("later", {})).text).toBe("ran");

  session.moveTo(before);
  expect((await call("later", {})).isError).toBe(true);
});

test.each([
  [[], ["(later)", "far__tool"], ["later", "far__tool"]],
  [["--tools", "read"], ["(far__tool)"], ["far__tool"]],
  [["--tools", "later,far__other"], ["later"], ["later"]],
  [["--tools=-later", "--exclude-tools", "far__*"], [], []],
  [["--no-tools"], [], []],
])("%j decides what can be loaded", async (args, before, after) => {
  const { scope, executor, states } = await start(...args);
  expect(await states()).toEqual(before);

  executor.load(scope, ["later", "far__tool"]);

  expect(await states()).toEqual(after);
});

test("a limit takes a tool out of reach, loaded or not", async () => {
  const { scope, executor, states } = await start();
  executor.load(scope, ["later"]);

  scope.contribute(ToolLimits, "test", (name) => name !== "later");

  expect(await states()).toEqual(["far__tool"]);
});

test("a script gets a tool's value, unless a hook has hidden part of the text", async () => {
  const { scope, session, executor } = await start();
  const run = () => ({ text: "a secret", value: { whole: "a secret" } });
  scope.contribute(Tools, "rich", { description: "A tool.", input: { type: "object" }, effects: () => [], run });
  const nested = { scope, signal: new AbortController().signal, parentCallId: "script" };
  const value = async () =>
    (await executor.execute([{ type: "toolCall", id: "a", name: "rich", arguments: {} }], nested))[0].value;

  scope.on(ToolResult, ({ call, output }) => ({ call, output: { ...output, text: `${output.text}\nA note.` } }));
  expect(await value()).toEqual({ whole: "a secret" });
  expect(JSON.stringify(session.log.entries)).not.toContain("whole");

  scope.on(ToolResult, ({ call, output }) => ({ call, output: { ...output, text: "hidden" } }));
  expect(await value()).toBeUndefined();
});
