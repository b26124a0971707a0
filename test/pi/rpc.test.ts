import { join } from "node:path";
import { expect, test } from "vitest";
import { TENON, tenon } from "../../fixtures/cli.ts";
import { bash, reply } from "../../fixtures/model/script.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { installPi } from "../../fixtures/pi.ts";
import { Project } from "../../fixtures/project.ts";

const driver = (root: string) => `
import { RpcClient } from ${JSON.stringify(join(root, "dist/modes/rpc/rpc-client.js"))};
const client = new RpcClient({ cliPath: ${JSON.stringify(TENON)}, provider: "test", model: "a", args: ["--yolo", "--models", "test/a,test/b"] });
const seen = {}, refused = [];
const send = client.send;
client.send = (command) => send.call(client, command).then((response) => (response.success || refused.push(response), response));
const call = async (method, ...args) => (seen[method] = (await client[method](...args)) ?? null);
await call("start");
await call("setModel", "test", "b");
await call("cycleModel");
await call("setThinkingLevel", "low");
for (const method of ["getAvailableModels", "cycleThinkingLevel", "getAvailableThinkingLevels", "getCommands"]) await call(method);
for (const method of ["setSteeringMode", "setFollowUpMode"]) await call(method, "all");
for (const method of ["setAutoCompaction", "setAutoRetry"]) await call(method, false);
await call("bash", "echo shell");
await call("promptAndWait", "First.");
for (const method of ["prompt", "steer", "followUp"]) await Promise.all([client.waitForIdle(), call(method, method)]);
await call("setSessionName", "named");
for (const method of ["abort", "abortRetry", "abortBash", "clearQueue", "getState", "getMessages", "getLastAssistantText",
  "getSessionStats", "getEntries", "getTree", "getForkMessages", "exportHtml", "compact", "clone"]) await call(method);
await call("fork", seen.getForkMessages[1].entryId);
await call("newSession");
await call("switchSession", seen.getState.sessionFile);
await call("stop");
console.log(JSON.stringify({ seen, refused, methods: Object.getOwnPropertyNames(RpcClient.prototype) }));`;

const PLUMBING =
  "constructor onEvent getStderr waitForIdle collectEvents handleLine createProcessExitError rejectPendingRequests send getData".split(
    " ",
  );

test("pi's RPC client drives tenon through every one of its commands", async () => {
  const { root, node } = await installPi();
  const replies = ["word ".repeat(999), "2", "3", "Last.", "The notes."].map(reply);
  const { baseUrl } = await startModel([bash("echo from-tool"), ...replies]);
  const models = ["a", "b"].map((id) => ({ id, reasoning: true }));
  const project = new Project({
    "../driver.mjs": driver(root),
    "../home/models.json": { providers: { test: { baseUrl, models } } },
  });
  const { stdout, stderr } = await tenon(project, ["../driver.mjs"], { command: [node] });
  expect(stderr).toBe("");
  const { seen, refused, methods } = JSON.parse(stdout);
  expect(refused).toEqual([]);
  expect(methods.filter((method) => !(method in seen) && !PLUMBING.includes(method))).toEqual([]);
  expect(seen).toMatchObject({
    setModel: { id: "b" },
    cycleModel: { model: { id: "a" } },
    cycleThinkingLevel: { level: "medium" },
    getAvailableModels: [{ id: "a" }, { id: "b" }],
    bash: { output: "shell", exitCode: 0 },
    prompt: "started",
    getState: { sessionName: "named", followUpMode: "all", autoCompactionEnabled: false },
    getLastAssistantText: "Last.",
    getSessionStats: { userMessages: 4, toolCalls: 1 },
    compact: { summary: expect.stringContaining("The notes.") },
    fork: { text: "prompt", cancelled: false },
    switchSession: { cancelled: false },
  });
  expect(JSON.stringify(seen.promptAndWait)).toMatch(
    /agent_start.*tool_execution_end.*from-tool.*text_delta.*agent_settled/,
  );
  expect(project.read(seen.exportHtml.path)).toContain("First.");
});
