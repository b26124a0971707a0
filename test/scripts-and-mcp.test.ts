import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { runScripted } from "../fixtures/cli.ts";
import { callTool, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");

async function resultsOf(exposure, ...calls) {
  const project = new Project({
    "../home/mcp.json": { mcpServers: { "all-sorts": { command: process.execPath, args: [SERVER], exposure } } },
  });
  const { code, requests } = await runScripted(project, [...calls, reply("Done.")], ["--yolo", "-p", "Go."]);
  expect(code).toBe(0);
  expect(requests[0].tools.filter((tool) => JSON.stringify(tool).includes("get_sum"))).toEqual([]);
  return requests
    .at(-1)
    .messages.filter(({ role }) => role === "tool")
    .map(({ content }) => content);
}

test("a real server turns codemode on, and a script finds, describes and calls its tools", async () => {
  const code = `const [{ name }] = await searchTools("sum of two numbers", { namespace: "all-sorts" });
    text(await describeTool(name));
    return (await tools[name]({ a: 2, b: 40 })).content[0].text;`;
  expect(await resultsOf("codemode", callTool("codemode", { code }))).toEqual([
    expect.stringMatching(/tools\.mcp__all_sorts__get_sum\(args: .*a: number[^]*is 42/),
  ]);
});

test("a deferred server turns tool_search on, and the model calls what it finds", async () => {
  const calls = [
    callTool("tool_search", { query: "sum of two numbers" }),
    callTool("mcp__all_sorts__get_sum", { a: 2, b: 40 }),
  ];
  expect(await resultsOf("deferred", ...calls)).toEqual([
    expect.stringContaining("get_sum"),
    expect.stringContaining("is 42"),
  ]);
});
