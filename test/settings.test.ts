import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { defineSetting, Settings } from "tenon/plugin-api";
import { expect, test } from "vitest";
import { tenon } from "../fixtures/cli.ts";
import { bootWith, pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";

const USER = "../home/settings.json";
const text = { type: "string", default: "default" };
const properties = { a: text, b: text, c: text, d: text, fromEnv: text, f: text, g: text };
const demo = pluginFiles("demo", {
  settings: { demo: { type: "object", properties }, seen: { type: "array", append: true }, last: { type: "array" } },
  contributes: { flags: { gee: { type: "string", description: "Sets g", setting: "demo.g" } } },
});

test("each layer overrides those below it, and each value knows its source", async () => {
  const from = (first, value) => ({
    demo: Object.fromEntries(
      Object.keys(properties)
        .slice(first)
        .map((key) => [key, value]),
    ),
    seen: [value],
    last: [value],
  });
  const { scope, project, log } = await bootWith(
    {
      ...demo,
      [USER]: from(1, "user"),
      ".tenon/settings.json": from(2, "project"),
      ".tenon/settings.local.yaml": from(3, "local"),
    },
    ["-a", "--set", "demo.f=1e3", "--gee", "flag"],
    { env: { TENON_DEMO_FROM_ENV: "007", TENON_DEMO_F: "variable" } },
  );
  const settings = scope.use(Settings);
  const values = settings.get(defineSetting("demo"));

  expect(Object.keys(properties).map((key) => [values[key], settings.sourceOf(`demo.${key}`)])).toEqual([
    ["default", "default"],
    ["user", project.path(USER)],
    ["project", project.path(".tenon/settings.json")],
    ["local", project.path(".tenon/settings.local.yaml")],
    ["007", "TENON_DEMO_FROM_ENV"],
    ["1e3", "--set demo.f"],
    ["flag", "--gee"],
  ]);
  expect(settings.get(defineSetting("seen"))).toEqual(["user", "project", "local"]);
  expect(settings.get(defineSetting("last"))).toEqual(["local"]);
  expect(log()).toEqual([]);
});

test.each([
  ["settings.json", `\ufeff// Mine\r\n{ "shellPath": "zsh", }\r\n`],
  ["Settings.YAML", "shellPath: zsh"],
  ["settings.yml", "\ufeff# Mine\r\nshellPath: zsh\r\n"],
])("%s is read as people save it", async (name, content) => {
  const { scope } = await bootWith({ [`../home/${name}`]: content });
  expect(scope.use(Settings).get(defineSetting("shellPath"))).toBe("zsh");
});

test.each([`{"__proto__": {"yolo": true}}`, `{"somethingElse": true}`])("%s only warns", async (content) => {
  const { scope, warnings } = await bootWith({ ".tenon/settings.json": content }, ["-a"]);
  expect(scope.use(Settings).get(defineSetting("yolo"))).toBe(false);
  expect(warnings).toEqual([expect.stringContaining("no plugin in this run has a setting")]);
});

test("a file with a syntax error is reported by line, and never overwritten", async () => {
  const { scope, project } = await bootWith({});
  const broken = `{\n  "plugins": ["-builtin:bash"]\n  "yolo": false\n}`;
  project.write({ [USER]: broken });

  await expect(scope.use(Settings).save("user", "yolo", () => true)).rejects.toThrow("settings.json:3:3");
  const run = await tenon(project, ["plugin", "disable", "read"]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("settings.json:3:3: comma expected") });
  expect(project.read(USER)).toBe(broken);
});

test("saving through a link keeps the link, the comments and a $KEY", async () => {
  const before = `{\n  // Through work\n  "httpUserAgent": "$KEY",\n  "plugins": [\n    // Too slow\n    "-builtin:grep"\n  ]\n}\n`;
  const project = new Project({ "dotfiles/tenon.json": before });
  mkdirSync(project.home);
  symlinkSync(project.path("dotfiles/tenon.json"), project.path(USER));

  await tenon(project, ["plugin", "disable", "ls"], { env: { KEY: "secret" } });
  expect(project.read(USER)).toBe(before.replace(`grep"`, `grep",\n    "-builtin:ls"`));
  await tenon(project, ["plugin", "enable", "ls"]);
  expect(project.read(USER)).toBe(before);
  expect(lstatSync(project.path(USER)).isSymbolicLink()).toBe(true);
});

test("a broken link is not taken for having no settings", async () => {
  const project = new Project();
  mkdirSync(project.home);
  symlinkSync("gone.json", project.path(USER));
  await expect(bootWith({}, [], { project })).rejects.toThrow(/Cannot read .*settings.json/);
});

test.each([
  [USER, []],
  [".tenon/settings.json", ["--local"]],
])("processes that save %s at once keep each other's changes", async (file, flags) => {
  const project = new Project();
  const ids = ["bash", "edit", "find", "grep", "ls"];
  const runs = await Promise.all(ids.map((id) => tenon(project, ["plugin", "disable", id, ...flags])));
  expect(runs.map(({ stderr }) => stderr).join("")).toBe("");
  expect(JSON.parse(project.read(file)).plugins.toSorted()).toEqual(ids.map((id) => `-builtin:${id}`));
  expect((await tenon(project, ["plugin", "info", "ls"])).stdout).toMatch(/state +off/);
});

test("reading settings runs no code of the project's", async () => {
  const code = `require("fs").writeFileSync("ran", ""); module.exports = {};`;
  const project = new Project({
    [USER]: { shellPath: "bash" },
    ".config/config.js": code,
    ".tenon/code.cjs": code,
    ".tenon/settings.json": { $import: "./code.cjs" },
  });
  expect((await tenon(project, ["plugin", "list"])).code).toBe(0);
  expect((await tenon(project, ["-a", "plugin", "list"])).stderr).toContain("uses $import");
  expect(project.exists("ran")).toBe(false);
});
