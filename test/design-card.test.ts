import { copyFileSync, cpSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted, samplePlugin, tenon } from "../fixtures/cli.ts";
import { bash, callTool, callTools, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const toolNames = (request) => request.tools.map((tool) => tool.function.name);
const toolResults = (request) => request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

test("a piped diff leads to a read, an edit, a passing test and an answer", async () => {
  const project = new Project({
    "sum.js": "exports.sum = (a, b) => a + b;\n",
    "sum.test.js": "require('assert').equal(require('./sum').sum(2, 3), 5); console.log('passed');\n",
  });
  project.git("add", ".");
  project.git("commit", "-m", "Add sum");
  project.write({ "sum.js": "exports.sum = (a, b) => a - b;\n" });

  const script = [
    callTools(["bash", { command: "node sum.test.js" }], ["read", { path: "sum.js" }]),
    callTool("edit", { path: "sum.js", edits: [{ oldText: "a - b", newText: "a + b" }] }),
    bash("node sum.test.js"),
    reply("Fixed sum.js."),
  ];
  const run = await runScripted(project, script, ["--yes", "-p", "fix the failing test"], {
    stdin: project.git("diff"),
  });

  expect(run).toMatchObject({ code: 0, stdout: "Fixed sum.js.\n" });
  expect(run.requests[0].messages[1].content).toMatch(/^diff --git[^]+a - b;\n+fix the failing test$/);
  expect(toolResults(run.requests[3])).toEqual([
    expect.stringMatching(/AssertionError[^]+Exit code 1/),
    "exports.sum = (a, b) => a - b;\n",
    "Replaced 1 place in sum.js.",
    "passed",
  ]);
  expect(project.git("status", "--porcelain")).toBe("");
});

test("one file outside the repository adds a tool, a flag and a guard", async () => {
  const project = new Project({ "a.js": "// NOTE one\n// NOTE two\n" });
  copyFileSync(samplePlugin("review.ts"), project.path("review.ts"));
  const script = [
    callTools(
      ["count_notes", { path: "a.js" }],
      ["write", { path: "a.js", content: "" }],
      ["write", { path: "b.js", content: "b" }],
    ),
    reply("Reviewed."),
  ];

  const run = await runScripted(project, script, ["--frozen", "a.js", "--extension", "./review.ts", "-p", "review"]);

  expect(run.requests[0].messages[1].content).toBe("review");
  expect(toolResults(run.requests[1])).toEqual([
    "2 notes",
    "Refused by review: a.js is frozen for review.",
    "Wrote b.js.",
  ]);
  expect(project.read("a.js")).toContain("NOTE");
  expect(run.code).toBe(1);
  expect((await tenon(project, ["-e", "./review.ts", "--help"])).stdout).toMatch(
    /--frozen <name> +A file that must not change/,
  );
});

test("--extension turns one built-in on and another off, and a third is replaced", async () => {
  const project = new Project({ "AGENTS.md": "Use tabs.", "a.txt": "quiet" });
  const without = await runScripted(project, [reply("ok")], ["-ne", "-p", "go"]);
  expect(without.requests[0].messages[0].content).not.toContain("Use tabs.");
  expect(toolNames(without.requests[0])).toEqual(["bash", "edit", "read", "write"]);

  const flags = [
    "-ne",
    "--extension",
    "builtin:context-files",
    "--extension=-builtin:bash",
    "-e",
    samplePlugin("shouting-read"),
  ];
  const run = await runScripted(
    project,
    [callTool("read", { path: "a.txt" }), reply("ok")],
    [...flags, "--quiet", "-p", "go"],
  );

  expect(run).toMatchObject({ code: 0, stderr: "" });
  expect(run.requests[0].messages[0].content).toContain("Use tabs.");
  expect(toolNames(run.requests[0])).toEqual(["edit", "write", "read"]);
  expect(toolResults(run.requests[1])).toEqual(["QUIET"]);
});

test.each([
  ["by --frontend", ["--frontend", "lines", "-p"]],
  ["by being the last default in the list", []],
  [
    "with no built-in frontend loaded",
    ["--bare", "-e", "builtin:openai-chat", "-e", "builtin:bash", "-e", "builtin:permissions"],
  ],
])("a third-party frontend takes over %s", async (_, flags) => {
  const project = new Project();
  cpSync(samplePlugin("line-frontend"), project.path("../frontend"), { recursive: true });

  const run = await runScripted(
    project,
    [bash("touch made"), reply("Made it.")],
    ["-e", "../frontend", ...flags, "--permission-mode", "ask", "make", "it"],
  );

  expect(run).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^(tenon: warning: Commands are not sandboxed.*\n)?$/),
    stdout: "question: Allow bash? Allow once\ncall: bash\nanswer: Made it.\n",
  });
  expect(project.exists("made")).toBe(true);
});

test("a project's own plugin list applies only once it is trusted, and until it changes", async () => {
  const project = new Project({
    ".tenon/settings.json": { plugins: ["../tools/review.ts", "-builtin:bash"] },
    "tools/review.ts": `import "./mark.ts"; export { default } from "./real.ts";`,
    "tools/mark.ts": `import { writeFileSync } from "node:fs"; writeFileSync("ran", "");`,
  });
  copyFileSync(samplePlugin("review.ts"), project.path("tools/real.ts"));
  const attempt = async (...flags) => {
    const { requests, stderr } = await runScripted(project, [reply("ok")], [...flags, "-p", "go"]);
    return { tools: toolNames(requests[0]), stderr };
  };
  const ignored = [
    "bash",
    "edit",
    "memory",
    "model_policy",
    "model_upgrade",
    "read",
    "search_sessions",
    "write",
    "pr_watch",
    "create_task",
  ];
  const applied = { tools: [...ignored.slice(1), "count_notes"], stderr: "" };

  expect(await attempt("--yolo", "--yes")).toEqual({ tools: ignored, stderr: expect.stringContaining("tenon trust") });
  await tenon(project, ["--help"]);
  expect(project.exists("ran")).toBe(false);

  expect(await attempt("-a")).toEqual(applied);
  expect((await attempt()).tools).toEqual(ignored);

  expect(await tenon(project, ["trust"])).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("tools/mark.ts"),
  });
  expect(await attempt()).toEqual(applied);
  expect(await attempt("-na")).toEqual({ tools: ignored, stderr: "" });

  project.write({ "tools/mark.ts": "// A file that the plugin imports has changed." });
  expect(await attempt()).toEqual({ tools: ignored, stderr: expect.stringContaining("changed since you trusted it") });
});
