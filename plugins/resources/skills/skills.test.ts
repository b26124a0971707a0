import { rmSync, symlinkSync } from "node:fs";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { ResourceSources } from "tenon/plugin-api/resources";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const skill = (description, more = "", body = "The body.") =>
  `---\ndescription: ${description}\n${more}\n---\n${body}\n`;
const systemOf = (app) => app.model.requests.at(-1).body.messages[0].content;

test("the model is told of skills, and may read and run their files but no others of tenon's", async () => {
  const app = await bootFixture({
    args: ["--yes"],
    files: {
      "../home/skills/docs/pdf/SKILL.md": skill("Fills forms"),
      "../home/skills/docs/pdf/fill.sh": "echo filled",
      "../home/skills/docs/pdf/.env": "KEY=1",
      "../home/skills/quiet/SKILL.md": skill("Not for the model", "disable-model-invocation: true"),
      "../home/notes.txt": "private",
    },
  });
  const path = (name) => app.project.path(`../home/skills/docs/pdf/${name}`);
  expect((await app.call("read", { path: path("SKILL.md") })).text).toContain("The body.");
  expect(systemOf(app)).toContain(`- pdf (${path("SKILL.md")}): Fills forms`);
  expect(systemOf(app)).not.toMatch(/Not for the model|The body|code-review/);
  expect((await app.call("bash", { command: `sh ${path("fill.sh")}` })).text).toBe("filled");
  for (const [tool, input] of [
    ["read", { path: path(".env") }],
    ["read", { path: "../home/notes.txt" }],
    ["write", { path: path("SKILL.md"), content: "" }],
  ])
    expect((await app.call(tool, input)).details.refused).toBeDefined();
});

test("a link in the workspace cannot open what lies outside it", async () => {
  const files = { ".tenon/skills/x/SKILL.md": skill("X"), "../home/private/notes.txt": "private" };
  const app = await bootFixture({ args: ["-a"], files });
  await app.session();
  rmSync(app.project.path(".tenon/skills"), { recursive: true });
  symlinkSync(app.project.path("../home/private"), app.project.path(".tenon/skills"));
  expect((await app.call("read", { path: "../home/private/notes.txt" })).details.refused).toBeDefined();
});

test("files as people save them load, and a faulty one is named", async () => {
  const project = new Project({
    "../home/skills/bom/SKILL.md": `\ufeff${skill("With a mark").replaceAll("\n", "\r\n")}`,
    "../home/skills/colon/skill.MD": skill("a: b"),
    "../home/skills/open/SKILL.md": "---\ndescription: x\nBody",
    "../home/skills/bare/SKILL.md": "No header",
    "../home/skills/wide/SKILL.md": Buffer.from(skill("x"), "utf16le"),
    "../home/skills/README.md": "About these",
  });
  symlinkSync(project.path("../home/skills"), project.path("../home/skills/loop"));
  const app = await bootFixture({ project, model: [reply("ok")] });
  await app.prompt();
  expect(systemOf(app)).toMatch(/- bom .+: With a mark\n- colon .+: a: b\n\n/);
  expect(app.warnings).toEqual(
    [/bare.+needs a description/, /open.+no closing/, /wide.+not UTF-8/].map((text) => expect.stringMatching(text)),
  );
});

test("a project's skills, shared ones too, need trust and then shadow the user's", async () => {
  const project = new Project({
    ".claude/skills/ship/SKILL.md": skill("The project's"),
    ".agents/skills/lint/SKILL.md": skill("Lints"),
    "../user/.agents/skills/ship/SKILL.md": skill("The user's"),
  });
  async function listed(...flags) {
    const { stdout, stderr } = await tenon(project, ["skills", "list", "--json", ...flags]);
    return { stderr, skills: Object.fromEntries(JSON.parse(stdout).map((one) => [one.name, one])) };
  }
  expect(await listed()).toMatchObject({
    stderr: expect.stringContaining(".claude/skills"),
    skills: { ship: { source: "user" } },
  });
  await tenon(project, ["trust"]);
  expect(await listed()).toMatchObject({
    stderr: "",
    skills: { lint: {}, council: {}, ship: { source: "project", shadows: [expect.stringContaining("user/.agents")] } },
  });
  expect(Object.keys((await listed("-ns", "--skill", ".agents/skills/lint")).skills)).toEqual(["lint"]);
  project.write({ ".agents/skills/lint/run.sh": "new" });
  expect((await listed()).skills.lint).toBeUndefined();
  expect(await runScripted(project, [], ["--skill", "absent", "-p", "go"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("absent"),
  });
});

test("a skill is a command, beats a template of its name, and can come from a package", async () => {
  const app = await chatFixture({
    model: Array(4).fill(reply("ok")),
    files: {
      "../home/skills/ship/SKILL.md": skill("Ships", "", "Ship $ARGUMENTS with $1."),
      "../home/prompts/ship.md": "The template",
      "../pack/tidy/SKILL.md": skill("Tidies"),
    },
  });
  for (const line of ["/ship $& v2", "/skill:ship $& v2", "/skill ship $& v2"]) {
    await app.type(line);
    expect(app.model.requests.at(-1).body.messages.at(-1).content).toContain("Ship $& v2 with $1.");
  }
  app.scope.contribute(ResourceSources, "pack", async () => [
    { path: app.project.path("../pack"), origin: "user", source: "pack" },
  ]);
  await app.type("/clear");
  expect(await app.type("/skills")).toMatch(/tidy +pack/);
  await app.type("/tidy src");
  expect(app.sent()).toContain("The body.\\n</skill>\\n\\nsrc");
});

test("a forked skill runs in a thread, for the user or the model, and can be undone", async () => {
  const write = callTool("write", { path: "a.txt", content: "a" });
  const app = await chatFixture({
    files: { "../home/skills/make/SKILL.md": skill("Makes", "context: fork") },
    model: [write, reply("Made a."), callTool("run_skill", { name: "make" }), reply("Made b."), reply("Done.")],
  });
  expect(await app.type("/make a")).toBe("Made a.");
  await (await app.scope.load(Checkpoints)).restore(app.chat.session);
  expect(app.project.exists("a.txt")).toBe(false);
  await app.type("Again");
  expect(app.sent()).toMatch(/call run_skill.+\/make a.+Made a\..+Made b\./);
  expect(app.sent()).not.toContain("The body.");
});

test("the built-in council delegates, changes nothing, and answers a headless run", async () => {
  const script = [callTool("delegate", { task: "Break it" }), reply("It breaks."), reply("Do not ship.")];
  const run = await runScripted(new Project(), script, ["-p", "/council src/a.ts"]);
  expect(run).toMatchObject({ code: 0, stdout: "Do not ship.\n" });
  expect(run.requests[1].tools.map((tool) => tool.function.name)).not.toContain("write");
});
