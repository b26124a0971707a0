// Tasks while their session is interrupted, left or replaced, and while the clock and the disk misbehave.
import { join } from "node:path";
import Database from "better-sqlite3";
import { Tasks } from "tenon/plugin-api/tasks";
import { expect, onTestFinished, test, vi } from "vitest";
import { launchScripted, tenon } from "../../../fixtures/cli.ts";
import { crew, doing } from "../../../fixtures/model/crew.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { never, orchestrate, repository, task } from "../../../fixtures/orchestrate.ts";

const WORKER = "You are the worker";
const MINUTE = 60_000;
const untilInterrupted = ({ prompt }) => (prompt.includes("interrupted") ? reply("Done.") : never());
function gate() {
  let resolve;
  return { promise: new Promise((open) => (resolve = open)), resolve };
}
const statesIn = (graph) => graph.list().map(({ state }) => state);

/** From here on, timers that are set wait for the test. `expect.poll` would move them, so it cannot be used. */
function holdClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

async function working(worker, options) {
  const app = await orchestrate({ worker }, options);
  const id = await app.create(task("a"));
  await expect.poll(() => app.requestsOf(WORKER)).toHaveLength(1);
  return { ...app, id };
}

test("/clear pauses the tasks and says so, and /tasks takes them over with those that follow", async () => {
  const app = await working(untilInterrupted);
  const next = await app.create(task("b", { dependsOn: [app.id] }));
  const old = app.chat.session.log.id;

  await app.type("/clear");
  await expect.poll(() => app.shown.join()).toContain("2 unfinished tasks");
  await app.type("/tasks", { value: next, action: "goal" }, "A new goal.");

  expect(app.dialogs[0].choices[0].detail).toContain(`paused with session ${old}`);
  await expect.poll(() => app.requestsOf(WORKER)[1]?.raw).toMatch(/goal-state.*You were interrupted/);
});

test.each([[[]], [["--no-session"]]])("the tasks go on after /reload, with %j", async (args) => {
  let turns = 0;
  const app = await working(() => (turns++ === 0 ? never() : undefined), { args });

  await app.type("/reload");

  const { scope } = app.chat.session;
  const graph = await (await scope.load(Tasks)).open(scope);
  await expect.poll(() => statesIn(graph)).toEqual(["completed", "completed"]);
  expect([...app.warnings, ...app.shown].join()).not.toContain("unfinished");
});

test("Esc during a replan leaves every task running", async () => {
  const memo = gate();
  const app = await working(({ history, prompt }) =>
    prompt.includes("Carry on") ? undefined : history.includes("Stop here") ? memo.promise : never(),
  );
  const replanning = app.call("replan", { reason: "Rethink", keep: [app.id] });
  await expect.poll(() => app.requestsOf(WORKER)).toHaveLength(2);

  await app.chat.interrupt();
  await replanning;
  memo.resolve();

  await expect.poll(() => app.graph.get(app.id).state).toBe("completed");
});

test("the watchdog stops a silent worker, but does not count time in which the machine slept", async () => {
  const { graph, id } = await working(never);
  holdClock();
  graph.send({ type: "limit", maxThreads: 2 });

  vi.setSystemTime(Date.now() + 600 * MINUTE);
  vi.advanceTimersByTime(28 * MINUTE);
  expect(graph.get(id).state).toBe("running");
  vi.advanceTimersByTime(4 * MINUTE);

  expect(graph.reports(id).at(-1).text).toMatch(/^stopped.*silent for 3\d min/s);
});

test("an outcome that cannot be saved is kept, and saved once it can be", async () => {
  const answer = gate();
  const app = await working(() => answer.promise);
  const db = new Database(join(app.project.home, "tasks.db"));
  onTestFinished(() => void db.close());
  db.exec("CREATE TRIGGER no_room BEFORE UPDATE ON graphs BEGIN SELECT raise(FAIL, 'disk is full'); END");
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());

  answer.resolve();
  await expect.poll(() => app.warnings.join()).toMatch(/could not be saved.*disk is full/);
  db.exec("DROP TRIGGER no_room");
  timers.mock.calls.findLast(([, delay]) => delay === MINUTE)[0]();
  await app.settled();

  expect([app.graph.get(app.id).state, app.requestsOf(WORKER).length]).toEqual(["completed", 1]);
});

test("tasks that are created together ask about merging once", async () => {
  const project = repository();
  project.git("remote", "add", "origin", repository().cwd);
  const create = (title) => ["create_task", task(title, { condition: "false" })];
  const main = (turn) => doing(turn, create("a"), create("b"), create("c"));
  const app = await orchestrate({ main }, { project });

  await app.type("Go.", "Allow once");

  expect([app.dialogs.length, app.graph.list().length]).toEqual([1, 3]);
});

test("plan mode continues no task", async () => {
  const app = await working(never);
  await app.call("stop_task", { taskId: app.id });
  await app.type("/mode plan");

  expect(await app.call("rerun_task", { taskId: app.id })).toContain("Plan mode");
});

test("another process takes a task over only once its own is dead, and removes the triage's copy", async () => {
  const project = repository();
  const worker = (turn) => doing(turn, ["request_decision", { problem: "Which?", options: [], recommendation: "A" }]);
  const script = crew({ main: (turn) => doing(turn, ["create_task", task("a")]), worker, triage: never });
  const first = await launchScripted(project, script, ["-p", "Go."]);
  await expect.poll(() => first.model.requests.some(({ raw }) => raw.includes("A task is stuck"))).toBe(true);
  const [taskId] = /t-\w+/.exec(first.output.stderr);
  const second = await orchestrate({}, { project });
  expect(await second.call("rerun_task", { taskId })).toContain("which is open");

  first.child.kill("SIGKILL");
  await first.done;
  expect(project.git("worktree", "list")).toContain("advisor");
  await second.call("rerun_task", { taskId });
  await second.settled();

  expect(second.graph.get(taskId).state).toBe("needs-decision");
  expect(project.git("worktree", "list")).not.toContain("advisor");
});

test("a headless run says what it waits for, what a worker is refused, and what SIGTERM leaves", async () => {
  const project = repository();
  const script = crew({
    main: (turn) => doing(turn, ["create_task", task("a", { condition: "test -f ready" })], ["create_task", task("b")]),
    worker: (turn) => (turn.results.length > 0 ? never() : doing(turn, ["write", { path: "b", content: "b" }])),
  });
  const run = await launchScripted(project, script, ["--permission-mode", "ask", "-p", "Go."]);
  await expect.poll(() => run.output.stderr).toContain("waits for its condition: test -f ready");
  await expect.poll(() => run.output.stderr).toMatch(/worker of t-\w+ was refused.*--allow/s);

  run.child.kill("SIGTERM");

  expect(await run.done).toMatchObject({ code: 143, stderr: expect.stringMatching(/2 unfinished tasks.*--session/) });
  expect((await tenon(project, ["tasks", "list"])).stdout).toContain("paused with session");
});
