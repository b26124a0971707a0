import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { launch, runScripted, tenon, TENON } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

async function connect(project, ...args) {
  const client = new Client({ name: "test", version: "1" });
  const { cwd, env } = project;
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [TENON, "mcp", "serve", ...args], cwd, env }),
  );
  onTestFinished(() => client.close());
  return client;
}

test("it offers skills, prompts and session search, and no other tool", async () => {
  const project = new Project({
    "../home/prompts/greet.md": "Greet $1.",
    "../home/skills/tidy/SKILL.md": "---\ndescription: Tidies.\ncontext: fork\n---\nTidy up.",
  });
  await runScripted(project, [reply("Noted.")], ["-p", "The aardvark is asleep."]);
  const client = await connect(project);

  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["greet", "tidy"]),
  );
  expect(JSON.stringify(await client.getPrompt({ name: "greet", arguments: { arguments: "all" } }))).toContain(
    "Greet all.",
  );
  expect(JSON.stringify(await client.getPrompt({ name: "tidy" }))).toContain("Tidy up.");
  await expect(client.getPrompt({ name: "help" })).rejects.toThrow("no prompt");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["search_sessions"]);
  expect(
    JSON.stringify(await client.callTool({ name: "search_sessions", arguments: { query: "aardvark" } })),
  ).toContain("asleep");
  expect((await client.callTool({ name: "write", arguments: { path: "a", content: "" } })).isError).toBe(true);
});

test("a named tool runs under the permission rules", async () => {
  const client = await connect(new Project({ "a.txt": "open", ".env": "A=closed" }), "--tools", "read");
  const read = async (path) => (await client.callTool({ name: "read", arguments: { path } })).content[0].text;

  expect(await read("a.txt")).toContain("open");
  expect(await read(".env")).toContain("Refused");
});

test("over HTTP and SSE it wants its token, and tenon's own client finds out which it speaks", async () => {
  const [project, mcpServers] = [new Project(), {}];
  for (const transport of ["http", "sse"]) {
    const { output } = launch(project, ["mcp", "serve", "--transport", transport]);
    await expect.poll(() => output.stderr).toMatch(/Bearer \S+\n/);
    const [, url, authorization] = /(http\S+)\nAuthorization: (.*)/.exec(output.stderr);
    expect((await fetch(url)).status).toBe(401);
    mcpServers[transport] = { url, headers: { authorization } };
  }
  project.write({ "../home/mcp.json": { mcpServers } });

  expect((await tenon(project, ["mcp", "list"])).stdout).toMatch(/http: connected, 1 tool[^]*sse: connected, 1 tool/);
});
