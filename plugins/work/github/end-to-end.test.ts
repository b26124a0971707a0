// The pull-request path with the built program, real git and real gh, in the default permission mode.
import { EventEmitter, once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { expect, test } from "vitest";
import { launchScripted, tenon } from "../../../fixtures/cli.ts";
import { pathWithoutGh } from "../../../fixtures/github/path.ts";
import { Dropped, FakeGitHub, TOKEN } from "../../../fixtures/github/server.ts";
import { commitFile, crew, doing, review, type Crew, type Turn } from "../../../fixtures/model/crew.ts";
import { failWith } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const task = (title: string, more = {}) => ({
  title,
  currentState: `There is no ${title}.txt.`,
  goalState: `${title}.txt is right.`,
  checks: [{ command: `cat ${title}.txt`, output: "^right$" }],
  ...more,
});

const shell = (command: string) => ["bash", { command }];
const PUBLISH = ["pull_request", { action: "publish", body: "Adds a file." }];

/** Commits and publishes, or catches up with the base if that is what it was sent back for. */
const deliver = (turn: Turn, ...work) =>
  turn.prompt.includes("Merge origin/main")
    ? doing(turn, shell("git merge --no-edit origin/main"), PUBLISH)
    : doing(turn, ...(work.length > 0 ? work : [commitFile(`${turn.title}.txt`, "right")]), PUBLISH);

async function start(tasks = [task("a")], players: Crew = {}) {
  const project = new Project({ "README.md": "A project.\n" });
  const hub = await FakeGitHub.start(project);
  const plan = ["replan", { reason: "Start", tasks: tasks.map((each) => ({ key: each.title, ...each })) }];
  const script = crew({
    worker: deliver,
    ...players,
    main(turn) {
      const call = /Call (.*)$/m.exec(turn.prompt)?.[1];
      if (call) return doing(turn, ...JSON.parse(call));
      return turn.prompt.includes("Go.") ? doing(turn, plan) : players.main?.(turn);
    },
  });
  let running: Awaited<ReturnType<typeof launchScripted>>;
  async function run(args = ["Go."], env = {}) {
    const flags = ["--allow", "merge", "--tools", "+replan,+merge_pull_request", "-p"];
    running = await launchScripted(project, script, [...flags, ...args], { env });
    return { ...(await running.done), said: running.model.requests.map(({ raw }) => raw).join("\n") };
  }
  const json = async (...args: string[]) => JSON.parse((await tenon(project, ["tasks", ...args, "--json"])).stdout);
  return {
    project,
    hub,
    run,
    resume: () => run(["-c", "Continue."]),
    /** Has the main session make these calls. */
    call: (...calls) => run(["-c", `Call ${JSON.stringify(calls)}`]),
    kill: (signal = "SIGKILL") => (running.child.kill(signal), running.done),
    tasks: async () => (await json("list")).tasks,
    reports: async (id: string) => (await json("show", id)).reports,
    filesOnMain: () => hub.bare.git("ls-tree", "--name-only", "main").split("\n"),
  };
}

type World = Awaited<ReturnType<typeof start>>;

const ended = (code: number, stderr = "") => ({ code, stderr: expect.stringContaining(stderr) });

/** Each pull request is one commit on main that its task knows as its own, and no branch or worktree is left. */
async function expectAllMerged({ hub, project, tasks }: World, count = 1) {
  const commits = hub.bare.log("main").filter(({ message }) => /\(#\d+\)\n[^]*\nTenon-Merge: \w{32}$/.test(message));
  const known = (await tasks()).flatMap(({ mergeCommit }) => mergeCommit ?? []);

  expect([hub.pulls.length, commits.length]).toEqual([count, count]);
  expect(known.toSorted()).toEqual(commits.map(({ sha }) => sha).toSorted());
  expect(Object.keys(hub.bare.branches())).toEqual(["main"]);
  expect(project.git("branch", "--format=%(refname:short)")).toBe("main\n");
  expect(project.git("worktree", "list").trim().split("\n")).toHaveLength(1);
}

test("a diamond of five, with a failed check, failed CI, a failed review and a decision, all merges", async () => {
  const needs = { a: [], b: ["a"], c: ["a"], d: ["a"], e: ["b", "c", "d"] };
  const world = await start(
    Object.entries(needs).map(([title, dependsOn]) => task(title, { dependsOn })),
    {
      main(turn) {
        const taskId = /needs-decision: (t-\w+)/.exec(turn.prompt)?.[1];
        return taskId ? doing(turn, ["send_message", { taskId, text: "Use plan B." }]) : undefined;
      },
      worker(turn) {
        const { title, prompt } = turn;
        if (prompt.includes("CI failed"))
          return deliver(turn, ["pull_request", { action: "status" }], commitFile("a.md", "docs"));
        if (title === "b" && !prompt.includes("Not done yet")) return deliver(turn, commitFile("b.txt", "wrong"));
        if (title === "c" && prompt.includes("FINDING")) return deliver(turn, commitFile("c.md", "docs"));
        if (title === "d" && !turn.history.includes("plan B"))
          return doing(turn, [
            "request_decision",
            { problem: "Which plan?", options: ["A", "B"], recommendation: "B" },
          ]);
        return deliver(turn);
      },
      reviewer: (turn) =>
        turn.title === "c" && !turn.history.includes("c.md") ? review(turn, "FINDING: no docs.") : undefined,
      triage: (turn) =>
        doing(turn, ["conclude_triage", { conclusion: "needs-human", grounds: "It costs money.", compromise: false }]),
    },
  );
  const { hub, project } = world;
  hub.ci = (head) => [
    { name: "docs", result: hub.bare.git("ls-tree", head, "a.md") ? "success" : "failure", log: "a.md is missing" },
  ];
  hub.issues.push({ number: 90, title: "Plans cost money" });
  hub.bare.commit("main", { "README.md": "Changed since the last fetch.\n" });
  const fresh = hub.bare.log("main").at(-1).sha;
  const behind = [];
  hub.hooks.beforeMerge = ({ head }) => behind.push(...hub.bare.log(`${head}..main`));

  const result = await world.run();

  expect(result).toMatchObject(ended(0));
  await expectAllMerged(world, 5);
  expect(world.filesOnMain().join(" ")).toBe("README.md a.md a.txt b.txt c.md c.txt d.txt e.txt");
  for (const event of ["CI failed", "The check `cat b.txt`", "Verdict: fail", "needs-decision"])
    expect(result.stderr).toContain(event);
  expect([result.said.includes("a.md is missing"), result.said.includes(TOKEN), behind]).toEqual([true, false, []]);
  expect([project.git("status", "--porcelain"), project.exists("a.txt")]).toEqual(["", false]);
  expect((await world.tasks())[0].place.worktree.start).toBe(fresh);
  expect(result.said).toMatch(/<pull-request>\\n#1 at \w{40}[^<]*Adds a file/);
  expect(result.said).toMatch(/<issues>[^<]*#90 Plans cost money/);
}, 240_000);

test.each([
  ["just before", "beforeMerge", 2],
  ["during", "duringMerge", 1],
  ["just after", "afterMerge", 1],
])("kill -9 %s the merge request ends in one merge", async (_, hook, requests) => {
  const world = await start();
  world.hub.hooks[hook] = async () => {
    world.hub.hooks = {};
    await world.kill();
    throw new Dropped();
  };
  expect((await world.run()).signal).toBe("SIGKILL");

  expect(await world.resume()).toMatchObject(ended(0));

  await expectAllMerged(world);
  expect(world.hub.sent(/^PUT/)).toHaveLength(requests);
});

test("SIGTERM waits for the answer to a merge request", async () => {
  const world = await start();
  world.hub.hooks.duringMerge = () => void world.kill("SIGTERM");

  expect((await world.run()).code).toBe(143);

  expect((await world.tasks())[0]).toMatchObject({
    state: "completed",
    mergeCommit: world.hub.bare.log("main").at(-1).sha,
  });
});

test("a pull request is known once it is published, so a failure in the same turn names it", async () => {
  const worker = (turn) => (turn.results.length > 0 ? failWith(400, {})(turn.request) : deliver(turn));

  expect(await (await start(undefined, { worker })).run()).toMatchObject(ended(1, "Pull request #1 is open, on task/"));
});

test("a crash between the push and the pull request makes exactly one, and a lost answer is judged by the nonce", async () => {
  const world = await start(undefined, {
    worker: (turn) => (turn.prompt.includes("no pull request") ? doing(turn, PUBLISH) : deliver(turn)),
  });
  const { hub } = world;
  hub.hooks.request = async (line) => {
    if (line !== "POST /pulls") return;
    hub.hooks = {};
    await world.kill();
    throw new Dropped();
  };
  await world.run();
  expect([Object.keys(hub.bare.branches()).length, hub.pulls.length]).toEqual([2, 0]);
  hub.fail(/^PUT/, { status: 502, after: true });

  expect(await world.resume()).toMatchObject(ended(0));

  await expectAllMerged(world);
});

test("of two green pull requests that conflict, the second is updated, checked and reviewed again", async () => {
  const [reviews, gate] = [[], new EventEmitter()];
  const bothInReview = once(gate, "open");
  const world = await start([task("a"), task("b")], {
    worker: (turn) =>
      turn.prompt.includes("conflicts with its base")
        ? doing(turn, shell("git merge origin/main"), commitFile("README.md", "a and b"), PUBLISH)
        : deliver(turn, commitFile(`${turn.title}.txt`, "right"), commitFile("README.md", turn.title)),
    async reviewer({ history, results }) {
      if (results.length === 0 && reviews.push(/#\d at (\w+)/.exec(history)[1]) === 2) gate.emit("open");
      await bothInReview;
    },
  });

  expect(await world.run()).toMatchObject(ended(0, "conflicts with its base"));

  await expectAllMerged(world, 2);
  expect(world.hub.bare.git("show", "main:README.md")).toBe("a and b");
  expect(reviews).toHaveLength(3);
  expect(reviews).toEqual(expect.arrayContaining(world.hub.pulls.map(({ head }) => head)));
});

/** One task, during whose first review `meddle` runs. */
async function meddled(meddle: (hub: FakeGitHub) => unknown, players: Crew = {}) {
  let isDone = false;
  const world = await start(undefined, {
    ...players,
    reviewer() {
      if (!isDone) meddle(world.hub);
      isDone = true;
    },
  });
  return world;
}

test("a head that moves after the review is not merged until it is reviewed", async () => {
  const world = await meddled((hub) => hub.bare.commit(hub.pulls[0].branch, { "extra.txt": "" }), {
    worker: (turn) =>
      turn.history.includes("was blocked")
        ? doing(turn, PUBLISH, shell("git merge origin/$(git branch --show-current)"))
        : deliver(turn),
  });

  const { said, ...result } = await world.run();

  expect(result).toMatchObject(ended(0, "has changed since it was reviewed"));
  expect(said).toContain("Somebody else has pushed");
  expect(world.hub.sent(/^PUT/)).toHaveLength(1);
  expect(said).toContain(`#1 at ${world.hub.sent(/^PUT/)[0].body.sha}`);
  expect(world.filesOnMain()).toContain("extra.txt");
});

test("somebody else's merge stops the task and removes nothing, even with the same account during tenon's request", async () => {
  const world = await start();
  world.hub.hooks.beforeMerge = () => {
    world.hub.merge(1, "user", "a (#1)\n\nTenon-Merge: 0123");
    throw new Dropped();
  };

  expect(await world.run()).toMatchObject(ended(1));

  const [{ id, state, place }] = await world.tasks();
  expect([state, existsSync(place.directory), Object.keys(world.hub.bare.branches()).length]).toEqual([
    "stopped",
    true,
    2,
  ]);
  expect((await world.reports(id)).at(-1).text).toMatch(`merged as ${world.hub.pulls[0].merged.commit}`);
  expect((await world.reports(id)).at(-1).text).toMatch(/by the account user.*lacks the trailer/);
});

test("auto-merge and a merge queue stop the task, and merge_pull_request ends it only as it was reviewed", async () => {
  const world = await meddled((hub) => (hub.pulls[0].autoMergeBy = "maintainer"));
  const { hub } = world;
  expect(await world.run()).toMatchObject(ended(1, "maintainer turned auto-merge on"));
  const [[{ id: taskId }], pull] = [await world.tasks(), hub.pull(1)];
  const merge = (head = pull.head) => ["merge_pull_request", { number: 1, head }];

  pull.autoMergeBy = undefined;
  hub.fail(/^PUT/, { status: 405, message: "Changes must be made through the merge queue" });
  expect(await world.call(["rerun_task", { taskId }])).toMatchObject(ended(1, "merge queue"));

  pull.title = "Edited";
  const { said } = await world.call(merge("0".repeat(40)), merge());
  expect(said).toMatch(/The head is \w+, not 0{40}[^]*title or body has changed/);
  expect(hub.sent(/^PUT/)).toHaveLength(1);

  pull.title = "a";
  expect(await world.call(merge())).toMatchObject(ended(0));
  await expectAllMerged(world);
});

test("merge_pull_request merges a pull request of no task, once CI has passed, and leaves its branch", async () => {
  const { hub, run } = await start();
  const head = hub.bare.commit("topic", { "topic.txt": "" });
  const ask = () => run([`Call ${JSON.stringify([["merge_pull_request", { number: 1, head }]])}`]);
  hub.open("topic");

  hub.ci = () => [{ name: "test", result: "pending" }];
  expect((await ask()).said).toContain("CI is still running");
  expect(hub.sent(/^PUT/)).toEqual([]);
  hub.ci = () => [{ name: "test", result: "success" }];

  expect(await ask()).toMatchObject({ code: 0, said: expect.stringContaining("Merged #1") });
  expect(hub.bare.log("-1", "main")[0].message).toMatch(/^Change topic \(#1\)\n\nTenon-Merge: \w+$/);
  expect(hub.bare.branches().topic).toBe(head);
});

test("without gh, or signed out, the task stops with the reason, and goes on once that is mended", async () => {
  const world = await start(undefined, {
    worker: (turn) => (turn.prompt.includes("no pull request") ? doing(turn, PUBLISH) : deliver(turn)),
  });
  const PATH = pathWithoutGh(world.project);

  expect(await world.run(undefined, { PATH })).toMatchObject(ended(1, "Cannot start gh"));
  const rerun = ["-c", `Call ${JSON.stringify([["rerun_task", { taskId: (await world.tasks())[0].id }]])}`];
  expect(await world.run(rerun, { GH_TOKEN: "" })).toMatchObject(ended(1, "gh auth login"));
  expect(await world.run(rerun)).toMatchObject(ended(0));

  await expectAllMerged(world);
});

test("failing hooks are reported to the worker, which can neither skip them nor merge or push by itself", async () => {
  const seen = [];
  const steps = [
    commitFile("a.txt", "wrong"),
    shell("git commit --no-verify -m Skip"),
    commitFile("a.txt", "right"),
    PUBLISH,
    shell("git push origin HEAD:main"),
    shell("m=mer; gh pr ${m}ge"),
    commitFile("a.md", "docs"),
    PUBLISH,
  ];
  const world = await start(undefined, {
    worker({ results }) {
      seen.splice(0, Infinity, ...results);
      const [name, args] = steps[results.length] ?? [];
      return name ? { calls: [{ name, args }] } : undefined;
    },
  });
  const hooks = {
    ".git/hooks/pre-commit": '#!/bin/sh\ngrep -q right a.txt || { echo "a.txt is wrong"; exit 1; }\n',
    ".git/hooks/pre-push": '#!/bin/sh\ntest -f a.md || { echo "a.md is missing"; exit 1; }\n',
  };
  world.project.write(hooks);
  for (const path of Object.keys(hooks)) chmodSync(world.project.path(path), 0o755);

  expect(await world.run()).toMatchObject(ended(0));

  const expected = [
    "a.txt is wrong",
    "may not be skipped",
    "",
    "hook failed:\na.md is missing",
    "fatal:",
    "would merge",
    "",
    "Published",
  ];
  expect(seen).toEqual(expected.map((text) => expect.stringContaining(text)));
  await expectAllMerged(world);
});

test("a task that merges into another opens no pull request, and both branches go with the one merge", async () => {
  const world = await start([task("a"), task("part", { mergeInto: "a" })], {
    worker: (turn) => (turn.title === "part" ? doing(turn, commitFile("part.txt", "right")) : deliver(turn)),
  });

  // As GitHub does where head branches are deleted automatically.
  world.hub.hooks.duringMerge = ({ branch }) => world.hub.bare.git("branch", "-D", branch);

  expect(await world.run()).toMatchObject(ended(0));

  await expectAllMerged(world);
  expect((await world.reports((await world.tasks())[0].id)).at(-1).text).toMatch(/Merged #1 as \w+\.$/);
  expect(world.filesOnMain()).toEqual(["README.md", "a.txt", "part.txt"]);
});

test("work that appears during the merge is kept", async () => {
  const world = await start();
  const { hub, project } = world;
  let draft: string;
  hub.hooks.duringMerge = async ({ branch }) => {
    draft = `${(await world.tasks())[0].place.directory}/draft.txt`;
    project.write({ [draft]: "Mine." });
    hub.bare.commit(branch, { "late.txt": "" });
  };

  expect(await world.run()).toMatchObject(ended(0));

  expect((await world.reports((await world.tasks())[0].id)).at(-1).text).toMatch(
    /uncommitted[^]*origin\/task\/\w+ has commits/,
  );
  expect(project.read(draft)).toBe("Mine.");
  expect(hub.bare.git("ls-tree", hub.pulls[0].branch, "late.txt")).not.toBe("");
});
