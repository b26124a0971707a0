import { BuiltInRoles, Roles } from "tenon/plugin-api/roles";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const toolNames = (app) => app.model.requests.at(-1).body.tools.map((tool) => tool.function.name);
const write = callTool("write", { path: "a.txt", content: "a" });

test("plan changes nothing, even under --yolo", async () => {
  const app = await bootFixture({
    args: ["--role", "plan", "--yolo"],
    model: [write, bash("touch a.txt"), reply("A plan.")],
  });
  expect((await app.prompt()).toolResults).toMatchObject([{ isError: true }, { isError: true }]);
  expect(app.project.exists("a.txt")).toBe(false);
});

test("an unknown role is a usage error, and the list shows what shadows what", async () => {
  const project = new Project({ "../home/roles/Plan.md": "My way." });
  expect(await runScripted(project, [], ["--role", "brainstrom", "-p", "go"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean brainstorm?"),
  });
  expect((await tenon(project, ["roles", "list"])).stdout).toMatch(/plan +user +My way\.[^]+Plan\.md shadows built-in/);
});

test("a Claude Code agent is a role, with its tools enforced", async () => {
  const app = await bootFixture({
    args: ["-a", "--role", "finder"],
    files: {
      ".claude/agents/x.md":
        "---\nname: Finder\ndescription: Use when: lost\ntools: Read, Glob\nmodel: sonnet\ncolor: red\n---\nFind.",
    },
    model: [write, reply("ok")],
  });
  await app.prompt();
  expect([toolNames(app), app.project.exists("a.txt")]).toEqual([["find", "read"], false]);
  expect(await app.scope.use(Roles).get(app.scope, "finder")).toMatchObject({ model: undefined });
});

test.each([
  ["tool: read", "Write tools"],
  ["readonly: maybe", "true or false"],
  ["tools: Bash(git diff:*)", "whole tools"],
  ["tools: [read", "not a valid list"],
])("a role with %s is left out, not left unlimited", async (line, problem) => {
  const app = await bootFixture({ args: ["--role", "x"], files: { "../home/roles/x.md": `---\n${line}\n---\nText` } });
  await expect(app.open()).rejects.toThrow('no role "x"');
  expect(app.warnings).toEqual([expect.stringContaining(problem)]);
});

test("a file replaces an internal role's prompt and model, and nothing else", async () => {
  const app = await bootFixture({
    args: ["--role", "judge"],
    files: { "../home/roles/judge.md": "---\nmodel: big\ntools: write\n---\nMine." },
  });
  app.scope.contribute(BuiltInRoles, "judge", {
    description: "Judges",
    internal: true,
    prompt: "Ours.",
    tools: ["read"],
  });
  expect(await (await app.scope.load(Roles)).get(app.scope, "judge")).toMatchObject({
    prompt: "Mine.",
    model: "big",
    tools: ["read"],
  });
  await expect(app.open()).rejects.toThrow("Only plugins");
});

test("/role holds through /clear and /reload, until /role none", async () => {
  const app = await chatFixture({ model: [write, reply("No."), write, reply("Yes.")] });
  for (const line of ["/role plan", "/role nonsense", "/clear", "/reload", "Write"]) await app.type(line);
  expect([app.project.exists("a.txt"), app.placed.get("status/role")]).toEqual([false, "role: plan (read-only)"]);
  for (const line of ["/role none", "Write"]) await app.type(line);
  expect(app.placed.get("status/mode")).toBe("auto mode");
  expect([app.project.exists("a.txt"), app.placed.has("status/role")]).toEqual([true, false]);
});

test("an expert brings its model, and a change of expert forks the session", async () => {
  const project = new Project();
  const app = await chatFixture({
    project,
    modelArgs(baseUrl) {
      const own = { baseUrl, api: "openai-completions", apiKey: "key", models: [{ id: "small" }, { id: "big" }] };
      project.write({ "../home/models.json": { providers: { own } } });
      return ["--set", "defaultModel=own/small"];
    },
    args: ["--role", "one"],
    files: { "../home/roles/one.md": "---\nmodel: big\n---\nBe one.", "../home/roles/two.md": "Be two." },
    model: [reply("First."), reply("Second.")],
  });
  await app.type("Hello");
  expect(app.model.requests.at(-1).body.model).toBe("big");
  const { id } = app.chat.session.log;
  expect(await app.type("/role two")).toContain("in a fork");
  await app.type("Again");
  expect(app.chat.session.log.id).not.toBe(id);
  expect(app.sent()).toMatch(/First\.[^]*Be two|Be two[^]*First\./);
});
