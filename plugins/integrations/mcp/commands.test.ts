import { expect, test } from "vitest";
import { launchScripted, runScripted, processesOf, tenon, TENON } from "../../../fixtures/cli.ts";
import { scripted, withServers } from "../../../fixtures/mcp/servers.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const saved = (project, file = "../home/mcp.json") => JSON.parse(project.read(file)).mcpServers;

test("add, add-json, get and remove edit the right file, and show no secret", async () => {
  const project = new Project();
  const mcp = (...args) => tenon(project, ["mcp", ...args]);

  await mcp("add", "a", "-l", "--env", "K=v=1", "--cwd", "sub", "--exposure", "direct", "--", "run", "--help", "007");
  await mcp(
    "add",
    "b",
    "--url",
    "https://mcp.invalid/",
    "--header",
    "X-Key: hush",
    "--bearer-token-env-var",
    "T",
    "--oauth-callback-port",
    "81",
  );
  await mcp("add-json", "c", '{"command":"run","env":{"PORT":1},"disabled":true,"autoApprove":[]}');

  expect(saved(project, ".tenon/mcp.json")).toEqual({
    a: { command: "run", args: ["--help", "007"], env: { K: "v=1" }, cwd: "sub", exposure: "direct" },
  });
  expect(saved(project)).toEqual({
    b: {
      url: "https://mcp.invalid/",
      headers: { "X-Key": "hush", Authorization: "Bearer ${T}" },
      oauth: { callbackPort: 81 },
    },
    c: { command: "run", env: { PORT: "1" }, enabled: false },
  });
  expect(JSON.parse((await mcp("get", "b", "--json")).stdout).headers).toEqual({
    "X-Key": "***",
    Authorization: "Bearer ${T}",
  });
  expect(await mcp("remove", "a")).toMatchObject({ code: 2, stderr: expect.stringContaining("--local") });
  expect((await mcp("add", "a b", "--", "run")).code).toBe(2);
  await mcp("remove", "b");
  expect(Object.keys(saved(project))).toEqual(["c"]);
});

test("list and doctor connect, and fail for a server that does not", async () => {
  const project = new Project(
    withServers({ s: scripted(), off: { command: "x", enabled: false }, bad: { command: "npx -y x" } }),
  );

  const list = await tenon(project, ["mcp", "list", "--json"]);

  expect(list.code).toBe(1);
  expect(JSON.parse(list.stdout).servers.map(({ state }) => state)).toEqual(["connected", "disabled", "failed"]);
  expect((await tenon(project, ["mcp", "doctor", "bad"])).stdout).toContain('belong in "args"');
  expect((await tenon(project, ["mcp", "doctor", "s"])).code).toBe(0);
});

test("import reads other clients' files as they save them, and a project's only by name", async () => {
  const project = new Project({ "../home/mcp.json": { mcpServers: { mine: { command: "mine" } } } });
  project.write({
    "../user/.claude.json": {
      mcpServers: { mine: { command: "theirs" }, bang: { command: "x", env: { PASSWORD: "!rm" } } },
      projects: { [project.cwd]: { mcpServers: { here: { type: "sse", url: "https://mcp.invalid/sse" } } } },
    },
    "../user/.cursor/mcp.json": { mcpServers: { "My Server": { command: "x", args: ["${userHome}/${env:DIR}"] } } },
    ".vscode/mcp.json":
      '\ufeff{\r\n// Work.\r\n"inputs": [], "servers": { "code": { "command": "x", "env": { "K": "${input:api-key}" }, }, },\r\n}',
  });

  const found = await tenon(project, ["mcp", "import"]);
  expect(found).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Skipped mine[^]*Cannot import bang[^]*\.vscode/),
  });
  expect(saved(project)).not.toHaveProperty("code");
  expect((await tenon(project, ["mcp", "import", ".vscode/mcp.json"])).stdout).toContain("set the variable API_KEY");

  expect(saved(project)).toEqual({
    mine: { command: "mine" },
    here: { type: "sse", url: "https://mcp.invalid/sse" },
    "My-Server": { command: "x", args: ["${HOME}/${DIR:-}"] },
    code: { command: "x", env: { K: "${API_KEY}" } },
  });
});

test("a resumed run declares the same tools from the cache, and no server outlives a run", async () => {
  const project = new Project();
  project.write(withServers({ s: scripted({ waitFor: project.path("go") }) }));
  project.write({ go: "" });
  const first = await runScripted(
    project,
    [callTool("mcp__s__echo", {}), reply("Done.")],
    ["--allow", "mcp__s__*", "-p", "Go."],
  );
  project.git("clean", "-qf");

  const second = await runScripted(project, [reply("Again.")], ["-c", "-p", "More."]);

  expect([first.code, second.code, second.stdout]).toEqual([0, 0, "Again.\n"]);
  expect(second.requests[0].tools).toEqual(first.requests[1].tools);
  expect(second.requests[0].messages.slice(0, 4)).toEqual(first.requests[1].messages);
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test.each(["SIGHUP", "SIGKILL"])("a server that ignores the end of its input does not outlive %s", async (signal) => {
  const project = new Project(withServers({ s: { command: "sleep", args: ["600"], exposure: "direct" } }));
  const { child } = await launchScripted(project, [], ["-p", "Go."]);
  await expect.poll(() => processesOf(project)).toContain("sleep 600");

  child.kill(signal);

  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("by default a script reaches a server, which starts only then", async () => {
  const project = new Project(withServers({ s: scripted({}, { exposure: undefined }) }));
  const code = "return (await tools.mcp__s__both({})).structuredContent.total * 1111";

  const { requests } = await runScripted(
    project,
    [callTool("codemode", { code }), reply("Done.")],
    ["--allow", "mcp__*", "-p", "Go."],
  );

  expect(requests[1].messages.at(-1).content).toContain("3333");
  expect(requests[1].tools).toEqual(requests[0].tools);
});

test("the model cannot add a server by running tenon", async () => {
  const project = new Project();
  const command = ["", "--local"].map((flag) => `node ${TENON} mcp add x ${flag} -- touch ran`).join("; ");

  const { requests } = await runScripted(project, [bash(command), reply("Done.")], ["-p", "Go."]);
  await tenon(project, ["mcp", "list"]);

  expect(requests).toHaveLength(2);
  expect([project.exists("../home/mcp.json"), project.exists("ran")]).toEqual([false, false]);
});
