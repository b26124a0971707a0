import fc from "fast-check";
import { expect, test } from "vitest";
import { Board, LOCAL, REMOTE, specOf } from "../../../../fixtures/board.ts";
import { goalItems } from "./goal-items.ts";

const entry = (key, more = {}) => ({ key, ...specOf(key), ...more });
const replan = (board, plan) => board.send({ type: "replan", plan: { reason: "New plan.", ...plan } }).result;
const stopped = (board, id) => {
  board.send({ type: "stop", id, reason: "Enough." });
  if (board.get(id).job) board.end(id, { kind: "error", text: "aborted" });
};

test("a cycle is refused, by an edit, a mergeInto or a replan, and nothing changes", () => {
  const board = new Board();
  const first = board.create("first");
  const a = board.create("a", { dependsOn: [first] });
  const b = board.create("b", { dependsOn: [a] });
  const before = board.graph;

  expect(() => board.send({ type: "edit", id: a, change: { dependsOn: [b] } })).toThrow("cycle");
  expect(() => board.create("c", { dependsOn: [b], mergeInto: a })).toThrow("cycle");
  expect(() => replan(board, { drop: [{ taskId: first }], rewire: [{ taskId: a, dependsOn: [b] }] })).toThrow("cycle");
  expect(board.graph).toBe(before);
});

test("a running task is edited only once stopped, and its new worker gets the new goal", () => {
  const board = new Board();
  const id = board.create("a");
  const { thread } = board.end(id).step;
  const edit = { type: "edit", id, change: { goalState: "Another goal." } };
  expect(() => board.send(edit)).toThrow("is running");

  stopped(board, id);
  board.send(edit);
  board.send({ type: "rerun", id });

  expect(board.end(id)).toMatchObject({ goalState: "Another goal.", state: "running", step: { role: "worker" } });
  expect(board.get(id).step.thread).not.toBe(thread);
});

test("a fourth active task must be chained, but stopped ones do not count and a replan is exempt", () => {
  const board = new Board();
  const [a, b] = ["a", "b", "c"].map((title) => board.create(title));
  expect(() => board.create("d")).toThrow(/3 tasks are unfinished: t-\d+ \(a\)/);

  stopped(board, b);
  board.create("d");
  board.create("e", { dependsOn: [a] });
  expect(replan(board, { tasks: [entry("f")] }).created).toHaveLength(1);
});

test("titles are unique but for whitespace, and a replan may take one that it frees", () => {
  const board = new Board();
  const id = board.create("Fix  the parser");
  expect(() => board.create(" Fix the\tparser")).toThrow(id);
  board.create("Ｆix the parser");
  expect(() => replan(board, { tasks: [entry("x"), entry("y", { title: "x" })] })).toThrow("has that title");

  expect(replan(board, { tasks: [entry("k", { title: "Fix the parser", from: [id] })] }).created).toHaveLength(1);
});

test("a condition holds a task back, and is tried again after a wait", () => {
  const board = new Board();
  const id = board.create("a", { condition: "test -f ready" });

  expect(board.end(id, { kind: "condition", passed: false })).toMatchObject({ state: "waiting", job: undefined });
  board.wait(0.5);
  expect(board.end(id, { kind: "condition", passed: true })).toMatchObject({ state: "running" });
  expect(() => board.create("b", { condition: " " })).toThrow("empty condition");
});

test("tasks start as slots free up, resumed ones first, and one closing review ends the round", () => {
  const board = new Board();
  board.send({ type: "limit", maxThreads: 1 });
  const [a, fresh, resumed] = replan(board, { tasks: [entry("a"), entry("fresh"), entry("resumed")] }).created;
  stopped(board, fresh);
  stopped(board, a);
  board.end(resumed);
  stopped(board, resumed);
  for (const id of [a, fresh, resumed]) board.send({ type: "rerun", id });
  const running = () => board.all.filter(({ job }) => job).map(({ title }) => title);

  const order = [a, resumed, fresh].map((id) => [running(), board.finish(id)][0]);

  expect([...order, running()]).toEqual([["a"], ["resumed"], ["fresh"], ["Closing review of main"]]);
  const closing = board.all.at(-1);
  expect(board.thread(closing.id, {}, "A FINDING.")).toMatchObject({
    state: "completed",
    place: { worktree: undefined },
  });
  expect(board.all).toHaveLength(4);
});

test("a replan closes tasks for good, moves their dependents, and passes checks on", () => {
  const board = new Board();
  const checks = [{ command: "make" }];
  const base = board.create("base");
  const dropped = board.create("dropped", { dependsOn: [base] });
  const replaced = board.create("replaced", { dependsOn: [base], checks });
  const last = board.create("last", { dependsOn: [dropped, replaced] });
  const tasks = [entry("one", { from: [replaced] }), entry("two", { from: [replaced], checks: [] })];

  const { created, rewired } = replan(board, { tasks, drop: [{ taskId: dropped, reason: "Not needed." }] });

  expect([rewired, board.get(last).dependsOn]).toEqual([[last], [base, ...created]]);
  expect(created.map((id) => board.get(id).checks)).toEqual([checks, []]);
  for (const type of ["rerun", "message", "stop"]) expect(() => board.send({ type, id: dropped })).toThrow("closed");
  expect(() => board.create("x", { dependsOn: [replaced] })).toThrow("closed");
  expect(() => replan(board, { keep: [replaced] })).toThrow("closed");
});

test("a run that ends after its task was closed keeps its report and starts nothing", () => {
  const board = new Board();
  const id = board.create("a");
  board.end(id);
  replan(board, { drop: [{ taskId: id, reason: "No." }] });

  expect(board.thread(id, {}, "My findings.")).toMatchObject({ state: "closed", job: undefined });
  expect(board.said(id)).toContain("My findings.");
});

test("mergeInto makes a dependency that stays, and follows replacements", () => {
  const board = new Board();
  const gate = board.create("gate");
  const target = board.create("target", { dependsOn: [gate] });
  const part = board.create("part", { mergeInto: target });
  expect(() => board.create("late", { mergeInto: gate })).toThrow("has not started");
  expect(() => board.send({ type: "edit", id: target, change: { dependsOn: [] } })).toThrow("must stay");

  const [first] = replan(board, { tasks: [entry("t1", { from: [target] }), entry("t2", { from: [target] })] }).created;
  expect([board.get(part).mergeInto, board.get(first).dependsOn]).toEqual([first, [part]]);
  const [heir] = replan(board, { tasks: [entry("p", { from: [part] })] }).created;
  expect([board.get(part).mergeInto, board.get(heir).mergeInto]).toEqual([undefined, first]);
  const [both] = replan(board, { tasks: [entry("both", { from: [heir, first] })] }).created;
  expect(board.get(both).mergeInto).toBeUndefined();
});

test("an inherited target that has started is refused", () => {
  const board = new Board();
  const [target, part] = replan(board, { tasks: [entry("target"), entry("part", { mergeInto: "target" })] }).created;
  board.graph.tasks.set(target, { ...board.get(target), hasStarted: true });

  expect(() => replan(board, { tasks: [entry("p", { from: [part] })] })).toThrow("has not started");
});

test("an open pull request passes to the first heir that delivers, which waits for the old run to end", () => {
  const board = new Board();
  const [kept, lost] = ["kept", "lost"].map((title) => board.create(title, { policy: REMOTE }));
  for (const id of [kept, lost]) board.read(board.work(id).id);
  const tasks = [entry("part", { from: [kept], mergeInto: "whole" }), entry("whole", { from: [kept] })];

  const { created, orphaned } = replan(board, { tasks, drop: [{ taskId: lost, reason: "No." }] });

  expect(orphaned).toEqual([lost]);
  expect(board.finish(created[0]).state).toBe("completed");
  expect(board.get(created[1])).toMatchObject({
    inherited: kept.slice(2),
    pullRequest: { number: 7 },
    state: "waiting",
  });
  board.end(kept, { kind: "error", text: "aborted" });
  expect(board.get(created[1]).state).toBe("running");
});

test("an inherited pull request is not merged by hand under a task that is to merge into it", () => {
  const board = new Board();
  const id = board.create("old", { policy: REMOTE });
  const { pullRequest } = board.read(board.work(id).id);
  const tasks = [entry("whole", { from: [id] }), entry("part", { mergeInto: "whole" })];
  const [whole, part] = replan(board, { tasks }).created;
  stopped(board, whole);
  const merge = () => board.send({ type: "merge", pullRequest, head: "h1", cwd: "/repo" });
  expect(merge).toThrow("has yet to merge");

  replan(board, { drop: [{ taskId: part, reason: "No." }] });
  merge();

  expect(() => board.create("late", { mergeInto: whole })).toThrow("cannot be merged into");
});

test("in a shared worktree tasks take turns, and a review at the end is judged", () => {
  const board = new Board();
  const policy = { ...LOCAL, worktrees: "shared", review: "end" };
  const [a, b] = ["a", "b"].map((title) => board.create(title, { policy, checks: [{ command: title }] }));
  expect(board.get(b).state).toBe("waiting");

  expect([board.work(a).state, board.work(b).state]).toEqual(["completed", "completed"]);

  expect(board.end(board.all.at(-1).id)).toMatchObject({
    step: { kind: "check" },
    checks: [{ command: "a" }, { command: "b" }],
  });
});

test("another session's tasks are its own while it is open, and restart only when taken over", () => {
  const board = new Board();
  const a = board.create("a");
  const b = board.create("b", { dependsOn: [a] });
  board.actor = "second";
  board.open.add("second");
  expect(() => board.send({ type: "stop", id: a })).toThrow("which is open");

  board.open.delete("main");
  board.wait(12);
  expect([board.get(a).state, board.said(a)]).toEqual(["waiting", expect.stringContaining("silent for 12 min")]);

  board.send({ type: "rerun", id: a });
  expect([board.get(a).state, board.get(b).owner]).toEqual(["running", "second"]);
});

test.each(["edit", "create", "replan"])("a closed session's chain is taken over by %s", (type) => {
  const board = new Board();
  const first = board.create("first");
  const [middle, apart] = [board.create("middle", { dependsOn: [first] }), board.create("apart")];
  const last = board.create("last", { dependsOn: [middle] });
  [board.actor, board.open] = ["second", new Set(["second"])];

  if (type === "edit") board.send({ type, id: middle, change: { goalState: "Another." } });
  if (type === "create") board.create("new", { dependsOn: [middle] });
  if (type === "replan") replan(board, { tasks: [entry("new", { from: [middle], dependsOn: [first] })] });

  expect([first, last, apart].map((id) => board.get(id).owner)).toEqual(["second", "second", "main"]);
  expect(board.get(first).state).toBe("running");
});

test("an edited closing review gets a reviewer, since a worker would be in the user's checkout", () => {
  const board = new Board();
  board.finish(board.create("a"));
  const { id } = board.end(board.all.at(-1).id);
  stopped(board, id);

  board.send({ type: "edit", id, change: { goalState: "Look at the docs too." } });

  expect(board.get(id).step.role).toBe("reviewer");
});

test("a closing review counts towards no limit, holds no title, and waits for a decision in its round", () => {
  const board = new Board();
  const [a, b] = ["a", "b"].map((title) => board.create(title));
  board.finish(a);
  board.thread(b, { request_decision: { problem: "Which?" } });
  board.thread(b);
  expect(board.all).toHaveLength(2);

  board.send({ type: "message", id: b, text: "That one." });
  board.finish(b);
  for (const title of [board.all[2].title, "a", "b"]) board.create(title, { round: "next" });

  expect(board.all.map(({ kind }) => kind).join()).toBe("work,work,closing,work,work,work");
});

test.each([
  ["One thing. Another, e.g. this one! v1.2 stays.", ["One thing.", "Another, e.g. this one!", "v1.2 stays."]],
  [
    "Do:\n- a. b\n  more\n  - under\n\n  still\n* c\n1) d\n\nAfter. End.",
    ["Do:", "- a. b\n  more\n  - under\n\n  still", "* c", "1) d", "After.", "End."],
  ],
  ["・一つ\n• two\n+ three", ["・一つ", "• two", "+ three"]],
  ["Needs this. (1) a. Also b (2) c. Last.", ["Needs this.", "(1) a. Also b", "(2) c.", "Last."]],
  ["See step (1) and step (2) there.", ["See step (1) and step (2) there."]],
  ["速くする。①読む ②書く", ["速くする。", "①読む", "②書く"]],
  [
    "It prints:\n```\n- a. b.\n\n(1) c\n```\nRun `a. b` too.",
    ["It prints:\n```\n- a. b.\n\n(1) c\n```", "Run `a. b` too."],
  ],
])("the goal %j is cut into items", (goal, items) => {
  expect(goalItems(goal)).toEqual(items);
});

test("every character of a goal is in exactly one item", () => {
  const pieces = fc.constantFrom(
    "word",
    ". ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "  ",
    "(1) ",
    "(2) ",
    "```",
    "`",
    "。",
    "①",
    "②",
  );
  const property = fc.property(fc.array(pieces, { maxLength: 30 }), (parts) => {
    expect(goalItems(parts.join("")).join("").replace(/\s/g, "")).toBe(parts.join("").replace(/\s/g, ""));
  });
  fc.assert(property, { seed: 9, numRuns: 2000 });
});
