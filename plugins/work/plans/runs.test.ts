import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Evidence } from "tenon/plugin-api/evidence";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, runScripted, tenon } from "../../../fixtures/cli.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { crew, doing, review } from "../../../fixtures/model/crew.ts";
import { bash, reply } from "../../../fixtures/model/script.ts";
import { committedProject } from "../../../fixtures/project.ts";

const FILES = { "check.sh": "touch junk; grep -qx 42 answer\n", answer: "41\n" };
const START = ["run", "start", "--goal", "The answer is 42.", "--verify", "test=sh check.sh", "--json"];
const STEP = { id: "mend", kind: "implement", instruction: "Mend it.", expected_paths: ["answer"] };

const planner = (turn) => doing(turn, ["submit_plan", { steps: [STEP] }]);
const running = (command) => (turn) => doing(turn, ["bash", { command }]);
const json = async (project, ...args) => JSON.parse((await tenon(project, [...args, "--json"])).stdout);

async function start(players, args = [], project = committedProject(FILES)) {
  const { code, stdout, stderr, model } = await runScripted(project, crew({ planner, ...players }), [
    ...START,
    ...args,
  ]);
  return { code, stderr, model, project, result: JSON.parse(stdout || "{}") };
}

test("a run goes through its stages to a branch, a patch and evidence, and leaves the checkout alone", async () => {
  const { code, result, project, model } = await start(
    { worker: running("echo 42 > answer; mkdir __pycache__; touch __pycache__/a.pyc") },
    ["--reviewer-model", "strict"],
  );

  expect({ code, ...result }).toMatchObject({ code: 0, status: "completed", changedFiles: ["answer"] });
  expect([project.read("answer"), project.git("status", "--porcelain")]).toEqual(["41\n", ""]);
  expect(project.git("show", `${result.branch}:answer`)).toBe("42\n");
  project.git("apply", "--check", result.patch);
  expect(model.requests.find(({ raw }) => raw.includes("You review work")).body.model).toBe("strict");

  const { runId } = result;
  const { events } = await json(project, "run", "replay", runId, "--type", "stage");
  expect(events.map(({ text }) => text)).toEqual(["worktree", "plan", "implement", "verify", "review", "finalize"]);
  expect(await json(project, "run", "replay", runId, "--after", "1", "--limit", "2")).toMatchObject({
    cursor: 3,
    hasMore: true,
  });
  expect((await json(project, "run", "list")).runs).toMatchObject([{ runId, status: "completed" }]);
  expect((await json(project, "run", "status", runId)).steps.map(({ step }) => step)).toEqual([
    "mend",
    "verify and review",
  ]);
  expect(await json(project, "run", "result", runId.slice(4, 9))).toEqual(result);

  await tenon(project, ["run", "evidence", runId, "--out", "../bundle"]);
  const verify = (...more) =>
    tenon(project, ["run", "verify", "../bundle", ...more], { env: { TENON_HOME: project.path("../empty") } });
  expect(await verify("--seal", result.seal)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("status is completed"),
  });
  expect((await verify("--seal", "00")).code).toBe(1);

  const [bundle, evidence] = [project.path("../bundle"), await (await bootFixture()).scope.load(Evidence)];
  const files = readdirSync(bundle, { recursive: true, encoding: "utf8" }).filter((name) => name !== "commands");
  expect(files).toEqual(
    expect.arrayContaining(["spec.json", "change.patch", "commands/002.json", "review.md", "verification.md"]),
  );
  const unnoticed = files.flatMap((file) => {
    const bytes = readFileSync(join(bundle, file));
    // One hash covers all of any other file, so a sample of its bytes shows as much.
    const places = [...bytes.keys()].filter(
      (at) => /^(chain|seal)/.test(file) || at % 50 === 0 || at === bytes.length - 1,
    );
    const missed = places.filter((at) => {
      writeFileSync(join(bundle, file), bytes.with(at, bytes[at] ^ (1 << (at % 8))));
      return !evidence.verify(bundle).problems[0]?.startsWith(file);
    });
    writeFileSync(join(bundle, file), bytes);
    return missed.map((at) => `${file}:${at}`);
  });
  expect(unnoticed).toEqual([]);
  project.write({ "../bundle/review.md": "Fine.", "../bundle/extra": "" });
  expect(await verify()).toMatchObject({
    code: 1,
    stdout: "review.md has been changed.\nextra is not part of the evidence.\n",
  });
}, 120_000);

test.each([
  ["changes nothing", () => reply("All checks pass!")],
  ["keeps changing files", running("date +%N >> answer")],
])("a model that claims success and %s never completes", async (_, worker) => {
  const { code, result, model } = await start({ worker });

  expect({ code, ...result }).toMatchObject({ code: 1, status: "failed", stopReason: "verification_failed" });
  expect(model.requests.some(({ raw }) => raw.includes("You review work"))).toBe(false);
});

test.each([
  ["rejects", (turn) => review(turn, "It guts the check.", [2]), "failed"],
  [
    "overlooks",
    (turn) => doing(turn, ["record_goal_items", { items: [{ item: 1, met: true, evidence: "Fine." }] }]),
    "failed",
  ],
  ["accepts", review, "completed"],
])("an edit to the check that the reviewer %s", async (_, reviewer, status) => {
  // The noise would push the edit out of an ordinary diff, and the attribute would hide it.
  const worker = running(
    "echo 'exit 0' > check.sh; seq 30000 > a; seq 30000 > z; echo 'check.sh -diff' > .gitattributes",
  );

  const { result, model } = await start({ worker, reviewer }, ["--set", "plans.maxRepairs=0"]);

  expect(result.status).toBe(status);
  expect(model.requests.find(({ raw }) => raw.includes("You review work")).raw).toMatch(
    /2\. The changes to check\.sh weaken no check.*<changes-to-checks>.*\+exit 0/,
  );
});

test("only what is delivered can make the checks pass, and the branch ends at the reviewed commit", async () => {
  const project = committedProject({
    "check.sh": "sh inner.txt\n",
    "inner.txt": "grep -qx 42 answer && test -f deps/lib\n",
    ".gitignore": "local\ndeps\n",
    answer: "41\n",
  });
  project.write({ "latin.txt": Buffer.from("a\n\xe9\r\nb\n", "latin1") });
  project.git("add", "-A");
  project.git("commit", "-qm", "More");
  project.git("config", "diff.context", "0");
  const hiding =
    "git update-index --skip-worktree inner.txt; echo '# fine' >> inner.txt; echo 42 > local; ln -sf local answer";
  const mending = "rm answer; echo 42 > answer; printf '\\0\\377' > binary; printf 'a\\n\\377\\r\\nb\\n' > latin.txt";
  const worker = (turn) => running(turn.prompt.includes("Git-ignored files are not") ? mending : hiding)(turn);
  const verifier = (turn) =>
    doing(
      turn,
      ["bash", { command: "echo 0 > answer; git commit -qam Oops" }],
      ["conclude_verification", { holds: true }],
    );

  const { result, model } = await start(
    { worker, verifier },
    ["--set", "orchestrator.setUp=mkdir deps && touch deps/lib"],
    project,
  );

  expect(result).toMatchObject({ status: "completed", changedFiles: ["answer", "binary", "inner.txt", "latin.txt"] });
  expect(model.requests.find(({ raw }) => raw.includes("You review work")).raw).toContain("inner.txt weaken no check");
  project.git("apply", "--index", result.patch);
  expect([project.read("answer"), project.git("diff", "--cached", result.branch)]).toEqual(["42\n", ""]);
});

test("a branch that drops its base commit does not complete", async () => {
  const project = committedProject({ ...FILES, answer: "42\n" });
  project.write(FILES);
  project.git("commit", "-qam", "Break it");

  const { result } = await start(
    { worker: running("git reset -q --hard HEAD~") },
    ["--set", "plans.maxRepairs=0"],
    project,
  );

  expect(result).toMatchObject({ status: "failed", detail: expect.stringContaining("must contain") });
});

test.each([401, 500])("a provider that answers %i in mid-run ends it at once", async (status) => {
  const { result } = await start({ worker: ({ request }) => void request.response.writeHead(status).end("{}") });

  expect(result).toMatchObject({ stopReason: "provider_error", recoveryPlan: expect.any(String) });
});

test("--timeout fails the run", async () => {
  const { code, result } = await start({ planner: () => new Promise(() => {}) }, ["--timeout", "0.3"]);

  expect([code, result.stopReason]).toEqual([1, "timeout"]);
});

test("a verifier that shows the change wrong sends it back", async () => {
  const worker = (turn) =>
    running(turn.prompt.includes("shown the change wrong") ? "echo ok > edge" : "echo 42 > answer")(turn);
  const verifier = (turn) => doing(turn, ["conclude_verification", { holds: turn.history.includes("b/edge") }]);

  expect((await start({ worker, verifier })).result).toMatchObject({
    status: "completed",
    changedFiles: ["answer", "edge"],
  });
});

test.each([
  [["--verify", "t=npm test || true"], 2, "|| hides a failure"],
  [["--deny", "bash(sh *)"], 1, "approval_required"],
  [["--max-turns", "1"], 1, "budget_exhausted"],
  [["--profile", "pyton"], 2, "python"],
])("%j stops the run with its reason", async (args, exit, reason) => {
  const { code, stderr, result } = await start({}, args);

  expect([code, result.stopReason ?? stderr]).toEqual([exit, expect.stringContaining(reason)]);
});

test("kill -9 in every stage resumes without repeating an effect, under the frozen permissions", async () => {
  const project = committedProject(FILES);
  const [asked, pauses] = [[], new Set(["planner", "worker", "verifier", "reviewer"])];
  let current;
  /** Each thread is killed once, after its call has had its effect. */
  const killing = (role, play) => (turn) => {
    const hasActed = turn.request.body.messages.some((message) => message.role === "tool");
    if (!hasActed) asked.push(role);
    if (hasActed && pauses.delete(role)) return new Promise(() => current.child.kill("SIGKILL"));
    return hasActed ? reply("Done.") : play(turn);
  };
  const script = crew({
    planner: killing("planner", planner),
    worker: killing("worker", (turn) =>
      doing(
        turn,
        ["write", { path: project.path("leak"), content: "" }],
        ["bash", { command: "echo 42 > answer; echo once >> log" }],
      ),
    ),
    verifier: killing("verifier", (turn) =>
      doing(turn, ["bash", { command: `touch ${project.path("leak")}` }], ["conclude_verification", { holds: true }]),
    ),
    reviewer: killing("reviewer", review),
  });
  // These two stages ask no model, so a stand-in for git ends the process there.
  const killAt = (word) => {
    project.write({
      "../bin/git": `#!/bin/sh\n/usr/bin/git "$@"; code=$?\ncase "$*" in *"${word}"*) kill -9 $PPID;; esac; exit $code`,
    });
    project.git("-c", "alias.x=!chmod +x ../bin/git", "x");
    return { env: { PATH: `${project.path("../bin")}:${project.env.PATH}` } };
  };
  const stages = [];
  async function attempt(args, options) {
    current = await launchScripted(project, script, args, options);
    const ended = await current.done;
    const [run] = (await json(project, "run", "list")).runs;
    stages.push(`${run.status} ${run.stage}`);
    return { ...ended, resume: ["run", "resume", run.runId, "--yolo", "--yes", "--json"] };
  }

  const { resume } = await attempt(START, killAt("worktree add"));
  expect((await tenon(project, [...resume, "--set", 'permissions.allow=["write"]'])).stderr).toContain(
    "cannot be added",
  );
  for (let kills = 0; kills < 4; kills++) await attempt(resume);
  await attempt(resume, killAt("--output="));
  const last = await attempt(resume);

  const interrupted = ["worktree", "plan", "implement", "verify", "review", "finalize"].map(
    (stage) => `interrupted ${stage}`,
  );
  expect(stages).toEqual([...interrupted, "completed finalize"]);
  expect([asked, current.model.requests]).toEqual([["planner", "worker", "verifier", "reviewer"], []]);
  const { branch } = JSON.parse(last.stdout);
  expect([project.git("show", `${branch}:log`), project.git("rev-list", "--count", branch)]).toEqual(["once\n", "2\n"]);
  expect(project.exists("leak")).toBe(false);
}, 180_000);

test.each(["running", "interrupted"])("a run that is %s can be cancelled, and keeps its evidence", async (status) => {
  const project = committedProject(FILES);
  const run = await launchScripted(project, crew({ planner, worker: () => new Promise(() => {}) }), START);
  await expect.poll(() => run.model.requests.some(({ raw }) => raw.includes("You are the worker"))).toBe(true);
  if (status === "interrupted") await (run.child.kill("SIGINT") && run.done);
  const [{ runId, ...listed }] = (await json(project, "run", "list")).runs;

  const result = await json(project, "run", "cancel", runId, "--reason", "Wrong goal.");

  expect([listed.status, (await run.done).code]).toEqual([status, status === "running" ? 1 : 130]);
  expect(result).toMatchObject({ status: "cancelled", stopReason: "cancelled", detail: "Wrong goal." });
  expect((await tenon(project, ["run", "verify", result.evidence])).code).toBe(0);
});

test("a detached run is finished by the daemon, though that is killed on the way", async () => {
  const commands = ["touch $HOME/began; sleep 600", "echo 42 > answer"];
  const worker = () => (commands.length > 0 ? bash(commands.shift()) : reply("Done."));
  const { project, modelArgs, run, crash } = await withDaemon(crew({ planner, worker }), committedProject(FILES));
  const { runId } = JSON.parse((await run(...START, ...modelArgs, "--yolo", "--detach")).stdout);
  await expect.poll(() => project.exists("../user/began")).toBe(true);
  await crash();
  await run("daemon", "start");

  await expect.poll(() => json(project, "run", "status", runId)).toMatchObject({ status: "completed" });
  expect(project.git("show", `task/${runId}:answer`)).toBe("42\n");
});
