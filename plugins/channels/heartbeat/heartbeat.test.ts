import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, launchGateway } from "../../../fixtures/gateway.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { isActive } from "./ticks.ts";

const beating = (seconds, turns) => ({
  stdin: { open: true },
  args: ["--heartbeat", "--stdio", "--max-turns", turns, "--permission-mode", "ask"].concat([
    "--set",
    "heartbeat.deliver=stdio",
    "--set",
    `heartbeat.intervalSeconds=${seconds}`,
  ]),
});

test("ticks share a session, are refused approvals, tell only what matters, and report a spent budget once", async () => {
  const project = new Project({ "HEARTBEAT.md": "\ufeff# Checks\r\n<!-- hidden -->\r\nWatch the build.\r\n" });
  const script = [reply("**HEARTBEAT_OK**"), callTool("write", { path: "a.txt", content: "" }), reply("It is red.")];
  const { output, model, prompts } = await launchGateway(project, script, beating(0.02, "3"));
  await eventually(() => output.stdout).toContain("3 turns");
  await eventually(() => output.stderr.split("A tick failed").length).toBeGreaterThan(3);
  expect(output.stdout).toMatch(/^It is red\.\nA prompt from heartbeat failed\. .*3 turns.*\n.*\n$/);
  expect(prompts()[0]).toMatch(/says:\n\n# Checks\n\nWatch the build\.\n\nIf nothing/);
  expect(JSON.stringify(model.requests[2].body)).toContain("**HEARTBEAT_OK**");
  expect(project.exists("a.txt")).toBe(false);
});

test("a restart does not repeat a tick", async () => {
  const project = new Project({ "HEARTBEAT.md": "Look." });
  const first = await launchGateway(project, [reply("Looked.")], beating(3600, "9"));
  await eventually(() => first.output.stdout).toBe("Looked.\n");
  await first.stop();
  const second = await launchGateway(project, [reply("Hello.")], beating(3600, "9"));
  await eventually(() => second.output.stderr).toContain("HEARTBEAT.md, every");
  second.child.stdin.end("hi\n");
  await second.done;
  expect(second.prompts()).toEqual(["hi"]);
});

const autonomous = (...more) => ["--autonomous", "--set", "heartbeat.idleSeconds=0.02", ...more];

test("--autonomous goes on with the user's work until its budget ends", async () => {
  const model = [reply("Half."), reply("More."), reply("Yet more.")];
  const args = autonomous("--max-turns", "3");
  const app = await chatFixture({ model, args, files: { "HEARTBEAT.md": "# Empty\n<!-- Nothing. -->" } });
  await app.type("Work.");
  await eventually(() => app.placed.get("status/autonomous")).toBe("autonomous: paused");
  expect(app.model.requests).toHaveLength(3);
  expect(app.sent()).toMatch(/Work\.[^]*Half\.[^]*unfinished[^]*More\./);
  expect(app.shown).toEqual([expect.stringContaining("3 turns")]);
});

test("--autonomous says so when it has no budget, or no interactive session", async () => {
  const app = await chatFixture({ args: autonomous() });
  expect([app.shown, app.placed.has("status/autonomous")]).toEqual([
    [expect.stringContaining("only under a budget")],
    false,
  ]);
  expect(await tenon(new Project(), ["--autonomous", "-p", "hi"])).toMatchObject({ code: 2 });
});

test.each([
  [undefined, [true, true, true, true]],
  ["08:00-22:00", [false, true, true, false]],
  ["22:00-08:00", [true, false, false, true]],
])("the active hours %s", (hours, expected) => {
  expect([7, 8, 21, 22].map((hour) => isActive(hours, new Date(2027, 0, 4, hour).getTime()))).toEqual(expected);
});
