import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { launchScripted, processesOf, runScripted } from "../fixtures/cli.ts";
import { killAndResume } from "../fixtures/kills.ts";
import { bash, callTools, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const sleepers = (project) => processesOf(project).filter((line) => line.startsWith("sleep 3"));

/** One child in the background, one in a session of its own, one that ignores SIGTERM, one in the foreground. */
const LONG =
  "echo x >> runs; echo 'partial'-output; sleep 301 & setsid sleep 302 & (trap '' TERM; sleep 303) & sleep 304";

function outputOnDisk(project) {
  const directory = project.path("../home/sessions/output");
  const logs = project.exists(directory)
    ? readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".log"))
    : [];
  return logs.map((name) => readFileSync(`${directory}/${name}`, "utf8")).join("");
}

async function interruptSecondOfThree(project, signal) {
  const calls = callTools(
    ["bash", { command: "echo first" }],
    ["bash", { command: LONG }],
    ["bash", { command: "touch third" }],
  );
  const { child, done } = await launchScripted(project, [calls], ["--yes", "-p", "go"]);
  await expect.poll(() => sleepers(project)).toHaveLength(4);
  await expect.poll(() => outputOnDisk(project)).toContain("partial-output");
  child.kill(signal);
  return done;
}

test.each([
  ["SIGKILL", null],
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
])("after %s in the second of three calls no child survives, and -c reports each call once", async (signal, code) => {
  const project = new Project();

  expect((await interruptSecondOfThree(project, signal)).code).toBe(code);
  await expect.poll(() => processesOf(project)).toEqual([]);

  const resumed = await runScripted(project, [reply("Going on.")], ["--yes", "-c", "-p", "continue"]);
  expect(resumed).toMatchObject({ code: 0, stdout: "Going on.\n" });
  const [first, second, third, prompt] = resumed.requests[0].messages.slice(3).map(({ content }) => content);
  expect(first).toBe("first");
  expect(second).toContain("Interrupted");
  expect(second).toContain("partial-output");
  expect(third).toMatch(/^Not run/);
  expect(prompt).toBe("continue");
  expect(project.read("runs")).toBe("x\n");
  expect(project.exists("third")).toBe(false);
  await expect.poll(() => readdirSync(project.env.TMPDIR)).toEqual([]);
});

test("after kill -9 a background job is ended, and the model hears of it once", async () => {
  const project = new Project();
  const { child, output, done } = await launchScripted(
    project,
    [bash("sleep 300", { background: true }), reply("Waiting.")],
    ["--yes", "-p", "go"],
  );
  await expect.poll(() => output.stderr).toContain("Waiting for");
  child.kill("SIGKILL");
  await done;
  await expect.poll(() => processesOf(project)).toEqual([]);

  await runScripted(project, [reply("ok")], ["-c", "-p", "and?"]);
  const { model } = await runScripted(project, [reply("ok")], ["-c", "-p", "and now?"]);

  expect(model.requests[0].raw.match(/is no longer running/g)).toHaveLength(1);
});

test("kill -9 while a reply streams loses neither the prompt nor the session", async () => {
  const project = new Project();
  const stall = (request) => void request.begin().write(request.events(bash("touch never")).slice(0, 3).join(""));
  const { child, model, done } = await launchScripted(project, [stall], ["--yes", "-p", "remember this"]);
  await expect.poll(() => model.requests).toHaveLength(1);
  child.kill("SIGKILL");
  await done;

  const { requests } = await runScripted(project, [reply("ok")], ["-c", "-p", "again"]);

  expect(requests[0].messages.slice(1).map(({ content }) => content)).toEqual(["remember this", "again"]);
});

test("a session survives four kills at seeded moments", async () => {
  const entries = await killAndResume(0, 4);

  expect(entries.filter(({ message }) => message?.stopReason === "stop")).toHaveLength(4);
});
