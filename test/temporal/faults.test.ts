import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../fixtures/boot.ts";
import { commitFile, doing, type Turn } from "../../fixtures/model/crew.ts";
import { callTools, reply } from "../../fixtures/model/script.ts";
import { shell, startTeam, task, until } from "./team.ts";

const PUBLISH = ["pull_request", { action: "publish", body: "Adds a file." }];
const QUICK = ["--set", "temporal.timeoutMs=10000"];

test("three workers merge 30 tasks, each once, though a worker, the coordinator and the server are killed", async () => {
  const titles = Array.from({ length: 30 }, (_, n) => `n${n}`);
  const tasks = titles.map((title, n) =>
    task(
      title,
      [n - 3, n - 7].flatMap((m) => titles[m] ?? []),
    ),
  );
  const [held, drafts, busy] = [new Map<string, Turn>(), [], new Set()];
  /** Its first step is left uncommitted. Only a machine that was given that file can take the second. */
  function worker(turn: Turn) {
    const { title, prompt, history } = turn;
    busy.add(team.workerOf(turn));
    if (history.includes("Merge origin/main")) return doing(turn, shell("git merge --no-edit origin/main"), PUBLISH);
    if (!history.includes("drafted")) {
      drafts.push(title);
      return callTools(shell(`echo right >> ${title}.draft; echo drafted`));
    }
    if (["n4", "n13", "n22"].includes(title) && !held.has(title)) return new Promise(() => held.set(title, turn));
    if (turn.results.some((result) => result.includes("Published")) && prompt) return reply("Done.");
    return callTools(shell(`mv ${title}.draft ${title}.txt && git add -A && git commit -qm ${title}`), PUBLISH);
  }
  const team = await startTeam(tasks, { worker }, { size: 3, pullRequests: true });
  let coordinator = team.run(...QUICK, "Go.");
  const reaches = (title) => until(() => held.has(title) || coordinator.child.exitCode !== null);

  await reaches("n4");
  const victim = team.workerOf(held.get("n4"));
  victim.process.child.kill("SIGKILL");
  await victim.process.done;
  await victim.start();

  await reaches("n13");
  coordinator.child.kill("SIGKILL");
  await coordinator.done;
  coordinator = team.run(...QUICK, "-c", "Continue.");

  await reaches("n22");
  await team.server.kill();
  const lost = team.workerOf(held.get("n22")).process.output;
  const before = lost.stderr.length;
  held
    .get("n22")
    .request.begin()
    .end(
      held
        .get("n22")
        .request.events(callTools(shell("true")))
        .join(""),
    );
  await until(() => lost.stderr.slice(before).includes("A job was given up"));
  await team.server.start();

  const { code, stderr } = await coordinator.done;
  expect({ code, stderr: code && stderr }).toEqual({ code: 0, stderr: 0 });
  const { bare, pulls } = team.hub;
  const merges = bare.log("main").flatMap(({ message }) => /^n\d+/.exec(message) ?? []);
  expect([merges.toSorted(), pulls.length]).toEqual([titles.toSorted(), 30]);
  expect(titles.map((title) => bare.git("show", `main:${title}.txt`))).toEqual(Array(30).fill("right"));
  expect(["n4", "n13", "n22"].map((title) => drafts.filter((each) => each === title).length)).toEqual([1, 1, 1]);
  expect((await team.tasks()).map(({ state }) => state)).toEqual(Array(31).fill("completed"));
  expect([busy.size, Object.keys(bare.branches()), team.jobRefs()]).toEqual([3, ["main"], ""]);
  for (const { project } of team.workers) expect(project.git("worktree", "list").trim().split("\n")).toHaveLength(1);
});

test.each(["while the next attempt runs", "after the task is completed"])(
  "a frozen worker that wakes %s overwrites nothing",
  async (when) => {
    let [frozen, isAwake] = [undefined, false];
    async function wake() {
      isAwake = true;
      frozen.process.child.kill("SIGCONT");
      await until(() => frozen.process.output.stderr.includes("A job was given up"));
    }
    async function worker(turn: Turn) {
      if (!frozen) {
        // The answer waits in its socket, so it wakes with work in hand.
        frozen = team.workerOf(turn);
        frozen.process.child.kill("SIGSTOP");
        return doing(turn, commitFile("a.txt", "stale"));
      }
      if (team.workerOf(turn) === frozen) return reply("Stale.");
      if (turn.results.length > 0 && when.startsWith("while")) await wake();
      return doing(turn, commitFile("a.txt", "right"));
    }
    const team = await startTeam([task("a")], { worker }, { size: 2 });

    const { code } = await team.run(...QUICK, "Go.").done;
    if (!isAwake) await wake();

    const [{ place, state }] = await team.tasks();
    expect([code, state, frozen.process.output.stderr]).toEqual([0, "completed", expect.stringContaining("moved on")]);
    expect(team.project.git("log", "--format=%s", place.worktree.branch)).toBe("Write a.txt\nStart\n");
    expect([team.project.read(`${place.directory}/a.txt`), team.jobRefs()]).toEqual(["right\n", ""]);
    const library = await (await bootFixture({ project: team.project })).scope.load(SessionLibrary);
    const found = async (query) =>
      (await library.search({ query, roles: ["worker"], kinds: ["tool_call"] })).length > 0;
    expect([await found("right"), await found("stale")]).toEqual([true, false]);
  },
);

test("a worker that is told to exit hands its thread on at once", async () => {
  let first;
  function worker(turn: Turn) {
    if (!turn.history.includes("drafted")) return callTools(shell("echo right > a.txt; echo drafted"));
    if (first) return doing(turn, shell("git add -A; git commit -qm A"));
    first = team.workerOf(turn);
    first.process.child.kill("SIGTERM");
    return new Promise(() => {});
  }
  const team = await startTeam([task("a")], { worker }, { size: 2 });

  const { code } = await team.run("--set", "temporal.timeoutMs=3600000", "Go.").done;

  expect([code, (await first.process.done).code]).toEqual([0, 143]);
  expect(first.project.git("for-each-ref", "refs/heads/task", "refs/tenon")).toBe("");
});
