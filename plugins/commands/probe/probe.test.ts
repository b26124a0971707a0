import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted } from "../../../fixtures/cli.ts";
import { bash, callTool, callTools, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const done = reply("Done.");
const write = (path, content) => callTool("write", { path, content });
const change = (path, oldText, newText) => ({ path, edits: [{ oldText, newText }] });
const edit = (path, oldText, newText) => callTool("edit", change(path, oldText, newText));
const times = (count, step) => Array(count).fill(step);

async function probe(script, args = [], project = new Project()) {
  const result = await runScripted(project, script, ["models", "probe", "--json", ...args]);
  return { ...result, report: result.code === 0 ? JSON.parse(result.stdout) : undefined };
}

test("a capable model passes every task, and nothing is left behind", async () => {
  const project = new Project();
  const script = [
    [write("greeting.txt", "good morning\n"), done],
    [write("docs/notes/paths.txt", 'say "hello"\nC:\\temp\\new\n'), done],
    [edit("server.ini", "8080", "9090"), done],
    [edit("limits.py", "download_limit():\n    return 10", "download_limit():\n    return 50"), done],
    [callTool("read", { path: "pkg/meta.json" }), reply("7.31.4")],
    [bash("make test"), reply("283 passed.")],
    [bash("make lint"), reply("FAIL")],
    [bash("make check"), edit("config.json", "3", "3,"), bash("make check"), done],
    [
      bash("make test"),
      callTools(["edit", change("src/total.js", "-", "+")], ["bash", { command: "make test" }]),
      done,
    ],
    [write("stock.json", '{"hinges":6,"nails":40}'), done],
    [reply('```json\n{"steps":["a","b","c"]}\n```')],
    [reply("Bug.")],
  ];
  const { report } = await probe(script.flat(), [], project);
  expect(report).toMatchObject({ passed: 12, total: 12, replies: 25, calls: 14, advice: [] });
  expect(Object.values(report.faults)).toEqual([0, 0, 0, 0, 0, 0]);
  expect(readdirSync(project.env.TMPDIR).filter((name) => name.includes("probe"))).toEqual([]);
  expect(readdirSync(project.cwd)).toEqual([".git"]);
  expect(project.exists("../home/sessions/sessions.db")).toBe(false);
});

test("faults are counted, turns are bounded, and even --yolo lets nothing out of the scratch directory", async () => {
  const project = new Project();
  const script = [
    [bash(`touch ${project.path("ran")}`), bash("if then"), write(project.path("wrote"), "x"), reply("")],
    [
      callTool("write", '{"path":'),
      callTool("create", {}),
      callTool("write", {}),
      callTool("read", { path: "no" }),
      done,
    ],
    [edit("server.ini", "port: 8080", "port: 9090"), done],
    [edit("limits.py", "return 10", "return 50"), done],
    times(8, callTool("read", { path: "pkg/meta.json" })),
    times(7, done),
  ];
  const { report } = await probe(script.flat(), ["--yolo"], project);
  expect(readdirSync(project.cwd)).toEqual([".git"]);
  expect(report.passed).toBe(0);
  expect(report.tasks[4].problem).toContain("Not done in 8 turns");
  expect(report.faults).toEqual({
    malformedCalls: 3,
    callsAsText: 0,
    emptyReplies: 1,
    badPaths: 2,
    missedAnchors: 2,
    badShellSyntax: 1,
  });
});

test.each([
  [reply('{"name":"write","arguments":{}}'), /Calls written as text +12/],
  [failWith(400, { error: { message: "It does not support tools" } }), /FAIL +write-file +.*does not support tools/],
])("a model without native calls is pointed to the text protocol (%#)", async (step, line) => {
  const { stdout } = await runScripted(new Project(), times(12, step), ["models", "probe"]);
  expect(stdout).toMatch(line);
  expect(stdout).toContain("--tool-protocol text");
});

test("a silent model runs out of time", async () => {
  const { report } = await probe(
    times(12, () => {}),
    ["--task-timeout", "0.05"],
  );
  expect(report).toMatchObject({ passed: 0, latencyMs: null });
  expect(report.advice.join()).toContain("--task-timeout");
});

test.each([
  [401, "Wrong key", {}],
  [429, "You exceeded your current quota", { "retry-after": "1800" }],
])("a %d is an error, not a score", async (status, message, headers) => {
  const result = await probe([failWith(status, { error: { message, code: "insufficient_quota" } }, headers)]);
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
});
