import { chmodSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted, samplePlugin, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

async function audit(project, ...flags) {
  const { code, stdout } = await tenon(project, ["security", "audit", "--json", ...flags]);
  return { code, findings: JSON.parse(stdout).findings.filter(({ check }) => check !== "sandbox") };
}

const modeOf = (path) => statSync(path).mode & 0o777;

test("all the state that a run leaves is private from the start", async () => {
  const project = new Project();
  const script = [callTool("write", { path: "a", content: "a" }), bash("seq 100000"), reply("ok")];
  await runScripted(project, script, ["-e", samplePlugin("review.ts"), "--yes", "--trace", "-p", "go"]);
  await tenon(project, ["auth", "set", "groq", "key-0123456789"]);
  await tenon(project, ["budget", "status"]);

  const paths = ["", ...readdirSync(project.home)].map((name) => `${project.home}/${name}`);
  expect(paths.length).toBeGreaterThan(5);
  expect(paths.filter((path) => modeOf(path) & 0o077)).toEqual([]);
  expect(await audit(project)).toEqual({ code: 0, findings: [] });
});

test("exposed state is critical, and --fix mends it without following links", async () => {
  const project = new Project({
    "../home/auth.json": {},
    "../home/sessions/x": "",
    "../home/settings.json": {},
    shared: "",
  });
  for (const [path, mode] of [
    ["../home", 0o755],
    ["../home/auth.json", 0o644],
    ["../home/sessions", 0o755],
    ["../home/settings.json", 0o666],
    ["shared", 0o666],
  ]) {
    chmodSync(project.path(path), mode);
  }
  symlinkSync(project.path("shared"), `${project.home}/link`);

  const before = await audit(project);
  expect(before.code).toBe(1);
  expect(before.findings.map(({ severity }) => severity)).toEqual(["warning", "critical", "critical", "critical"]);

  expect((await audit(project, "--fix")).code).toBe(0);
  expect(["", "/auth.json", "/settings.json", "/link"].map((name) => modeOf(project.home + name))).toEqual([
    0o700, 0o600, 0o600, 0o666,
  ]);
  expect((await audit(project)).findings).toEqual([]);
});

test.each([
  [{ "../home/settings.json": { yolo: true } }, 1, /^yolo/],
  [{ "../home/settings.json": { defaultProjectTrust: "always" } }, 1, /any repository/],
  [{ "../home/models.json": { providers: { far: { baseUrl: "http://llm.example.com/v1" } } } }, 1, /unencrypted/],
  [{ "../home/settings.json": { permissions: { assumeYes: true } } }, 0, /assumeYes/],
  [{ "../home/settings.json": { plugins: ["-builtin:budget"] } }, 0, /builtin:budget is off/],
])("%j exits %i, and --fix leaves it", async (files, code, problem) => {
  const project = new Project(files);
  chmodSync(project.home, 0o700);
  expect(await audit(project, "--fix")).toMatchObject({
    code,
    findings: [{ problem: expect.stringMatching(problem), fixed: false }],
  });
});
