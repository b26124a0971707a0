import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonLines, runScripted, tenon, TENON } from "../fixtures/cli.ts";
import { callTool, reply } from "../fixtures/model/script.ts";
import { logOf, pluginCode, pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";
import { packageJson, ROOT } from "./build/source-tree.ts";

const greeter = pluginFiles(
  "greeter",
  {
    settings: { greeting: { type: "string", default: "Hello" } },
    contributes: {
      flags: { loud: { type: "boolean", description: "Shout" } },
      commands: {
        greet: {
          description: "Greet someone",
          args: "<name>",
          flags: { title: { type: "string", description: "A title" } },
        },
      },
    },
  },
  `log("ran");
  ctx.contribute(api.definePoint("commands"), "greet", { run(scope) {
    const use = (name) => scope.use(api.defineService(name));
    const [name] = use("args").positionals;
    if (name === "nobody") throw new Error("boom");
    use("terminal").stdout.write([use("settings").get({ name: "greeting" }), use("args").string("title"), name, cwd].join("|"));
    return 3;
  } });`,
);

test("--version works even when the settings do not", async () => {
  const run = await tenon(new Project({ "../home/settings.json": "{" }), ["--version"]);
  expect(run).toMatchObject({ code: 0, stdout: `${packageJson.version}\n`, stderr: "" });
});

test("help shows a plugin's flags and commands without running it", async () => {
  const project = new Project(greeter);
  expect((await tenon(project, ["-h"])).stdout).toMatch(
    /greet <name> +Greet someone[^]+Flags of greeter:\n +--loud +Shout/,
  );
  expect((await tenon(project, ["greet", "--help"])).stdout).toMatch(/^Usage: tenon greet <name>[^]+--title/);
  expect((await tenon(project, ["-e", "./absent.ts", "-h"])).stderr).toContain("absent.ts");
  expect(logOf(project)).toEqual([]);
});

test("a plugin's command gets its words as typed, --set and --cwd, and decides the exit code", async () => {
  const project = new Project({ ...greeter, "sub/file": "" });
  const run = await tenon(project, ["greet", "007", "--title", "1e3", "--set", "greeting=true", "--cwd", "sub"]);
  expect(run).toMatchObject({ code: 3, stdout: `true|1e3|007|${project.path("sub")}`, stderr: "" });
});

test("a command that throws is named, and only --debug shows activations and the stack", async () => {
  const project = new Project(greeter);
  const run = await tenon(project, ["greet", "nobody"]);
  expect(run).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^tenon: .*of greeter failed: boom\n.*--debug.*\n$/),
  });
  expect((await tenon(project, ["greet", "nobody", "--debug"])).stderr).toMatch(/activated greeter[^]+ at .*index\.ts/);
});

test("with -p, the name of a command is a prompt", async () => {
  const run = await runScripted(new Project(), [reply("ok")], ["-p", "trust"]);
  expect(run.requests[0].messages[1].content).toBe("trust");
});

test("plugins load from every kind of module, and what they print stays out of stdout", async () => {
  const says = (name) => `definePlugin(() => console.log("${name}"))`;
  const esm = (name) => `import { definePlugin } from "tenon/plugin-api"; export default ${says(name)};`;
  const cjs = (name) => `const { definePlugin } = require("tenon/plugin-api"); module.exports = ${says(name)};`;
  const modules = { "a.ts": esm, "b.js": esm, "c.mjs": esm, "d.cjs": cjs, "e.js": cjs, "f.mts": esm };
  const project = new Project();
  for (const [name, code] of Object.entries(modules)) project.write({ [`../home/plugins/${name}`]: code(name) });

  const run = await runScripted(project, [reply("ok")], ["--mode", "json", "go"]);

  expect(run).toMatchObject({ code: 0, stderr: `${Object.keys(modules).join("\n")}\n` });
  expect(jsonLines(run.stdout).length).toBeGreaterThan(3);
});

async function statesOf(project, ...flags) {
  const { stdout } = await tenon(project, ["plugin", "list", "--json", ...flags]);
  return Object.fromEntries(JSON.parse(stdout).map(({ name, state }) => [name, state]));
}

test.each([
  [[], { greeter: "on", "builtin:context-files": "on", "builtin:bash": "on" }],
  [["-ne"], { "builtin:context-files": "off", "builtin:bash": "on" }],
  [["--bare", "-e", "builtin:bash"], { "builtin:bash": "on", "builtin:processes": "on", "builtin:read": "off" }],
  [["--disable", "processes", "-e", "-greeter"], { greeter: "off", "builtin:bash": "skipped" }],
])("plugin list with %j", async (flags, expected) => {
  const project = new Project(greeter);
  const states = await statesOf(project, ...flags);
  expect(states).toMatchObject(expected);
  expect(states.greeter).toBe(expected.greeter);
  expect(logOf(project)).toEqual([]);
});

test("plugin info shows the manifest", async () => {
  const project = new Project(greeter);
  expect((await tenon(project, ["plugin", "info", "greeter"])).stdout).toMatch(/commands +greet\nsettings +greeting/);
  const { stdout } = await tenon(project, ["plugin", "info", "bash", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ name: "builtin:bash", state: "on", manifest: { needs: ["processes"] } });
});

test.each([[[]], [["--local"]]])("plugin enable and disable %j last, and keep the project trusted", async (flags) => {
  const project = new Project({ "a.ts": pluginCode() });
  for (const [verb, target, state] of [
    ["enable", "./a.ts", "on"],
    ["disable", "a", "off"],
    ["enable", "a", "on"],
  ]) {
    expect(await tenon(project, ["plugin", verb, target, ...flags])).toMatchObject({ code: 0, stderr: "" });
    expect((await statesOf(project)).a).toBe(state);
  }
  const [file, spec] = flags.length > 0 ? [".tenon", "../a.ts"] : ["../home", project.path("a.ts")];
  expect(JSON.parse(project.read(`${file}/settings.json`)).plugins[0]).toBe(spec);
});

test.each([
  ["is gone", { "../home/settings.json": { plugins: ["./gone.ts"] } }],
  ["has a bad manifest", { "../home/plugins/a/plugin.json": {} }],
])("when a listed plugin %s, the list still shows, with a command that mends it", async (_, files) => {
  const project = new Project(files);
  const broken = await tenon(project, ["plugin", "list"]);
  expect(broken).toMatchObject({ code: 2, stdout: expect.stringMatching(/builtin:bash +on/) });

  await tenon(project, /without it: tenon (.*)/.exec(broken.stderr)[1].split(" "));
  expect(await tenon(project, ["plugin", "list"])).toMatchObject({ code: 0, stderr: "" });
});

test("trust can be given and withdrawn, and -a and -na override it for one run", async () => {
  const project = new Project({ ".tenon/settings.json": { plugins: ["-builtin:ls"] } });
  const applies = async (...flags) => (await statesOf(project, ...flags))["builtin:ls"] === "off";
  expect([await applies(), await applies("-a")]).toEqual([false, true]);

  const { stdout } = await tenon(project, ["trust", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ trusted: true, files: [project.path(".tenon/settings.json")] });
  expect([await applies(), await applies("-na")]).toEqual([true, false]);

  await tenon(project, ["trust", "--revoke"]);
  expect(await applies()).toBe(false);
});

test("a slip in a command's first word is not sent to the model", async () => {
  const run = await runScripted(new Project(), [], ["plugins", "list"]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean plugin list?"), requests: [] });
});

test("a deleted working directory is named as the cause", async () => {
  const command = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "-", process.execPath, TENON];
  const run = await tenon(new Project(), ["-p", "go"], { command });
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("directory has been deleted") });
});

const frontend = (value) => `ctx.contribute(api.definePoint("frontends"), "mine", ${value});`;

test.each([
  ["never settles", frontend("{ run: () => new Promise(() => {}) }"), "never settles"],
  ["is a function", frontend("() => {}"), 'frontend "mine" of a failed: it must be an object'],
  ["returns no exit code", frontend("{ run: () => 256 }"), "but returned 256"],
  ["throws", frontend("{ run() { throw new Error('boom'); } }"), 'frontend "mine" of a failed: boom'],
  [
    "leaves a rejection behind as it loads",
    `Promise.reject(new Error("boom")); await new Promise(setImmediate); ${frontend("{ run: () => log('ran') }")}`,
    "Uncaught error: boom",
  ],
])("a frontend that %s fails with one message", async (_, code, message) => {
  const project = new Project({ "a.ts": pluginCode(code) });
  const run = await tenon(project, ["-e", "./a.ts", "--frontend", "mine"]);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/^tenon: .*\n.*\n$/) });
  expect(run.stderr).toContain(message);
  expect(logOf(project)).toEqual([]);
});

test("a run whose tool never settles is not reported as done", async () => {
  const tool = `{ description: "Waits", input: { type: "object" }, run: () => new Promise(() => {}) }`;
  const project = new Project({ "a.ts": pluginCode(`ctx.contribute(api.definePoint("tools"), "wait", ${tool});`) });
  const run = await runScripted(project, [callTool("wait", {})], ["-e", "./a.ts", "--yolo", "--summary-json", "go"]);
  expect(run.code).toBe(1);
  expect(JSON.parse(run.stdout)).toMatchObject({ status: "failed", error: { code: "stuck" } });
});

test("the samples in the plugin manual work together", async () => {
  const samples = [...readFileSync(join(ROOT, "docs/plugins.md"), "utf8").matchAll(/```ts\n([^]*?)```/g)];
  const project = new Project(Object.fromEntries(samples.map(([, code], n) => [`../home/plugins/p${n}.ts`, code])));
  const script = [callTool("greet", { name: "you" }), callTool("write", { path: "a.lock", content: "" }), reply("ok")];
  const run = await runScripted(project, script, ["--frontend", "plain", "--greeting", "Hi", "go"]);
  expect(run).toMatchObject({ code: 0, stdout: "ok\n", stderr: "" });
  expect(JSON.stringify(run.requests[2])).toMatch(/Hi, you\..*Lock files are generated/);
});

test("disabling a mistyped path is an error", async () => {
  const run = await tenon(new Project(), ["plugin", "disable", "./absent.ts"]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no plugin "./absent.ts"') });
});
