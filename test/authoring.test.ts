import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Ajv2019 } from "ajv/dist/2019.js";
import { expect, test } from "vitest";
import { ROOT } from "../cli/build/source-tree.ts";
import { tenon } from "../fixtures/cli.ts";
import { startModel } from "../fixtures/model/server.ts";
import { pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";

// The kit as it is published.
const { callTool, reply, runPlugin } = await import(join(ROOT, "dist/testing.mjs"));

const example = (name = "") => join(ROOT, "docs/examples", name);
const done = reply("Done.");

test("every example is valid", async () => {
  const names = readdirSync(example());
  const others = names.slice(1).flatMap((name) => ["-e", example(name)]);
  const run = await tenon(new Project(), ["plugin", "validate", "--json", example(names[0]), ...others]);
  expect(JSON.parse(run.stdout)).toEqual({ valid: true, plugins: [...names.slice(1), names[0]], problems: [] });
});

test.each([
  [
    "count-lines",
    { files: { a: "1\n2\n" }, model: [callTool("count_lines", { path: "a" }), done] },
    { toolResults: ["2"] },
  ],
  [
    "protect-files",
    {
      settings: { protectedEndings: [".gen"] },
      files: { "a.gen": "old" },
      model: [callTool("write", { path: "a.gen", content: "" }), done],
    },
    { files: { "a.gen": "old" }, toolResults: [expect.stringContaining("is generated")] },
  ],
  [
    "hide-emails",
    { files: { a: "to: a@example.com" }, model: [callTool("read", { path: "a" }), done] },
    { toolResults: [expect.stringContaining("to: [email]")] },
  ],
  ["where", { args: ["where"] }, { code: 0, stdout: expect.stringMatching(/\/project\n$/) }],
  [
    "tool-log",
    { env: { TENON_HOME: "state" }, model: [callTool("read", { path: "absent" }), done] },
    { files: { "state/data/tool-log/calls.log": "read failed\n" } },
  ],
])("the example %s does its job", async (name, options, expected) => {
  expect(await runPlugin(example(name), options)).toMatchObject(expected);
});

test.each([
  ["answer-language", ["--language", "Welsh", "-p", "hi"], "Answer in Welsh."],
  ["explain", ["-p", "/explain the build"], "Explain the build to someone"],
])("the example %s reaches the model", async (name, args, text) => {
  expect(JSON.stringify((await runPlugin(example(name), { args, model: [done] })).requests)).toContain(text);
});

test("the example gateway is a provider", async () => {
  const model = await startModel([done]);
  const env = { GATEWAY_URL: model.baseUrl, GATEWAY_KEY: "gateway-key" };
  await tenon(new Project(), ["-e", example("gateway"), "--model", "gateway/any", "-p", "hi"], { env });
  expect(model.requests[0].headers.authorization).toBe("Bearer gateway-key");
});

test("the kit fails a run that outlasts its script", async () => {
  await expect(runPlugin(example("where"))).rejects.toThrow("no more steps");
});

test("a new plugin is valid and works, and overwrites nothing", async () => {
  const project = new Project();
  await tenon(project, ["plugin", "new", "words"]);
  expect(await tenon(project, ["plugin", "validate", "words"])).toMatchObject({ code: 0, stdout: "words is valid.\n" });
  const model = [callTool("count_words", { text: "a b" }), done];
  expect((await runPlugin(project.path("words"), { model })).toolResults).toEqual(["2"]);
  for (const name of ["words", "Two Words"]) expect((await tenon(project, ["plugin", "new", name])).code).toBe(2);
});

test("validate names all that differs from the manifest or outlives disposal", async () => {
  const manifest = {
    hooks: ["input"],
    contributes: { tools: ["absent"] },
    settings: { size: { type: "number", default: "big" } },
  };
  const body = `setInterval(() => {}, 1000); process.on("SIGUSR2", () => {}); ctx.onDispose(() => { throw new Error("stuck"); });`;
  const project = new Project({
    ...pluginFiles("a", manifest, body, "."),
    ...pluginFiles("b", {}, `ctx.on(api.defineNotice("x"), () => {});`, "."),
  });
  const run = await tenon(project, ["plugin", "validate", "a", "--json"]);
  const expected = [
    /hook "input"/,
    /"absent" in tools/,
    /default of size/,
    /failed to stop: stuck/,
    /a timer/,
    /SIGUSR2/,
  ];
  expect([run.code, JSON.parse(run.stdout).problems]).toEqual([1, expected.map((text) => expect.stringMatching(text))]);
  expect((await tenon(project, ["plugin", "validate", "b"])).stdout).toContain("manifest does not list");
});

test("plugin list --timings loads each plugin and says how long that took", async () => {
  const project = new Project(pluginFiles("a", {}, `log("ran");`));
  const plugins = JSON.parse((await tenon(project, ["plugin", "list", "--timings", "--json"])).stdout);
  expect(plugins.filter(({ state, loadMs }) => state !== "on" || typeof loadMs !== "number")).toEqual([]);
  expect(project.read("log")).toBe("ran\n");
});

test("the settings schema covers the built-ins and the user's plugins", async () => {
  const { stdout } = await tenon(new Project(), ["config", "schema", "-e", example("protect-files")]);
  const isValid = new Ajv2019({ strict: false, logger: false }).compile(JSON.parse(stdout));
  const samples = [
    { packages: ["npm:a"], protectedEndings: [".x"] },
    { protectedEndings: 1 },
    { pluginTimeoutMs: 0 },
    { typo: 1 },
  ];
  expect(samples.map((sample) => isValid(sample))).toEqual([true, false, false, false]);
});
