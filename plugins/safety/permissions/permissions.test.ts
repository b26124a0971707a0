import { symlinkSync } from "node:fs";
import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { bash, callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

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
  const app = await bootFixture({ project: projectWithLinks(), args: ["--tools", tool] });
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
  ["Allow", true],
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
  ["--yes", [], bash("touch x"), "x"],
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
    const { stderr } = await runScripted(project, [bash("touch x"), reply("ok")], ["-a", "-p", "go"]);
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
