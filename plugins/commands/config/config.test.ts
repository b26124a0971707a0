import { expect, test } from "vitest";
import { tenon } from "../../../fixtures/cli.ts";
import { Project } from "../../../fixtures/project.ts";

const USER = "../home/settings.json";
const configIn =
  (project) =>
  (...args) =>
    tenon(project, ["config", ...args]);

test("set and unset keep comments, and refuse what a start would", async () => {
  const project = new Project({ [USER]: '{\n  // Mine.\n  "theme": "dark" // Really.\n}\n' });
  const config = configIn(project);
  await config("set", "retry.maxRetries", "5");
  expect(await config("get", "retry.maxRetries")).toMatchObject({ code: 0, stdout: "5\n" });
  await config("unset", "retry");
  const before = project.read(USER);

  expect(before).toMatch(/\/\/ Mine\.[^]*"dark"[^]*\/\/ Really\./);
  expect((await config("set", "retry.maxRetries", "many")).code).toBe(2);
  expect((await config("set", "retry.maxRetrie", "1")).stderr).toContain("Did you mean retry.maxRetries?");
  expect((await config("set", "yolo", "true", "--persist", "project")).stderr).toContain("a project cannot set yolo");
  expect([project.read(USER), project.exists(".tenon"), (await config("get", "frontend")).code]).toEqual([
    before,
    false,
    1,
  ]);
});

test("show names each source in order, and masks secrets", async () => {
  const project = new Project({
    [USER]: {
      permissions: { deny: ["a"] },
      httpProxy: "http://me:hunter22@proxy.test",
      presets: { slow: { retry: { maxRetries: 9 } } },
    },
  });
  await configIn(project)("set", "permissions.deny", "b", "--persist", "local");
  const { stdout } = await configIn(project)("show", "--json", "--preset", "slow", "--deny", "c");
  const shown = Object.fromEntries(JSON.parse(stdout).map(({ key, ...rest }) => [key, rest]));

  expect(shown["permissions.deny"]).toMatchObject({
    value: ["a", "b", "c"],
    sources: [project.path(USER), project.path(".tenon/settings.local.json"), "--deny"],
  });
  expect(shown["retry.maxRetries"]).toMatchObject({ value: 9, sources: [`${project.path(USER)} (preset slow)`] });
  expect(stdout).not.toContain("hunter22");
});

test("a preset lies between the files and the variables, and gives a project no more rights", async () => {
  const retry = (maxRetries) => ({ retry: { maxRetries } });
  const project = new Project({
    [USER]: { presets: { a: retry(1), wild: { yolo: true } } },
    ".tenon/settings.json": { ...retry(2), presets: { sly: { yolo: true } } },
  });
  const get = (args, env?) => tenon(project, ["config", "get", "retry.maxRetries", "-a", ...args], { env });

  expect([(await get([])).stdout, (await get(["--preset", "a"])).stdout]).toEqual(["2\n", "1\n"]);
  expect((await get(["--preset", "a"], { TENON_RETRY_MAX_RETRIES: "3" })).stdout).toBe("3\n");
  expect(await get(["--preset", "none"])).toMatchObject({ code: 2, stderr: expect.stringContaining("a, wild, sly") });
  expect((await get(["--preset", "sly"])).stderr).toContain("a project cannot set yolo");
  expect(await configIn(project)("validate", "-a")).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("(preset sly)"),
  });
  project.write({ ".tenon/settings.json": { preset: "wild" } });
  expect((await get([])).stderr).toContain("a project cannot set preset");
});

test("broken settings can be found, checked and mended", async () => {
  const project = new Project({ [USER]: '{ "them": "dark" }' });
  const config = configIn(project);
  expect(await config("validate")).toMatchObject({ code: 2, stdout: expect.stringContaining("Did you mean theme?") });
  expect((await config("path")).stdout).toBe(`${project.path(USER)}\n`);
  await config("unset", "them");
  expect((await config("validate")).code).toBe(0);

  const edit = (text) => tenon(project, ["config", "edit"], { env: { EDITOR: `printf '${text}' >` } });
  expect(await edit("{")).toMatchObject({ code: 2, stderr: expect.stringContaining("settings.json:1:2") });
  expect(await edit("{}")).toMatchObject({ code: 0, stderr: "The settings are valid.\n" });
});

test("a rule that would stop every run is not saved, is found by validate and doctor, and can be replaced", async () => {
  const project = new Project({ [USER]: { permissions: { deny: ["bash(("] } } });
  const config = configIn(project);
  expect(await config("validate")).toMatchObject({ code: 2, stdout: expect.stringContaining('"bash(("') });
  expect(await tenon(project, ["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/fail +permissions/),
  });
  expect((await config("set", "presets.a.permissions.ask", "bsah")).stderr).toContain("Did you mean bash?");
  expect((await config("set", "presets.a.plugins", "x")).code).toBe(2);

  expect((await config("set", "permissions.deny", "read(./{a,b}/**),net")).stdout).toContain('It was ["bash(("].');
  expect(JSON.parse(project.read(USER))).toEqual({ permissions: { deny: ["read(./{a,b}/**)", "net"] } });
});

test("a key of the user's own may hold dots", async () => {
  const project = new Project();
  const config = configIn(project);
  await config("set", "presets.a.modelThinkingLevels.openai/gpt-4.1", "high");
  await config("set", "compaction.modelOverrides.openai/gpt-4.1.reserveTokens", "5");

  expect(JSON.parse(project.read(USER))).toEqual({
    presets: { a: { modelThinkingLevels: { "openai/gpt-4.1": "high" } } },
    compaction: { modelOverrides: { "openai/gpt-4.1": { reserveTokens: 5 } } },
  });
  expect((await config("get", "decision.thresholds.a.b", "--set", "decision.thresholds.a.b=0.5")).stdout).toBe("0.5\n");
});

test("unset in the wrong file says where the setting is, and makes no file", async () => {
  const project = new Project({ [USER]: { theme: "dark" } });
  const { stdout } = await configIn(project)("unset", "theme", "--persist", "project");
  expect(stdout).toMatch(/^There is no theme in .* \S+home\/settings\.json still sets it/);
  expect(project.exists(".tenon")).toBe(false);
});
