import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { launchScripted, processesOf, runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const ARGS = ["--tools", "+codemode", "-p", "Go."];
const script = (code) => callTool("codemode", { code });
const workersOf = (project) => processesOf(project).filter((line) => /^tenon-codemode|--no-node-snapshot/.test(line));

/** Runs each script in the built program, which must then go on to its answer. */
async function resultsOf(scripts, ...args) {
  const project = new Project({ "a.txt": "alpha" });
  const { code, stdout, requests } = await runScripted(
    project,
    [...scripts.map(script), reply("Still here.")],
    [...args, ...ARGS],
  );
  expect([code, stdout]).toEqual([0, "Still here.\n"]);
  await expect.poll(() => workersOf(project)).toEqual([]);
  return requests
    .at(-1)
    .messages.filter(({ role }) => role === "tool")
    .map(({ content }) => content.replace(/^.*\n?/, ""));
}

test("a script has the language and the script API, and nothing of the host or of earlier scripts", async () => {
  const reach = `const error = await tools.read({}).catch((e) => e);
    const handles = [tools.read, text, store, models.classify, agents.run, error, await searchTools("read"), ALL_TOOLS, globalThis];
    return handles.map((it) => it.constructor.constructor === Function && it.constructor.constructor("return typeof process")());`;
  const results = await resultsOf([
    `globalThis.left = 1; Object.prototype.marked = 1`,
    `return [typeof left, typeof marked, typeof process, typeof require, typeof fetch, typeof Buffer, typeof setTimeout, typeof WebAssembly, typeof $0, typeof $1]`,
    reach,
    `await import("node:fs")`,
    `Object.prototype.toJSON = () => ({ __proto__: null, type: "idle" }); text("a")`,
  ]);
  expect(results).toEqual([
    "",
    JSON.stringify(Array(10).fill("undefined")),
    JSON.stringify(Array(9).fill("undefined")),
    expect.stringMatching(/^Script error: .*not supported/i),
    expect.stringContaining("changed how objects become JSON"),
  ]);
});

test("loops and dead ends are script errors, and the next script runs", async () => {
  const loops = [
    `for (;;);`,
    `await tools.read({path: "a.txt"}); for (;;);`,
    `for (;;) await null;`,
    `/(a+)+$/.test("a".repeat(50) + "b")`,
  ];
  expect(
    await resultsOf([...loops, `await new Promise(() => {})`, `return 6 * 7`], "--set", "codemode.computeMs=150"),
  ).toEqual([
    ...loops.map(() => expect.stringMatching(/^Script error: It computed for more than 0.15 s/)),
    expect.stringContaining("nothing can settle"),
    "42",
  ]);
});

test("huge allocations and floods are script errors, and the next script runs", async () => {
  const greedy = [
    `text("before"); new Array(1e8).fill(1.5)`,
    `const all = []; for (;;) all.push(new Array(1e6).fill(1.5))`,
  ];
  expect(
    await resultsOf(
      [...greedy, `new Uint8Array(1e9)`, `text("x".repeat(2e7))`, `return 6 * 7`],
      "--set",
      "codemode.computeMs=600000",
    ),
  ).toEqual([
    "before\nScript error: It ran out of memory (256 MB).",
    "Script error: It ran out of memory (256 MB).",
    expect.stringContaining("allocation failed"),
    expect.stringContaining("Its output passed"),
    "42",
  ]);
});

// npm drops an optional addon that fails to build without a word, so this test is never skipped.
test("the worker has isolated-vm loaded and no keys, and ends when tenon is killed in mid-script", async () => {
  const project = new Project();
  const steps = [script(`await tools.write({path: "started", content: ""}); for (;;);`)];
  const { child } = await launchScripted(project, steps, ["--yolo", ...ARGS], {
    env: { SOME_API_KEY: "not-for-scripts" },
  });
  await expect.poll(() => project.exists("started")).toBe(true);
  const proc = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
  const children = proc(child.pid, `task/${child.pid}/children`).trim().split(" ");
  const hosts = [child.pid, ...children].filter((pid) => /isolated[-_]vm[^/]*\.node$/m.test(proc(pid, "maps")));
  expect(hosts).toEqual([expect.toBeOneOf(children)]);
  expect(proc(hosts[0], "environ")).not.toContain("not-for-scripts");
  expect(workersOf(project)).toHaveLength(1);

  child.kill("SIGKILL");
  await expect.poll(() => workersOf(project)).toEqual([]);
});
