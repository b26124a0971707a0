import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { runScripted, tenon } from "../fixtures/cli.ts";
import { scripted } from "../fixtures/mcp/servers.ts";
import { callTool, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");

async function resultsOf(...calls) {
  const project = new Project({
    "../home/mcp.json": { mcpServers: { "all-sorts": { command: process.execPath, args: [SERVER] } } },
  });
  const { code, requests } = await runScripted(
    project,
    [...calls, reply("Done.")],
    ["--allow", "mcp__all_sorts__*", "-p", "Go."],
  );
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
  expect(await resultsOf(callTool("codemode", { code }))).toEqual([
    expect.stringMatching(/tools\.mcp__all_sorts__get_sum\(args: .*a: number[^]*is 42/),
  ]);
});

const withServer = (files = {}, exposure = "codemode") =>
  new Project({ "../home/mcp.json": { mcpServers: { "my-db": scripted({}, { exposure }) } }, ...files });
const ECHO = callTool("mcp__my_db__echo", {});
const lastSaid = (request) => request.messages.at(-1).content;

test("rules take a server's own spelling, and only a server that is not there is warned of", async () => {
  const code = `for (const name of ["echo", "pid"]) text(await tools["mcp__my_db__" + name]().catch(String))`;
  const rules = ["--allow", "mcp__my-db", "--deny", "mcp__my-db__pid", "--deny", "mcp__mydb__*"];
  const steps = [callTool("codemode", { code }), reply("Done.")];
  const { stderr, requests } = await runScripted(withServer(), steps, [...rules, "-p", "Go."]);

  expect(lastSaid(requests[1])).toMatch(/echo {}[^]*The deny rule mcp__my-db__pid forbids/);
  expect(stderr.match(/warning: .*/g)).toEqual([
    'warning: The permission rule "mcp__mydb__*" names no MCP server of this run.',
  ]);
});

test("a role that names a server's tools gets them", async () => {
  const project = withServer({ "../home/roles/clerk.md": "---\ntools: [read, mcp__my-db__*]\n---\nKeep records." });
  const { requests } = await runScripted(project, [ECHO, reply("Done.")], ["--yes", "--role", "clerk", "-p", "Go."]);
  expect(lastSaid(requests[1])).toBe("echo {}");
});

test("the prompt names no server that is out of reach", async () => {
  const project = withServer({ "../home/roles/local.md": "---\ntools: [read, codemode]\n---\nStay here." });
  for (const args of [
    ["--role", "local"],
    ["--exclude-tools", "mcp__my-db"],
  ]) {
    const { requests } = await runScripted(project, [reply("Done.")], [...args, "-p", "Go."]);
    expect(requests[0].messages[0].content).not.toContain("my_db");
  }
});

test("a script's agent gets the server's tool that it is given", async () => {
  const code = `return agents.run({ task: "Echo.", tools: ["mcp__my_db__echo"] })`;
  const steps = [callTool("codemode", { code }), ECHO, reply("Echoed."), reply("Done.")];
  const { requests } = await runScripted(withServer(), steps, ["--yes", "-p", "Go."]);
  expect(requests[1].tools.map((tool) => tool.function.name)).toEqual(["mcp__my_db__echo"]);
  expect(lastSaid(requests[2])).toBe("echo {}");
});

test("a deferred server turns tool_search on, and what that loads outlasts a run without servers", async () => {
  const project = withServer({}, "deferred");
  const run = (steps, ...args) => runScripted(project, [...steps, reply("Done.")], ["--yes", ...args, "-p", "Go."]);
  const { requests } = await run([callTool("tool_search", { query: "echo" }), ECHO]);
  expect(lastSaid(requests[2])).toBe("echo {}");
  await run([], "-c", "--no-mcp");
  expect(lastSaid((await run([ECHO], "-c")).requests[1])).toBe("echo {}");
});

test("10 servers with 500 tools add under 4 KB to the first request", async () => {
  const project = new Project();
  const firstRequest = async () => (await runScripted(project, [reply("Done.")], ["-p", "Go."])).model.requests[0].raw;
  const bare = await firstRequest();
  const options = { count: 50, instructions: "Searches, reads and changes the records of one service. ".repeat(20) };
  const servers = Array.from({ length: 10 }, (_, index) => [
    `server-${index}`,
    scripted(options, { exposure: index % 2 ? "deferred" : "codemode" }),
  ]);
  project.write({ "../home/mcp.json": { mcpServers: Object.fromEntries(servers) } });
  const listed = JSON.parse((await tenon(project, ["mcp", "list", "--json"])).stdout);
  expect(listed.servers.flatMap(({ tools }) => tools)).toHaveLength(500);

  const full = await firstRequest();

  for (const part of ["mcp__server_9: Searches", '"name":"codemode"', '"name":"tool_search"'])
    expect(full).toContain(part);
  expect(Buffer.byteLength(full) - Buffer.byteLength(bare)).toBeLessThan(4000);
});
