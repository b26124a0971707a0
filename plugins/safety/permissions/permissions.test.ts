import { symlinkSync } from "node:fs";
import { Executor, Tools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { bash, callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const NO_SANDBOX = ["--permission-mode", "ask"];
const MODES = { none: [], yes: ["--yes"], yolo: ["--yolo"] };

function projectWithLinks() {
  const project = new Project({
    "sub/f": "inside",
    "../outside/f": "outside",
    "../home/note": "state",
    ".git/description": "",
  });
  const links = {
    "to-directory": "../outside",
    "to-file": "../outside/f",
    dangling: "../outside/new",
    "dangling-directory": "../absent",
    chain: "dangling",
    "to-git": ".git",
    "to-sub": "sub",
    "look\u202falike": "../outside/f",
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, project.path(path));
  return project;
}

/** The modes in which a write reaches the disk. */
async function modesThatWrite(path, landsAt = path) {
  const modes = [];
  for (const [mode, args] of Object.entries(MODES)) {
    const app = await bootFixture({ project: projectWithLinks(), args });
    await app.call("write", { path, content: "written" });
    if (app.project.exists(landsAt) && app.project.read(landsAt) === "written") modes.push(mode);
  }
  return modes;
}

test.each(["new", "to-sub/f", "../project/new", ".gitignore", ".github/x"])(
  "writing %s needs nothing",
  async (path) => {
    expect(await modesThatWrite(path)).toEqual(["none", "yes", "yolo"]);
  },
);

test.each([
  ["../x", "../x"],
  ["sub/../../x", "../x"],
  ["../project-2/x", "../project-2/x"],
  ["to-file", "../outside/f"],
  ["to-directory/deep/new", "../outside/deep/new"],
  ["dangling", "../outside/new"],
  ["dangling-directory/new", "../absent/new"],
  ["chain", "../outside/new"],
  ["look alike", "../outside/f"],
])("writing %s, which is outside, needs --yes", async (path, landsAt) => {
  expect(await modesThatWrite(path, landsAt)).toEqual(["yes", "yolo"]);
});

test.each([
  ".git/hooks/pre-commit",
  ".git/config",
  ".GIT/config",
  "sub/.git",
  "to-git/config",
  ".tenon/settings.json",
  "../home/settings.json",
  "../outside/.git/config",
])("writing %s, which is protected, needs --yolo", async (path) => {
  expect(await modesThatWrite(path)).toEqual(["yolo"]);
});

test.each([
  ["read", { path: "to-file" }, "--yes"],
  ["ls", { path: ".." }, "--yes"],
  ["grep", { pattern: ".", path: "to-directory" }, "--yes"],
  ["find", { pattern: "*", path: "../outside" }, "--yes"],
  ["edit", { path: "to-file", oldText: "outside", newText: "x" }, "--yes"],
  ["powershell", { command: "1" }, "--yes"],
  ["read", { path: "../home/note" }, "--yolo"],
])("%s %j needs %s", async (tool, input, flag) => {
  const app = await bootFixture({ project: projectWithLinks(), args: ["--tools", tool, ...NO_SANDBOX] });
  expect((await app.call(tool, input)).details.refused.remedy).toContain(flag);
});

test("a search does not follow links out of the workspace", async () => {
  const app = await bootFixture({ project: projectWithLinks(), args: ["--tools", "grep"] });
  expect((await app.call("grep", { pattern: "side" })).text).toBe("sub/f:1:inside");
});

test("a link that an earlier call of the same reply makes is seen", async () => {
  const calls = callTools(["bash", { command: "ln -s .git door" }], ["write", { path: "door/x", content: "" }]);
  const app = await bootFixture({ args: ["--yes"], model: [calls, reply("ok")] });

  expect((await app.prompt()).toolResults[1].text).toContain("protected");
  expect(app.project.exists(".git/x")).toBe(false);
});

test.each([
  ["Allow once", true],
  ["Refuse", false],
  [undefined, false],
])("under --yes a person is still asked about a protected path; the answer %s", async (answer, written) => {
  const app = await bootFixture({
    args: ["--yes"],
    model: [callTool("write", { path: ".git/x", content: "" }), reply("ok")],
  });
  const session = await app.open({ setUp: (scope) => void scope.provide(Ui, { select: async () => answer }) });

  await session.prompt("go");

  expect(app.project.exists(".git/x")).toBe(written);
});

test.each([
  ["--allow 'bash(touch x)' or --yes", NO_SANDBOX, bash("touch x"), "x"],
  ["--yolo", ["--yes"], callTool("write", { path: ".git/x", content: "" }), ".git/x"],
])(
  "with nobody to ask, the call is refused, stderr names %s and the exit code is 1",
  async (flag, args, call, path) => {
    const project = new Project();

    const { code, stderr, requests } = await runScripted(project, [call, reply("Refused.")], [...args, "-p", "go"]);

    expect([code, project.exists(path)]).toEqual([1, false]);
    expect(stderr).toContain(flag);
    expect(requests[1].messages.at(-1).content).toContain("Nobody is here to approve");
  },
);

test.each([{ yolo: true }, { permissions: { assumeYes: true } }])(
  "even a trusted project cannot set %j",
  async (settings) => {
    const project = new Project({ ".tenon/settings.json": settings });
    const { stderr } = await runScripted(project, [bash("touch x"), reply("ok")], [...NO_SANDBOX, "-a", "-p", "go"]);
    expect(project.exists("x")).toBe(false);
    expect(stderr).toContain("settings.json");
  },
);

test.each([
  [[], [false, true, true, true]],
  [["--yolo"], [false, false, false, false]],
])("without a permissions plugin, and with %j, only reads in the workspace are sure to run", async (args, refused) => {
  const calls = callTools(
    ["read", { path: "sub/f" }],
    ["read", { path: "to-file" }],
    ["write", { path: "x", content: "" }],
    ["bash", { command: "true" }],
  );
  const app = await bootFixture({
    project: projectWithLinks(),
    args: ["--disable", "permissions", ...args],
    model: [calls, reply("ok")],
  });

  expect((await app.prompt()).toolResults.map(({ text }) => text.includes("No permissions plugin"))).toEqual(refused);
  expect(app.project.exists("x")).toBe(!refused[2]);
});

test("what git's hooks and config lead to is protected, by either name", async () => {
  const project = new Project({ "scripts/hooks/a": "", "lint.sh": "", "mine.ts": "export default () => {};" });
  symlinkSync("../scripts/hooks", project.path(".git/hooks"));
  symlinkSync("../../lint.sh", project.path("scripts/hooks/pre-push"));
  project.git("config", "core.hooksPath", "husky");
  const app = await bootFixture({ project, args: ["--yes", "--allow", "write(/**)", "-e", "./mine.ts"] });

  for (const path of [".git/hooks/b", "scripts/hooks/b", "lint.sh", "husky/pre-commit", "sub/HEAD", "mine.ts"])
    expect((await app.call("write", { path, content: "x" })).text).toContain("which is protected");
  expect((await app.call("write", { path: "scripts/b", content: "x" })).isError).toBe(false);
});

test.each([
  [[], "read", ".env", false],
  [["--yes"], "read", "sub/.ENV.local", false],
  [["--yes"], "read", "odd\ndir/server.pem", false],
  [["--yes"], "read", "../user/.npmrc", false],
  [["--yes"], "write", ".env", false],
  [[], "read", ".npmrc", true],
  [[], "read", ".env.example", true],
  [["--allow", "read", "--allow", "read(./**)"], "read", ".env", false],
  [["--allow", "read(.env)"], "read", ".env", true],
  [["--allow", "read(../outside)"], "read", "../outside/f", true],
  [["--allow", "read(f)"], "read", "../outside/f", false],
  [["--allow", "write"], "write", "../outside/f", false],
  [["--add-dir", "../outside"], "write", "../outside/f", true],
  [["--yolo"], "read", ".env", true],
  [["--yolo", "--deny", "Read(.env*)"], "read", ".env.example", false],
  [["--yolo", "--deny", "read(./to-sub)"], "read", "sub/f", false],
  [["--yolo", "--deny", "read(sub/**)"], "write", "to-sub/new", false],
  [["--yolo", "--deny", "write"], "write", "new", false],
  [["--set", "permissions.ask=read(sub)", "--allow", "read"], "read", "sub/f", false],
  [["--permission-mode", "ask"], "write", "new", false],
  [["--permission-mode", "ask", "--allow", "write(./src/**)"], "write", "src/new", true],
  [["--permission-mode", "plan", "--yes", "--allow", "write"], "write", "new", false],
  [["--permission-mode", "plan"], "read", "sub/f", true],
  [["--permission-mode", "dont-ask", "--yes"], "read", "../outside/f", false],
])("with %j, %s of %j runs: %s", async (args, tool, path, runs) => {
  const files = tool === "read" ? { [path]: "text" } : {};
  const app = await bootFixture({ project: projectWithLinks(), files, args });
  const result = await app.call(tool, { path, ...(tool === "write" && { content: "" }) });
  expect([result.isError, result.details?.refused === undefined]).toEqual([!runs, runs]);
});

test("a search leaves out guarded files, and counts them whether they match or not", async () => {
  const files = { a: "KEY=a", ".env": "KEY=b", "k.pem": "", ".env.example": "KEY=", "node_modules/x/no": "KEY=c" };
  const app = await bootFixture({ files, args: ["--tools", "grep", "--yes", "--deny", "read(no)"] });

  expect((await app.call("grep", { pattern: "KEY" })).text).toMatch(/^.env.example:1:KEY=\na:1:KEY=a\n.*searched: 3\./);
  expect((await app.call("grep", { pattern: "KEY", path: ".env" })).text).toContain("a secret file");
});

test("a denied file is out of reach by every route, under --yolo", async () => {
  const project = new Project({ ".env": "KEY=hunter2" });
  const args = ["--yolo", "--deny", "read(.env)", "--tools", "+grep"];
  const app = await bootFixture({ project, args });
  (await app.session()).scope.contribute(Tools, "nest", {
    description: "Reads through the executor.",
    input: { type: "object" },
    async run(_, { scope, signal, callId }) {
      const calls = [{ type: "toolCall", id: "inner", name: "read", arguments: { path: ".env" } }];
      return {
        text: JSON.stringify(await scope.use(Executor).execute(calls, { scope, signal, parentCallId: callId })),
      };
    },
  });
  const shell = ["cat .env", "cat <.env", "cat .e*", "grep -r KEY", "base64 ./.env"].map((command) => [
    "bash",
    { command },
  ]);
  for (const [tool, input] of [["nest", {}], ["edit", { path: ".env", oldText: "K", newText: "k" }], ...shell])
    expect((await app.call(tool, input)).text).toContain("The deny rule read(.env)");
  expect((await app.call("grep", { pattern: "KEY" })).text).toMatch(/^No matches/);

  const denied = await runScripted(project, [], [...args, "-p", "@.env", "go"]);
  expect(denied).toMatchObject({ code: 1, requests: [], stderr: expect.stringContaining("deny rule") });
  const named = await runScripted(project, [reply("ok")], ["-p", "@.env", "go"]);
  expect(JSON.stringify(named.requests)).toContain("KEY=");
});

test("a project adds to the deny rules and cannot empty them, and its allow rules need trust", async () => {
  const project = new Project({
    "../home/settings.json": { permissions: { deny: ["write(a)"] } },
    ".tenon/settings.json": { permissions: { deny: [], allow: ["write"] } },
  });
  const refused = async (args, path) => {
    const app = await bootFixture({ project, args: [...NO_SANDBOX, ...args] });
    return (await app.call("write", { path, content: "" })).isError;
  };
  expect([await refused([], "b"), await refused(["-a"], "b"), await refused(["-a"], "a")]).toEqual([true, false, true]);
});

test.each([
  "bash(git *",
  "bash()",
  "bsh(rm *)",
  "bash(rm:*)",
  "bash(git push:*)",
  "net(https://a.test)",
  "read(a),read(b)",
  "merge(x)",
])("the rule %s is exit 2, before any request", async (rule) => {
  const run = await runScripted(new Project(), [reply("ok")], ["--yolo", "--deny", rule, "-p", "go"]);
  expect(run).toMatchObject({ code: 2, requests: [], stderr: expect.stringContaining(rule) });
});

test("in dont-ask a refusal is shown and the run succeeds; only such a mode is in the prompt", async () => {
  const script = [callTool("write", { path: "../x", content: "" }), reply("ok")];
  const run = await runScripted(new Project(), script, [
    "--permission-mode",
    "dont-ask",
    "--allow",
    "merge",
    "-p",
    "go",
  ]);
  const usual = await runScripted(new Project(), [reply("ok")], ["-p", "go"]);

  expect(run).toMatchObject({ code: 0, stdout: "ok\n", stderr: expect.stringContaining("dont-ask") });
  expect([run, usual].map(({ requests }) => requests[0].messages[0].content.includes("approval"))).toEqual([
    true,
    false,
  ]);
});

test("a refused request fails a headless run, though no call was refused", async () => {
  const plugin = `import { Permissions } from "tenon/plugin-api/permissions";
    import { ToolGuard } from "tenon/plugin-api/tools";
    export default (ctx) => void ctx.on(ToolGuard, async ({ signal }, scope) => {
      await (await scope.load(Permissions)).request({ name: "x", effects: [{ kind: "net", host: "a.test" }], signal }, scope);
    });`;
  const script = [callTool("read", { path: "p.ts" }), reply("ok")];
  const run = await runScripted(new Project({ "p.ts": plugin }), script, ["-e", "./p.ts", "-p", "go"]);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow 'net(a.test)'") });
});
