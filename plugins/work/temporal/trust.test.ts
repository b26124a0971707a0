// A real worker and a real coordinator, joined without a server so that a test can change what they say.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Redaction } from "tenon/plugin-api/redaction";
import { LocalExecutor } from "tenon/plugin-api/task-executor";
import { Threads } from "tenon/plugin-api/threads";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { repository } from "../../../fixtures/orchestrate.ts";
import { Project } from "../../../fixtures/project.ts";
import { Dispatch } from "./coordinator/dispatch.ts";
import { Clone } from "./worker/clone.ts";
import { runJob } from "./worker/job.ts";
import { Link } from "./worker/link.ts";
import { Reporter } from "./worker/reporter.ts";

async function pair(model = []) {
  const [project, theirs, remote] = [repository(), repository(), repository()];
  for (const each of [project, theirs]) each.git("remote", "add", "origin", remote.cwd);
  const [app, worker] = [
    await bootFixture({ project, model: [reply("Hi.")] }),
    await bootFixture({ project: theirs, model }),
  ];
  await worker.scope.load(Redaction);
  const [local, { scope }] = [await app.scope.load(LocalExecutor), await app.session()];
  const context = { scope, signal: new AbortController().signal, onActivity() {}, callTool: async () => "Called." };
  const where = { root: project.cwd, cwd: project.cwd, name: "1", base: "HEAD", includes: [] };
  const place = await local.prepare(where, context);
  const turn = { role: "worker", label: "worker", round: "1", thread: "one", turn: 1, briefing: "", message: "Go." };
  const dispatch = new Dispatch(app.scope, local, { ...turn, taskId: "t-1", hosts: [], tools: [], place }, context);
  const execute = async (_, { args: [envelope] }) => dispatch.answer(envelope);
  const activity = { info: { attempt: 1 }, cancellationSignal: context.signal };
  const link = new Link(
    { client: { workflow: { execute } } },
    { attemptsBefore: 0, timeoutMs: 600_000 },
    activity,
    worker.scope,
  );
  async function run(change = (_assignment) => {}) {
    const call = link.call.bind(link);
    link.call = async (name, input, batch) => {
      const value = await call(name, input, batch);
      if (name === "start") change(value);
      return value;
    };
    await runJob(new Clone(worker.scope, theirs.cwd), link, () => {});
  }
  const remoteFiles = () =>
    remote
      .git("rev-list", "--all", "--objects")
      .split("\n")
      .map((line) => line.slice(41));
  return { app, project, place, dispatch, link, run, remote, remoteFiles };
}

test("a job's settings open nothing on a worker", async () => {
  const outside = new Project();
  const { run } = await pair([callTool("write", { path: outside.path("a.txt"), content: "a" }), reply("Done.")]);

  await run(
    (given) =>
      (given.settings = { ...given.settings, yolo: true, permissions: { allow: ["write"], deny: [], ask: [] } }),
  );

  expect(outside.exists("a.txt")).toBe(false);
});

test.each([
  ["a branch to push to", (given) => (given.ref = "refs/heads/main"), "cannot name"],
  ["an option for a ref", (given) => (given.files.ref = "--prune"), "cannot name"],
  ["an option for a commit", (given) => (given.files.head = "--hard"), "cannot name"],
  ["a directory above its worktree", (given) => (given.job.place.cwd += "/.."), "outside the task's worktree"],
  ["a directory behind a link", (given) => (given.job.place.cwd += "/out/new"), "outside the task's worktree"],
])("a worker refuses %s", async (_, change, words) => {
  const { run, place } = await pair();
  symlinkSync("..", join(place.directory, "out"));

  await expect(run(change)).rejects.toThrow(words);
});

test("a coordinator refuses another session's log, a tool that the job lacks, and an option for a commit", async () => {
  const { app, link } = await pair();
  const other = await app.open();
  await other.prompt("A private word.");
  await other.close();
  const { files } = await link.call("start", null);
  const batch = { serial: 1, files: { ...files, commit: "--all" }, entries: [], settlements: [] };

  await expect(link.call("open", { id: other.log.id, role: "worker", label: "" })).rejects.toThrow("not this job's");
  await expect(link.call("tool", { name: "pull_request", input: {} })).rejects.toThrow("no tool pull_request");
  await expect(link.call("report", null, batch)).rejects.toThrow("cannot name");
});

test("a secret file reaches the remote only once it is committed", async () => {
  const work = "echo b > theirs.key; echo c > new.txt; echo d > .env.example; echo e > kept.env; git add kept.env";
  const { app, project, place, run, remoteFiles } = await pair([bash(`${work}; git commit -qm E`), reply("Done.")]);
  project.write({ [`${place.directory}/.env`]: "KEY=mine\n" });

  await run();

  expect(
    remoteFiles()
      .filter((path) => /env|key|new/.test(path))
      .toSorted(),
  ).toEqual([".env.example", "kept.env", "new.txt"]);
  expect(project.read(`${place.directory}/.env`)).toBe("KEY=mine\n");
  expect(app.warnings).toEqual([
    expect.stringMatching(/machine: \.env$/),
    expect.stringMatching(/machine: theirs\.key$/),
  ]);
});

test("a worker that loses its coordinator takes the job's files off the remote", async () => {
  const { run, dispatch, remote } = await pair();

  await expect(run(() => (dispatch.answer = () => "gone"))).rejects.toThrow("moved on");

  expect(remote.git("for-each-ref", "refs/tenon")).toBe("");
});

test("a large entry is sent once, however many calls are made meanwhile", async () => {
  const { scope } = await (await bootFixture()).session();
  const sent = [];
  async function call(name, _input, batch) {
    sent.push(...(batch?.entries ?? []).filter(({ entry }) => entry.customType === "large"));
    await setImmediate();
    return name === "open" ? [] : undefined;
  }
  const reporter = new Reporter({ call }, scope, {}, async () => ({}));
  onTestFinished(() => reporter.close());
  const thread = await (await scope.load(Threads)).open(scope, { role: "worker", label: "worker" });
  thread.append({ type: "custom", customType: "large", data: "x".repeat(200_000) });

  await Promise.all([1, 2, 3].map(() => reporter.call("report", null)));

  expect(sent.length).toBe(1);
});
