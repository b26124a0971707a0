import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { privateCertificate } from "../../fixtures/certificate.ts";
import { launch, tenon } from "../../fixtures/cli.ts";
import { commitFile, doing, type Turn } from "../../fixtures/model/crew.ts";
import { callTools, compatibleModel, reply } from "../../fixtures/model/script.ts";
import { orchestrate, repository } from "../../fixtures/orchestrate.ts";
import { Project } from "../../fixtures/project.ts";
import {
  addRemote,
  coordinatorFlags,
  PATIENTLY,
  shareLibraries,
  startServer,
  startTlsProxy,
  startWorker,
} from "./pool.ts";
import { COORDINATOR_KEY, shell, startTeam, task, until } from "./team.ts";

const simply = (turn: Turn) => doing(turn, commitFile("a.txt", "right"));
const spec = { ...task("a"), key: undefined };

/** All the bytes and text in a history. */
function contentsOf(value): Buffer[] {
  if (value instanceof Uint8Array || typeof value === "string") return [Buffer.from(value as string)];
  return value && typeof value === "object" ? Object.values(value).flatMap(contentsOf) : [];
}

test("Temporal's history holds no key and no large payload, and a long thread arrives whole", async () => {
  const env = { TEMPORAL_NAMESPACE: "team", TEMPORAL_API_KEY: "tmprl-4be1a07c55d2", TEMPORAL_TLS: "false" };
  const long = 'wörd "→" '.repeat(300_000);
  const keys = () => [COORDINATOR_KEY, env.TEMPORAL_API_KEY, team.workers[0].key];
  let resent;
  function worker(turn: Turn) {
    const own = keys().slice(1).join(" ");
    if (turn.prompt.includes("Not done yet")) {
      resent ??= turn.history;
      return simply(turn);
    }
    return turn.results.length > 0 ? reply(`Said ${own}.`) : { ...callTools(shell(`echo Printed ${own}`)), text: long };
  }
  const leaky = { ...task("a"), currentState: `The key is ${COORDINATOR_KEY}.` };
  const team = await startTeam([leaky], { worker }, { env, workerArgs: ["--context-window", "9000000"] });

  const { code } = await team.run("Go.").done;

  const contents = contentsOf(await team.server.histories());
  const history = contents.join("\n");
  expect([code, resent.includes(long)]).toEqual([0, true]);
  for (const words of ["The key is", "Printed", "Said"])
    expect(history.includes(`${words} [redacted by tenon]`)).toBe(true);
  expect(keys().filter((key) => history.includes(key))).toEqual([]);
  expect(contents.filter(({ length }) => length > 256_000)).toEqual([]);
});

test("a task waits for its first worker, and says how to start one", async () => {
  const team = await startTeam([task("a")], { worker: simply }, { size: 0 });
  const { output, done } = team.run("--set", "temporal.timeoutMs=15000", "Go.");
  await expect.poll(() => output.stderr, PATIENTLY).toContain(`tenon worker --temporal ${team.server.address}`);

  await startWorker(team.server.address, team.remote, team.model.baseUrl);

  expect((await done).code).toBe(0);
  const [{ id }] = await team.tasks();
  await tenon(team.project, ["tasks", "land", id]);
  expect(team.project.read("a.txt")).toBe("right\n");
});

test("a task whose server is not running says so", async () => {
  const team = await startTeam([task("a")], {}, { size: 0 });
  await team.server.kill();

  const { code, stderr } = await team.run("Go.").done;

  expect([code, stderr]).toEqual([1, expect.stringContaining(`${team.server.address}: Connection refused`)]);
});

test("when the last worker dies in mid-task, the coordinator says what it waits for", async () => {
  const worker = (turn: Turn) => new Promise(() => team.workerOf(turn).process.child.kill("SIGKILL"));
  const team = await startTeam([task("a")], { worker });

  const { output } = team.run("--set", "temporal.timeoutMs=6000", "Go.");

  await team.workers[0].process.done;
  const before = output.stderr.length;
  await expect.poll(() => output.stderr.slice(before), PATIENTLY).toContain("No worker is free");
});

test("both sides reach a server that wants TLS, a client certificate and an API key", async () => {
  const [files, key] = [new Project(), "tmprl-4be1a07c55d2"];
  const tls = { ...privateCertificate(files, "temporal.test"), ca: files.read("ca.pem") };
  const team = await startTeam([task("a")], { worker: simply }, { size: 0 });
  const { address, seen } = await startTlsProxy(team.server.address, tls);
  const env = {
    TEMPORAL_API_KEY: key,
    TEMPORAL_TLS_SERVER_NAME: "temporal.test",
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.path("ca.pem"),
    TEMPORAL_TLS_CLIENT_CERT_PATH: files.path("server.pem"),
    TEMPORAL_TLS_CLIENT_KEY_PATH: files.path("server.key"),
  };
  await startWorker(address, team.remote, team.model.baseUrl, { env });
  Object.assign(team.project.env, env);

  const { code } = await team.run("--set", `temporal.address=${address}`, "Go.").done;

  expect([code, (await team.tasks())[0].state]).toEqual([0, "completed"]);
  expect([...new Set(seen.map(({ authorization }) => authorization))]).toEqual([`Bearer ${key}`]);
  expect(seen.map((headers) => headers[":path"].split("/").at(-1))).toEqual(
    expect.arrayContaining(["PollWorkflowTaskQueue", "PollActivityTaskQueue", "StartWorkflowExecution"]),
  );
});

test.each([
  ["another file", "b.txt", false],
  ["the same file", "a.txt", false],
  ["a commit", "b.txt", true],
])("what the user changes on the coordinator while a worker writes is kept: %s", async (_, name, commits) => {
  let directory;
  async function worker(turn: Turn) {
    if (!directory) {
      ({ directory } = (await team.tasks())[0].place);
      team.project.write({ [`${directory}/${name}`]: "Mine.\n" });
      if (commits)
        for (const args of [
          ["add", "-A"],
          ["commit", "-qm", "Mine"],
        ])
          team.project.git("-C", directory, ...args);
    }
    return doing(turn, shell("echo right >> a.txt; git add -A; git commit -qm A"));
  }
  const team = await startTeam([task("a")], { worker });

  const { code } = await team.run("Go.").done;

  expect([code, team.project.git("-C", directory, "show", `HEAD:${name}`)]).toEqual([
    0,
    expect.stringContaining("Mine."),
  ]);
});

test("a set-up that the work breaks goes back to the worker", async () => {
  const worker = (turn: Turn) =>
    turn.prompt.includes("now fails")
      ? doing(turn, shell("git rm -q broken"), commitFile("a.txt", "right"))
      : doing(turn, commitFile("broken", ""));
  const team = await startTeam([task("a")], { worker });

  expect((await team.run("--set", "orchestrator.setUp=test ! -e broken", "Go.").done).code).toBe(0);
});

test("a worker takes its server from Temporal's profile, and refuses an unknown namespace or a clone in use", async () => {
  const {
    workers: [{ project, process }],
    server,
  } = await startTeam([], {});
  const start = (env = {}) => launch(project, ["worker", "--model", "p/m"], { env });
  const refused = (code, words) => ({ code, stderr: expect.stringContaining(words) });
  expect(await start().done).toMatchObject(refused(2, "Another worker is using"));
  process.child.kill();
  await process.done;
  expect(await start().done).toMatchObject(refused(2, "No Temporal server is named"));

  project.write({ "../user/.config/temporalio/temporal.toml": `[profile.pool]\naddress = "${server.address}"\n` });
  const elsewhere = start({ TEMPORAL_PROFILE: "pool", TEMPORAL_NAMESPACE: "none" });
  expect(await elsewhere.done).toMatchObject(refused(1, `"none" of Temporal at ${server.address}`));
  const secure = start({ TEMPORAL_ADDRESS: server.address, TEMPORAL_API_KEY: "tmprl-4be1a07c55d2" });
  // A key turns TLS on, which this server does not speak.
  expect(await secure.done).toMatchObject(refused(1, "Cannot use the namespace"));
  const { output } = start({ TEMPORAL_PROFILE: "pool" });
  await until(() => output.stderr.includes(`at ${server.address}, 3 at a time`));
});

/** An interactive coordinator in this process. It and its worker both name the model's server by a flag. */
async function chatWith(players, { project = repository(), workerArgs = [] } = {}) {
  const [{ address }, remote] = [await startServer(), addRemote(project)];
  shareLibraries(project);
  const args = [...coordinatorFlags(address), "--set", "orchestrator.delivery=branch"];
  const app = await orchestrate(players, { project, args });
  const { baseUrl } = app.model;
  await startWorker(address, remote, baseUrl, { args: [...compatibleModel(baseUrl), ...workerArgs] });
  return app;
}

test("the pane shows a worker's command while it runs, and a stop ends it", async () => {
  const app = await chatWith({ worker: (turn) => doing(turn, shell("touch begun; sleep 9999")) });
  const id = await app.create(spec);
  await expect.poll(() => app.placed.get("pane/tasks"), PATIENTLY).toContain("bash touch begun; sleep 9999");

  await app.call("stop_task", { taskId: id, reason: "Enough." });
  await app.settled();

  const { state, place } = app.graph.get(id);
  expect([state, app.project.exists(`${place.directory}/begun`)]).toEqual(["stopped", true]);
});

test("a worker's delegate is stored on the coordinator, under its thread", async () => {
  const worker = (turn) => doing(turn, ["delegate", { task: "Find the numbat." }], commitFile("a.txt", "right"));
  const app = await chatWith({ worker }, { workerArgs: ["--tools", "+delegate"] });
  await app.create(spec);
  await app.settled();

  const library = await app.scope.load(SessionLibrary);
  const [{ session }] = await library.search({ query: "numbat", kinds: ["user"] });
  expect((await library.find(session.parentId, session.project)).role).toBe("worker");
});

test("work in a nested repository, which cannot travel, fails its task and keeps the rest", async () => {
  const nested = "git init -q lib; git -C lib commit -q --allow-empty -m In";
  const app = await chatWith({ worker: (turn) => doing(turn, shell(nested), commitFile("a.txt", "right")) });
  const id = await app.create(spec);
  await app.settled();

  expect(app.graph.reports(id).at(-1).text).toMatch(/^failed.*submodule lib cannot leave.*--executor local/s);
  expect(app.project.git("show", `task/${id.slice(2)}:a.txt`)).toBe("right\n");
});

test("a verified run is planned, done and checked on the pool", async () => {
  const steps = [{ id: "write", kind: "implement", instruction: "Write it.", expected_paths: ["a.txt"] }];
  const askers = new Set();
  const by = (call) => (turn) => (askers.add(team.workerOf(turn)), doing(turn, call));
  const team = await startTeam([], {
    planner: by(["submit_plan", { steps }]),
    worker: by(shell("echo right > a.txt")),
  });
  const goal = ["--goal", "a.txt is right.", "--verify", "test=grep right a.txt", "--model", "p/m", "--json"];

  const { stdout } = await tenon(team.project, ["run", "start", ...goal, ...coordinatorFlags(team.server.address)]);

  expect(JSON.parse(stdout)).toMatchObject({ status: "completed", changedFiles: ["a.txt"] });
  expect([...askers]).toEqual(team.workers);
});
