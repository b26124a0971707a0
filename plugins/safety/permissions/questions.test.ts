import { Permissions } from "tenon/plugin-api/permissions";
import { Sandbox } from "tenon/plugin-api/sandbox";
import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { Project } from "../../../fixtures/project.ts";

/** Effects are only judged here. Nothing is run or contacted. */
async function asking(answer, { project = new Project(), args = [], status = { active: true } } = {}) {
  const app = await bootFixture({ project, args });
  const questions = [];
  const select = async (question) => (questions.push(question), answer);
  const { scope } = await app.open({
    setUp(session) {
      session.provide(Ui, { select });
      session.provide(Sandbox, { status: async () => status });
    },
  });
  const permissions = await scope.load(Permissions);
  const allows = async (effect) =>
    !(await permissions.request({ name: "bash", effects: [effect], signal: new AbortController().signal }, scope));
  return { ...app, questions, allows };
}
const net = (host) => ({ kind: "net", host });
const run = (command, access) => ({ kind: "run", shell: "bash", command, access });

test.each([
  ["Allow once", true, 2],
  ["Allow for this session", true, 1],
  ["Refuse", false, 2],
])("%s answers concurrent requests for a host together", async (answer, allowed, asked) => {
  const { allows, questions, project } = await asking(answer);
  expect(await Promise.all([1, 2, 3].map(() => allows(net("a.test"))))).toEqual([allowed, allowed, allowed]);
  await allows(net("a.test"));
  expect([questions.length, project.exists(".tenon")]).toEqual([asked, false]);
});

test("one answer covers a registry's hosts, and always lasts into the next run", async () => {
  const { allows, questions, project } = await asking("Always allow");
  await Promise.all([allows(net("pypi.org")), allows(net("files.pythonhosted.org"))]);
  expect(questions).toHaveLength(1);
  await allows(net("a.test"));

  expect(project.exists(".tenon")).toBe(false);
  const next = await asking("Refuse", { project });
  expect([await next.allows(net("pypi.org")), await next.allows(net("b.a.test"))]).toEqual([true, false]);
});

test("always holds in one project only, is listed, and can be revoked", async () => {
  const { allows, project } = await asking("Always allow", { project: new Project({ "../other/keep": "" }) });
  await allows(net("a.test"));
  const listed = async (...args) =>
    JSON.parse((await tenon(project, [...args, "permissions", "list", "--json"])).stdout).rules;

  expect(await listed()).toEqual([{ effect: "allow", rule: "net(a.test)", source: "always" }]);
  expect(await listed("--cwd", "../other")).toEqual([]);
  await tenon(project, ["permissions", "revoke", "net(a.test)"]);
  expect(await listed()).toEqual([]);
});

test("a saved command is allowed as it was, and no wider", async () => {
  const { allows, project } = await asking("Always allow", { args: ["--permission-mode", "ask"] });
  await allows(run("node a*.js && ls"));
  const next = await asking("Refuse", { project, args: ["--permission-mode", "ask"] });
  expect([await next.allows(run("node a*.js")), await next.allows(run("node ab.js"))]).toEqual([true, false]);
});

test.each([
  [[], run("$anything; rm -rf build"), true],
  [["--deny", "bash(rm *)"], run("$anything"), false],
  [["--set", "permissions.ask=bash(git push *)"], run("git -C . push"), false],
  [["--yes", "--allow", "bash"], run("ls", { unsandboxed: true }), false],
  [["--yes", "--allow", "write(/**)"], run("ls", { paths: ["../x"] }), false],
  [["--allow", "bash"], run("ls", { ports: [3000] }), false],
  [["--yes"], run("ls", { ports: [3000] }), true],
  [["--allow", "net(localhost:3000)"], run("ls", { ports: [3000] }), true],
  [["--allow", "bash"], net("a.test"), false],
  [["--allow", "net(*.A.test)"], net("x.a.test"), true],
  [["--allow", "net(*.a.test)"], net("xa.test"), false],
  [["--yolo", "--deny", "net(a.test)"], net("a.test."), false],
  [["--allow", "bash"], { ...run("1"), shell: "powershell" }, true],
  [["--allow", "bash", "--permission-mode", "ask"], { ...run("1"), shell: "powershell" }, false],
  [["--yolo", "--deny", "bash(rm *)"], { ...run("rm x"), shell: "powershell" }, false],
])("in a sandbox, with %j, %j is allowed: %s", async (args, effect, allowed) => {
  expect(await (await asking("Refuse", { args })).allows(effect)).toBe(allowed);
});

test("without a sandbox, auto says so once and asks about commands", async () => {
  const { allows, warnings } = await asking("Refuse", { status: { active: false, reason: "Why.", remedy: "How." } });
  expect([await allows(run("ls")), await allows(run("make")), await allows(run("ls >x"))]).toEqual([
    true,
    false,
    false,
  ]);
  expect(warnings).toEqual([expect.stringContaining("Why. How.")]);
});

test("rules are saved, listed with their sources and revoked", async () => {
  const project = new Project();
  const permissions = (...args) => tenon(project, ["permissions", ...args]);
  await permissions("approve", "bash(git *)");
  await permissions("approve", "net(npm)", "--persist", "user");

  expect(JSON.parse((await permissions("list", "--json", "--deny", "merge")).stdout).rules).toEqual([
    { effect: "deny", rule: "merge", source: "--deny" },
    { effect: "allow", rule: "net(npm)", source: "user" },
    { effect: "allow", rule: "bash(git *)", source: "local" },
  ]);
  expect((await permissions("revoke", "bash(git *)")).code).toBe(0);
  expect((await permissions("revoke", "bash(git *)")).code).toBe(1);
  expect(await permissions("list")).toMatchObject({ stdout: "Mode: auto\nallow  net(npm)  user\n", stderr: "" });
  project.write({ ".tenon/settings.json": {} });
  expect(await permissions("approve", "edit")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("tenon trust"),
  });
});

test("always, for a bash that states no effects, allows nothing to one that does", async () => {
  const unknown = { kind: "unknown" };
  const { allows, project } = await asking("Always allow");
  expect(await allows(unknown)).toBe(true);
  const later = await asking("Refuse", { project, status: { active: false } });
  expect([await later.allows(unknown), await later.allows(run("touch a"))]).toEqual([true, false]);
  const denied = await asking("Allow once", { project, args: ["--deny", "bash:unstated"] });
  expect([await denied.allows(unknown), await denied.allows(run("ls"))]).toEqual([false, true]);
});
