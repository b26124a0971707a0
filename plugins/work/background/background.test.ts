import Database from "better-sqlite3";
import { join } from "node:path";
import { expect, test } from "vitest";
import { processesOf } from "../../../fixtures/cli.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";
import { nextTime } from "./timing.ts";

const writing = (path) => callTool("write", { path, content: "x" });

async function background(script, project?) {
  const daemon = await withDaemon(script, project);
  const agents = () => daemon.json("agent", "list");
  const start = async (...args) => (await daemon.json("agent", "start", ...daemon.modelArgs, ...args)).id;
  const reaches = (id, status) =>
    expect.poll(async () => (await agents()).find((agent) => agent.id === id)).toMatchObject({ status });
  return { ...daemon, agents, start, reaches };
}

test("an agent's flags and budget are its own, and its log can be read", async () => {
  const { project, start, reaches, run, json, agents } = await background([
    writing("../a"),
    reply("First."),
    writing("../b"),
    writing("c"),
    reply("Third."),
  ]);
  const first = await start("--yolo", "--max-turns", "2", "write", "outside");
  await reaches(first, "done");
  await reaches(await start("--permission-mode", "dont-ask", "--max-turns", "2", "again"), "failed");
  await reaches(await start("--max-turns", "1", "and again"), "done");

  expect(["../a", "../b", "c"].map((path) => project.exists(path))).toEqual([true, false, true]);
  expect((await agents()).map(({ result }) => result)).toEqual([
    "Third.",
    expect.stringContaining("2 turns"),
    "First.",
  ]);
  expect((await json("daemon", "status")).launch.flags).toEqual([]);
  expect((await run("agent", "logs", first.slice(0, 6))).stdout).toMatch(/write outside[^]*First\./);
  expect(await run("agent", "attach", first)).toMatchObject({ code: 0, stdout: "First.\n" });
});

test("another door continues an agent's session with its model and limits, and without its allowances", async () => {
  const later = { calls: [{ name: "read", args: { path: "a.txt" } }, ...writing("../outside").calls] };
  const script = [reply("First."), later, reply("Second.")];
  const { project, model, start, reaches, json } = await background(script, new Project({ "a.txt": "alpha" }));
  const id = await start("--yolo", "--deny", "read(./a.txt)", "--name", "Mine", "go");
  await reaches(id, "done");
  const [{ url }, { token }] = [await json("daemon", "status"), await json("serve", "token")];
  const headers = { authorization: `Bearer ${token}`, "x-session-id": id };
  const body = JSON.stringify({ messages: [{ role: "user", content: "more" }] });

  const answer = await fetch(`${url}/v1/chat/completions`, { method: "POST", headers, body });
  expect(await answer.text()).toContain("Second.");
  expect([model.requests.at(-1).raw.includes("alpha"), project.exists("../outside")]).toEqual([false, false]);
  expect((await fetch(`${url}/api/agents/${id}/events`, { headers })).status).toBe(404);
  expect(await json("sessions", "list")).toMatchObject([{ id, name: "Mine", role: "agent" }]);
});

test("an agent has the settings as they are when it is started", async () => {
  const script = [callTool("read", { path: "a.txt" }), reply("Refused.")];
  const { project, model, start, reaches, run } = await background(script, new Project({ "a.txt": "alpha" }));
  await run("daemon", "start");
  project.write({ "../home/settings.json": { permissions: { deny: ["read(./a.txt)"] } } });
  await reaches(await start("read"), "done");
  expect(model.requests[1].raw).not.toContain("alpha");
});

test("a cap in dollars counts each agent apart", async () => {
  const cost = { input: 0, output: 100, cacheRead: 0, cacheWrite: 0 };
  const { project, model, json, reaches } = await background([reply("One."), reply("Two.")]);
  const provider = {
    baseUrl: model.baseUrl,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "m", maxTokens: 10, cost }],
  };
  project.write({ "../home/models.json": { providers: { paid: provider } } });
  for (const prompt of ["one", "two"])
    await reaches((await json("agent", "start", "--model", "paid/m", "--max-cost", "0.0015", prompt)).id, "done");
  expect(model.requests).toHaveLength(2);
});

test("what cannot start is told at once", async () => {
  const { run, json, modelArgs } = await background([]);
  expect(await run("agent", "start", "--model", "nowhere/none", "go")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nowhere"),
  });
  expect(await run("agent", "start", ...modelArgs, "--no-mcp", "go")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("daemon start"),
  });
  expect((await run("cron", "add", "--timeout", "soon", "@daily", "go")).stderr).toContain("--timeout cannot be");
  expect((await run("cron", "add", "61 * * * *", "go")).stderr).toContain("is no schedule");
  expect((await run("cron", "add", "2001-01-01T00:00:00", "go")).stderr).toContain("never comes again");
  expect((await run("cron", "add", ...modelArgs, "--role", "nope", "@daily", "go")).stderr).toContain("no role");
  expect(await json("cron", "list")).toEqual([]);
});

test("questions wait for another terminal, or for whoever attaches", async () => {
  const script = [writing("a"), writing("a"), writing("b"), writing("c"), reply("Finished.")];
  const { project, model, start, reaches, run, json } = await background(script);
  const id = await start("--permission-mode", "ask", "write");
  async function answer(verb, path) {
    await expect
      .poll(async () => (await run("permissions", "list")).stdout)
      .toMatch(new RegExp(`It would write \\S*${path}\\b`));
    const [request] = (await json("permissions", "list")).requests;
    expect((await run("permissions", verb, "--request", request.id)).code).toBe(0);
    return request.id;
  }
  await reaches(id, "asking");
  await run("daemon", "restart");
  const used = await answer("approve", "a");
  await answer("revoke", "b");
  expect((await run("permissions", "approve", "--request", used)).code).toBe(1);

  const terminal = openTerminal(project, ["agent", "attach", id]);
  await terminal.shows("Choose 1 to");
  terminal.type("1\r");
  await terminal.shows(`${id} is done.`);
  expect(["a", "b", "c"].map((path) => project.exists(path))).toEqual([true, false, true]);
  expect([terminal.screen().includes("Finished."), model.requests.length]).toEqual([true, 5]);
  expect(model.requests[1].body.messages.at(-2).content).toMatch(/interrupted/i);
});

test("an agent goes on after a crash and after a stop, runs nothing twice, and can be ended", async () => {
  const slow = bash("echo ran >> count; sleep 600");
  const { project, model, start, reaches, run, crash } = await background([slow, slow, slow]);
  const ran = (times) =>
    expect.poll(() => project.exists("count") && project.read("count")).toBe("ran\n".repeat(times));
  const id = await start("--yolo", "work");
  await ran(1);
  await crash();
  await reaches(id, "paused");
  await run("daemon", "start");
  await ran(2);
  await run("daemon", "restart");
  await ran(3);

  expect(model.requests[1].body.messages.slice(-2).map(({ content }) => content)).toEqual([
    expect.stringMatching(/interrupted/i),
    expect.stringContaining("restarted"),
  ]);
  expect((await run("agent", "stop", id)).stdout).toContain("is stopped");
  await expect.poll(() => processesOf(project).filter((line) => line.includes("sleep"))).toEqual([]);
});

test("a schedule that was missed many times fires once, with nobody to ask", async () => {
  const { project, modelArgs, json, run, agents, reaches } = await background([
    writing("../outside"),
    reply("Ran."),
    reply("By hand."),
  ]);
  const { id } = await json("cron", "add", ...modelArgs, "@every 1d", "tidy", "up");
  await run("daemon", "stop");
  const db = new Database(join(project.home, "background.db"));
  db.prepare("UPDATE schedules SET body = json_set(body, '$.nextAt', ?)").run(Date.now() - 30 * 86_400_000);
  db.close();
  await run("daemon", "start");
  await expect.poll(agents).toMatchObject([{ status: "done", prompt: "tidy up", scheduleId: id }]);
  await run("daemon", "restart");

  expect([(await json("cron", "list"))[0].nextAt > Date.now(), project.exists("../outside")]).toEqual([true, false]);
  await reaches((await json("cron", "run", id)).id, "done");
  expect(await agents()).toHaveLength(2);
  expect((await json("cron", "disable", id)).nextAt).toBeUndefined();
  await run("cron", "remove", id);
  expect(await json("cron", "list")).toEqual([]);
});

test("the tool needs approval, and hands on the session's deny rules but not its allowances", async () => {
  const create = callTool("cron", { action: "create", schedule: "@every 1s", once: true, prompt: "later" });
  const later = { calls: [{ name: "read", args: { path: "a.txt" } }, ...writing("../outside").calls] };
  const script = [create, reply("No."), create, reply("Set."), later, reply("Ran.")];
  const { project, model, modelArgs, json, run, agents } = await background(script, new Project({ "a.txt": "alpha" }));
  const ask = (...args) => run(...modelArgs, "--tools", "+cron", "-p", "schedule it", ...args);
  expect([(await ask()).code, await json("cron", "list")]).toEqual([1, []]);
  await ask("--yolo", "--deny", "read(./a.txt)");

  await expect.poll(agents).toMatchObject([{ status: "done", result: "Ran." }]);
  expect([model.requests.at(-1).raw.includes("alpha"), project.exists("../outside")]).toEqual([false, false]);
});

test.each([
  ["0 9 * * 1-5", "Europe/Paris", "2030-01-04T10:00:00Z", "2030-01-07T08:00:00Z"],
  ["@daily", "Asia/Tokyo", "2030-01-04T10:00:00Z", "2030-01-04T15:00:00Z"],
  ["30 1 * * *", "America/New_York", "2030-11-03T05:30:00Z", "2030-11-04T06:30:00Z"],
  ["@every 90m", "UTC", "2030-01-04T10:00:00Z", "2030-01-04T11:30:00Z"],
])("%s in %s, after %s, is %s", (schedule, timezone, after, next) => {
  expect(nextTime({ schedule, timezone }, Date.parse(after))).toBe(Date.parse(next));
});
