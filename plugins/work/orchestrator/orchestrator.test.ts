import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { commitFile, doing } from "../../../fixtures/model/crew.ts";
import { failWith } from "../../../fixtures/model/script.ts";
import { never, orchestrate, repository, task } from "../../../fixtures/orchestrate.ts";

const ASK = ["request_decision", { problem: "Which plan?", options: ["A", "B"], recommendation: "B" }];
const NEEDS_USER = ["conclude_triage", { conclusion: "needs-human", grounds: "Billing.", compromise: false }];
const toolsIn = ({ body }) => body.tools.map((tool) => tool.function.name).toSorted();

test("the first task declares the other tools, to the main session and to no thread", async () => {
  const app = await orchestrate();
  await app.create(task("a"));
  await app.settled();

  const [first, second] = app.model.requests.filter(({ raw }) => raw.includes("Call it.")).map(toolsIn);
  expect(second.filter((name) => !first.includes(name))).toHaveLength(15);
  expect(toolsIn(app.requestsOf("You are the worker")[0]).filter((name) => /task|replan/.test(name))).toEqual([]);
  expect(toolsIn(app.requestsOf("You review work")[0])).not.toContain("write");
});

test.each([
  [{ condition: "if true" }, "cannot parse"],
  [{ condition: "" }, "empty condition"],
  [{ checks: [{ command: "true", output: "(" }] }, "bad pattern"],
  [{ checks: [{ command: "rm -rf x" }] }, "deny rule"],
  [{ hosts: ["example.invalid"] }, "did not allow"],
  [{ cwd: "../tmp" }, "must lie in"],
  [{ thinkingLevel: "huge" }, "thinkingLevel is one of"],
  [{ dependsOn: ["t-0"] }, "no task"],
])("a task with %j is refused at creation", async (fields, reason) => {
  const app = await orchestrate({}, { args: fields.checks ? ["--deny", "bash(rm *)"] : [] });

  expect(await app.call("create_task", task("a", fields))).toContain(reason);
  expect(app.graph.list()).toEqual([]);
});

test("plan mode starts no task", async () => {
  const app = await orchestrate({}, { args: ["--permission-mode", "plan"] });

  expect(await app.call("create_task", task("a"))).toContain("Plan mode");
});

test("work happens in the matching subdirectory of a worktree that was set up, out of the main checkout's reach", async () => {
  const project = repository({ ".gitignore": "built\n" });
  const said = [];
  const worker = (turn) => {
    said.push(...turn.results);
    const escapes = [
      ["write", { path: project.path("stray"), content: "x" }],
      ["bash", { command: `touch ${project.path("stray")}` }],
    ];
    return doing(turn, ...escapes, ["bash", { command: "git stash" }], commitFile("b.txt", "b"));
  };
  const app = await orchestrate({ worker }, { project, args: ["--set", "orchestrator.setUp=echo once >> built"] });
  const checks = [
    { command: "cat ../built b.txt; pwd", output: "^once\nb\n.*/sub$" },
    { command: `touch ${project.path("stray")} && test -e ${project.path("sub/a.txt")}`, exitCode: 1 },
  ];

  const id = await app.create(task("a", { cwd: "sub", checks, condition: "test -f a.txt" }));
  await app.settled();

  const name = id.slice(2);
  expect(app.graph.get(id)).toMatchObject({ state: "completed", place: { directory: `${project.cwd}-${name}` } });
  expect(project.git("show", `task/${name}:sub/b.txt`)).toBe("b\n");
  expect([project.exists("stray"), project.git("status", "--porcelain")]).toEqual([false, ""]);
  expect(said.join()).toMatch(/another checkout.*share one stash/s);
});

test("a set-up that fails fails the task, and a rerun repeats it in the same worktree", async () => {
  const app = await orchestrate({}, { args: ["--set", "orchestrator.setUp=test -d ready"] });
  const id = await app.create(task("a"));
  await app.settled();
  expect(await app.call("read_task", { taskId: id })).toContain("The set-up command failed");

  app.project.write({ [`../project-${id.slice(2)}/ready/.gitignore`]: "*" });
  await app.call("rerun_task", { taskId: id });
  await app.settled();

  expect(app.graph.get(id).state).toBe("completed");
});

test("a check that hangs or floods is stopped and cut", async () => {
  const app = await orchestrate({}, { args: ["--set", "orchestrator.checkTimeoutMs=1500"] });
  const id = await app.create(task("a", { checks: [{ command: "sleep 600" }, { command: "seq 200000; false" }] }));
  await expect.poll(() => app.graph.reports(id)).not.toEqual([]);

  const [{ text }] = app.graph.reports(id);
  expect(text).toContain("stopped after 1.5 s");
  expect(text.length).toBeLessThan(14_000);
});

test("eight tasks start together on distinct branches, and a target gets their commits, a conflict included", async () => {
  function worker(turn) {
    if (turn.title !== "whole") return doing(turn, commitFile(turn.title < "p2" ? "same" : turn.title, turn.title));
    const [, commit] = /must contain (\w{40})/.exec(turn.prompt) ?? [];
    return commit && doing(turn, ["bash", { command: `git merge -X theirs --no-edit ${commit}` }]);
  }
  const app = await orchestrate({ worker }, { args: ["--yolo", "--tools", "+replan"] });
  const parts = Array.from({ length: 8 }, (_, n) => ({ key: `p${n}`, ...task(`p${n}`, { mergeInto: "whole" }) }));

  await app.call("replan", {
    reason: "Go",
    maxConcurrentThreads: 8,
    tasks: [{ key: "whole", ...task("whole") }, ...parts],
  });
  await app.settled();

  const [whole, ...others] = app.graph.list();
  expect(others.map(({ state }) => state)).toEqual(Array(9).fill("completed"));
  expect(app.project.git("ls-tree", "--name-only", whole.result).split("\n")).toHaveLength(9);
  expect(app.graph.reports(whole.id).map(({ status }) => status)).toEqual(["sent-back", "completed"]);
});

test("a failing pre-commit hook reaches the worker, who may not skip it", async () => {
  const project = repository();
  project.write({ ".git/hooks/pre-commit": "#!/bin/sh\necho 'lint says no'; exit 1\n" });
  chmodSync(project.path(".git/hooks/pre-commit"), 0o755);
  const worker = (turn) => doing(turn, commitFile("b", "b"), ["bash", { command: "git commit --no-verify -m x" }]);
  const app = await orchestrate({ worker }, { project });

  const id = await app.create(task("a"));
  await app.settled();

  expect(app.graph.get(id).state).toBe("needs-decision");
  expect(app.requestsOf("You are the worker").at(-1).raw).toMatch(/lint says no.*may not be skipped.*not committed/);
});

test.each([true, false])("triage and advisor only read, in a copy that then goes (git: %s)", async (isGit) => {
  const project = repository({ "AGENTS.md": "The house rule." });
  if (!isGit) rmSync(project.path(".git"), { recursive: true });
  const worker = (turn) => doing(turn, ["bash", { command: "echo unsaved > draft; echo KEY=hunter2 > .env" }], ASK);
  const look = ["read", { path: "draft" }];
  const players = { worker, triage: (turn) => doing(turn, look, NEEDS_USER), advisor: (turn) => doing(turn, look) };
  const app = await orchestrate(players, { project });
  const id = await app.create(task("a"));
  await app.settled();

  await app.call("consult_advisor", { taskId: id });
  await app.settled();

  const [triage, advisor] = ["A task is stuck", "A task waits"].map((sign) => app.requestsOf(sign).at(-1));
  expect(toolsIn(advisor)).toEqual(["find", "grep", "ls", "read", "search_sessions"]);
  expect(toolsIn(triage)).toEqual(["conclude_triage", ...toolsIn(advisor)]);
  for (const { raw, body } of [triage, advisor]) {
    expect(raw).toMatch(/The house rule.*tenon-advisor-project-.*Which plan\?.*It is done/);
    expect([raw.includes("+unsaved"), raw.includes("hunter2")]).toEqual([isGit, false]);
    expect(body.messages.findLast(({ role }) => role === "tool").content).toMatch(/unsaved|Recorded/);
  }
  expect(triage.raw.includes("<commits>")).toBe(isGit);
  expect(app.graph.reports(id).at(-1).text).toContain("The advisor recommends");
  expect(readdirSync(project.dir).join() + (isGit ? project.git("worktree", "list") : "")).not.toContain("advisor");
});

test("closing the session removes a triage's copy, and returns its task to waiting", async () => {
  const app = await orchestrate({ worker: (turn) => doing(turn, ASK), triage: never });
  const id = await app.create(task("a"));
  await expect.poll(() => app.requestsOf("A task is stuck")).toHaveLength(1);

  await app.chat.close();

  expect(app.graph.get(id).state).toBe("waiting");
  expect(app.project.git("worktree", "list")).not.toContain("advisor");
});

test("a spent quota makes the task wait for the reset", async () => {
  const spent = failWith(
    429,
    { error: { code: "insufficient_quota", message: "No credit." } },
    { "retry-after": "600" },
  );
  const app = await orchestrate({ worker: ({ request }) => spent(request) });
  const id = await app.create(task("a"));

  await expect.poll(() => app.graph.get(id).activity).toMatch(/^worker resumes at .*No credit/);
  await expect.poll(() => app.placed.get("pane/tasks")).toContain("resumes at");
});

test("a message reaches a running worker, notes reach new ones, and a replan collects memos", async () => {
  const worker = (turn) =>
    turn.title === "a" && !turn.prompt.includes("Stop here")
      ? never()
      : doing(turn, ["send_note", { text: "Port 9 is taken." }]);
  const app = await orchestrate({ worker });
  const id = await app.create(task("a"));
  const sent = () => app.requestsOf("You are the worker").at(-1)?.raw;
  await expect.poll(sent).toBeDefined();
  await app.call("set_task_model", { taskId: id, model: "larger" });
  await app.call("send_message", { taskId: id, text: "Mind the tabs." });
  await expect.poll(sent).toMatch(/Mind the tabs.*"model":"larger"/);
  expect(await app.call("replan", { reason: "Rethink" })).toContain("keep, replace or drop");

  expect(await app.call("replan", { reason: "Rethink", tasks: [{ key: "k", from: [id], ...task("b") }] })).toContain(
    "created: ",
  );
  await app.settled();

  expect(sent()).toMatch(/This replaces.*Mind the tabs.*Memo: Done.*Port 9 is taken/);
  expect(await app.call("search_reports", { query: "port TAKEN" })).toContain(id);
  expect(await app.call("list_tasks", {})).toMatch(/a \[closed\]\n.*b \[completed\]/);
});

test("/tasks shows the graph, and stops and edits a task", async () => {
  const app = await orchestrate({ worker: never });
  const a = await app.create(task("a"));
  const b = await app.create(task("b", { dependsOn: [a] }));
  const press = (value, action) => ({ value, action });

  const shown = await app.type(
    "/tasks",
    press(a, "goal"),
    "Refused.",
    press(a, "stop"),
    press(b, "goal"),
    "New goal.",
    press(b, "current"),
    "New state.",
    b,
  );

  expect(app.dialogs[0].choices.map(({ depth }) => depth)).toEqual([0, 1]);
  expect(app.dialogs[0].actions.map(({ key }) => key)).toEqual(expect.arrayContaining(["d", "w", "g", "a"]));
  expect(shown).toMatch(/is running.*Current state: New state.*Goal state: New goal/s);
  expect(app.graph.get(a).state).toBe("stopped");
  await app.type("/tasks", press(b, "depends"), "");
  expect(app.graph.get(b)).toMatchObject({ dependsOn: [], state: "running" });
});

test("a handoff is offered once, to a fresh session of its project", async () => {
  const app = await orchestrate({}, { args: ["--tools", "+handoff"] });
  const [, file] = /Wrote (\S+\.md)/.exec(
    await app.call("handoff", { premise: "We port the parser.", goals: "Finish.", donts: "No regexes." }),
  );

  await app.type("/clear", "Continue");
  await expect.poll(app.sent).toMatch(/Carry on.*We port the parser.*No regexes.*Start/);
  await app.chat.session.settled();
  await app.type("/clear");

  expect([existsSync(file), app.dialogs.length]).toEqual([true, 1]);
});
