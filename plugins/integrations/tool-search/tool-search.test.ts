import fc from "fast-check";
import { rankTools } from "tenon/plugin-api/kit/tool-ranking";
import { ToolNamespaces, Tools } from "tenon/plugin-api/tools";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const TOOLS = [
  ["far__createIssue", "Open a ticket."],
  ["far__list_issues", "List the tickets of a project, and say who may create one."],
  ["far__weather", "查询城市天气预报"],
  ["far__book", "Reserve a table at a café.", { guests: { description: "How many people" } }],
].map(([name, description, properties]) => ({
  name,
  description,
  input: { type: "object", properties },
  namespace: "far",
}));

async function start(...args) {
  const app = await bootFixture({ args: ["--tools", "+tool_search", ...args] });
  const session = await app.session();
  let isReady = false;
  session.scope.contribute(ToolNamespaces, "far", {
    async ready() {
      for (const tool of isReady ? [] : TOOLS)
        session.scope.contribute(Tools, tool.name, {
          ...tool,
          exposure: "deferred",
          effects: () => [],
          run: () => ({ text: "ran" }),
        });
      isReady = true;
    },
  });
  session.scope.contribute(ToolNamespaces, "down", { ready: async () => "It did not start." });
  const declared = () =>
    app.model.requests
      .at(-1)
      .body.tools.map((tool) => tool.function.name)
      .filter((name) => name.startsWith("far"));
  return { ...app, session, declared };
}

test("a search waits for sources, and declares its hits on the branch", async () => {
  const { call, session, declared } = await start();
  await call("read", { path: "none" });
  const before = session.log.entries.at(-1).id;

  const { text } = await call("tool_search", { query: "create issues", limit: 1 });
  expect(text).toBe("You can now call:\n- far__createIssue: Open a ticket.\ndown has no tools: It did not start.");
  expect(declared()).toEqual(["far__createIssue"]);
  expect((await call("far__createIssue", {})).text).toBe("ran");
  expect((await call("tool_search", { query: "createIssue" })).text).toContain(
    "far__createIssue, which you have already",
  );

  session.moveTo(before);
  expect((await call("far__createIssue", {})).isError).toBe(true);
});

test("an excluded tool is not found, and an empty query is an error", async () => {
  const { call } = await start("--exclude-tools", "far__book");
  expect((await call("tool_search", { query: "reserve table" })).details.loaded).toEqual([]);
  expect(await call("tool_search", { query: " " })).toMatchObject({
    isError: true,
    text: expect.stringContaining("empty"),
  });
});

test.each([
  ["FAR__LIST_ISSUES", "far__list_issues"],
  ["天气", "far__weather"],
  ["cafe\u0301", "far__book"],
  ["number of people", "far__book"],
  ["the of", undefined],
])("%s finds %s", (query, name) => {
  expect(rankTools(query, TOOLS, new Map())[0]?.name).toBe(name);
});

test("a tool's exact name finds it first, whatever the others say", () => {
  const names = fc.uniqueArray(fc.stringMatching(/^[a-z]{1,4}(_[a-z]{1,4})?$/), { minLength: 1 });
  const property = fc.property(names, (all) => {
    const tools = all.map((name) => ({
      name,
      description: all.filter((other) => other !== name).join(" "),
      input: {},
    }));
    for (const tool of tools) expect(rankTools(tool.name, tools, new Map())[0]).toBe(tool);
  });
  fc.assert(property, { seed: 8 });
});
