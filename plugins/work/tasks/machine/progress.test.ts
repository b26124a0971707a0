import { describe, expect, test } from "vitest";
import { Board, pullRequestOf, REMOTE } from "../../../../fixtures/board.ts";

const ASK = { request_decision: { problem: "It contradicts itself.", options: ["A", "B"], recommendation: "A" } };
const concluding = (conclusion, more = {}) => ({
  conclude_triage: { conclusion, way: "Do A.", grounds: "The user said so.", ...more },
});
const outage = (more = {}) => ({
  kind: "thread",
  result: { ended: "account", kind: "quota", text: "Spent.", progressed: false, ...more },
});

function started(more = {}) {
  const board = new Board();
  const id = board.create("a", more);
  return { board, id, worker: board.end(id).step.thread };
}

function waitingForDecision() {
  const { board, id, worker } = started();
  board.thread(id, ASK);
  board.thread(id, concluding("needs-human"));
  return { board, id, worker };
}

/** Checked, reviewed and passed. */
function reviewed() {
  const { board, id, worker } = started({ policy: REMOTE });
  board.work(id);
  board.read(id);
  board.review(id);
  return { board, id, worker };
}

describe("checks and review", () => {
  test("a failing check returns to the worker for as many rounds as files change", () => {
    const { board, id, worker } = started();
    for (let round = 0; round < 200; round++) board.work(id, { failure: "1 failed", tree: `t${round}` });

    expect(board.get(id)).toMatchObject({
      state: "running",
      step: { thread: worker, message: expect.stringContaining("1 failed") },
    });
    expect(new Set(board.reports.map(({ status }) => status))).toEqual(new Set(["sent-back"]));
  });

  test("the same failure over the same files goes to triage, whatever its timing", () => {
    const { board, id } = started();
    board.work(id, { failure: "2 failed in 31 ms" });
    expect(board.work(id, { failure: "1 failed in 31 ms" }).step.role).toBe("worker");

    expect(board.work(id, { failure: "1 failed in 45 ms" })).toMatchObject({
      state: "running",
      step: { role: "triage" },
    });
  });

  test("uncommitted work is not reviewed", () => {
    const { board, id } = started();

    expect(board.work(id, { uncommitted: ["a.txt"] }).step.message).toContain("a.txt");
  });

  test("an unmet item fails the review whatever the judge says, and a new worker gets the findings", () => {
    const { board, id, worker } = started();
    expect(board.work(id).step.role).toBe("reviewer");

    const task = board.review(id, "pass", { met: false });

    expect(board.said(id)).toMatch(/^sent-back: Verdict: fail\. Not met: It is done/);
    expect(task).toMatchObject({ step: { role: "worker" }, lastReview: { tree: "t1" } });
    expect(task.step.thread).not.toBe(worker);
  });

  test("a missing or miscounted record is asked for once, and then the review is undecided", () => {
    const { board, id } = started();
    const { thread } = board.work(id).step;
    expect(board.thread(id).step).toMatchObject({ thread, purpose: "record" });

    board.thread(id, { record_goal_items: { items: [1, 2].map((item) => ({ item, met: true })) } });

    expect(board.get(id)).toMatchObject({ step: { role: "triage" }, request: { role: "reviewer" } });
    expect(board.thread(id, concluding("decided")).step.thread).toBe(thread);
  });

  test.each([
    ["t1", false, "triage"],
    ["t1", true, "worker"],
    ["t2", false, "worker"],
  ])("a second failed review over %s, moving: %s, goes to the %s", (tree, isMoving, role) => {
    const { board, id } = started();
    board.work(id);
    board.review(id, "fail");
    board.work(id, { tree });

    expect(board.review(id, "fail", { isMoving }).step.role).toBe(role);
  });

  test("an undecided verdict completes nothing", () => {
    const { board, id } = started();
    board.work(id);

    expect(board.review(id, "undecided")).toMatchObject({ state: "running", step: { role: "triage" } });
  });
});

describe("decisions", () => {
  test("a decision continues the thread that asked, and the same request again skips triage", () => {
    const { board, id, worker } = started();
    board.thread(id, ASK);
    expect(board.thread(id, concluding("decided")).step).toMatchObject({
      thread: worker,
      message: expect.stringContaining("Do A."),
    });
    expect(board.said(id)).toMatch(/^sent-back/);

    board.thread(id, ASK);

    expect(board.said(id)).toMatch(/^needs-decision: It contradicts.*repeats decision 1.*It contradicts.*Do A\./s);
  });

  test.each([
    concluding("needs-human"),
    concluding("decided", { compromise: true }),
    concluding("repeat", { repeats: 9 }),
    {},
  ])("the triage's %j needs the user", (calls) => {
    const { board, id } = started();
    board.thread(id, ASK);

    expect(board.thread(id, calls)).toMatchObject({ state: "needs-decision", job: undefined });
  });

  test("a triage's repeat shows both requests and the earlier way", () => {
    const { board, id } = started();
    board.thread(id, ASK);
    board.thread(id, concluding("decided"));
    board.thread(id, { request_decision: { problem: "In other words." } });

    board.thread(id, concluding("repeat", { repeats: 1, way: undefined }));

    expect(board.said(id)).toMatch(/^needs-decision: In other words.*repeats decision 1.*It contradicts.*Do A\./s);
  });

  test("the answer to a reviewer's question continues that reviewer", () => {
    const { board, id } = started();
    const { thread } = board.work(id).step;
    board.thread(id, ASK);
    board.thread(id, concluding("needs-human"));

    board.send({ type: "message", id, text: "Take B." });

    expect(board.end(id).step).toMatchObject({ role: "reviewer", thread });
  });

  test("dependents wait for the answer, which continues the stopped thread", () => {
    const { board, id, worker } = waitingForDecision();
    const next = board.create("next", { dependsOn: [id] });
    expect(() => board.send({ type: "rerun", id })).toThrow("waits for a decision");

    board.send({ type: "message", id, text: "Take B." });

    expect(board.end(id).step).toMatchObject({
      thread: worker,
      message: expect.stringMatching(/contradicts.*Take B/s),
    });
    expect(board.get(next).state).toBe("waiting");
  });

  test("after a restart, a request is triaged anew before other work", () => {
    const board = new Board();
    const [, id] = ["other", "a"].map((title) => board.create(title));
    const { thread } = board.thread(id, ASK).step;
    board.send({ type: "limit", maxThreads: 1 });

    expect(board.send({ type: "opened" }).start.map(({ title }) => title)).toEqual(["a"]);
    expect(board.end(id)).toMatchObject({ step: { role: "triage" }, lostCopy: thread });
    expect(board.get(id).step.thread).not.toBe(thread);
  });

  test("an advisor reports while the task waits, and an answer stops one with no late advice", () => {
    const { board, id } = waitingForDecision();
    const advise = () => board.send({ type: "advise", id, text: "" }).result.created[0];
    board.thread(advise(), {}, "Take A.");
    expect([board.get(id).state, board.said(id)]).toEqual(["needs-decision", expect.stringContaining("Take A.")]);

    const second = advise();
    expect(board.send({ type: "message", id, text: "B." }).abort).toEqual([second]);
    board.thread(second, {}, "Late.");

    expect(board.said(id)).toMatch(/^stopped: The advisor ended/);
  });

  test("a wrap-up leaves a memo, and the same thread goes on after a rerun", () => {
    const { board, id, worker } = started();
    board.send({ type: "stop", id, reason: "Replan.", wrapUp: true });
    board.end(id, { kind: "error", text: "aborted" });

    expect(board.thread(id, {}, "Half done.")).toMatchObject({ state: "stopped", guidance: ["Memo: Half done."] });
    board.send({ type: "rerun", id });
    expect(board.end(id).step).toMatchObject({ thread: worker, message: "Carry on." });
  });
});

describe("pull requests", () => {
  test.each([
    [{ head: "old" }, "Publish it"],
    [{ state: "closed" }, "was closed"],
    [{ mergeability: "behind" }, "is behind"],
    [{ mergeability: "conflicting" }, "conflicts"],
    [{ ci: "failed", failedChecks: ["lint"] }, "lint"],
  ])("the goal check returns %j to the worker", (fault, text) => {
    const { board, id, worker } = started({ policy: REMOTE });
    board.work(id);

    expect(board.read(id, fault).step).toMatchObject({ thread: worker, message: expect.stringContaining(text) });
  });

  test.each([
    ["none", 4, "reviewer"],
    ["pending", 360, "triage"],
  ])("CI that stays %s is read every 30 s, %i times, and then goes to the %s", (ci, polls, role) => {
    const { board, id } = started({ policy: REMOTE });
    board.work(id);
    let waits = 0;
    for (; board.read(id, { ci }).step.kind === "gate"; waits++) {
      expect(board.wait(0.25)).toMatchObject({ start: [], wakeAt: board.now + 15_000 });
      board.wait(0.25);
    }

    expect([waits, board.get(id).step.role]).toEqual([polls, role]);
  });

  test("a forge that is unavailable stops the task with its reason, and a hiccup does not", () => {
    const { board, id } = reviewed();
    expect(board.end(id, { kind: "gate", reading: { unreadable: "502", isLasting: false } }).state).toBe("running");
    board.wait(1);

    board.end(id, { kind: "gate", reading: { unreadable: "gh is logged out.", isLasting: true } });

    expect(board.said(id)).toBe("stopped: gh is logged out.\nPull request #7 is open, on task/x.");
  });

  test("the head and a nonce are stored with the merge step, and a stop waits for its answer", () => {
    const { board, id } = reviewed();
    expect(board.read(id)).toMatchObject({ step: { kind: "merge" }, merge: { head: "h1", nonce: expect.any(String) } });
    board.send({ type: "seen", id, pullRequest: pullRequestOf() });
    expect(board.send({ type: "stop", id, reason: "Now." }).abort).toEqual([]);

    const task = board.end(id, { kind: "merge", answer: { answer: "merged", commit: "m1" } });

    expect(task).toMatchObject({ state: "completed", mergeCommit: "m1", result: "h1", step: { kind: "cleanup" } });
  });

  test.each([{ head: "h2" }, { title: "New" }, { body: "New" }, { mergeability: "behind" }, { ci: "failed" }])(
    "%j after the review sends a new worker in",
    (change) => {
      const { board, id, worker } = reviewed();

      const { step, merge } = board.read(id, change);

      expect([step.role, step.thread === worker, merge]).toEqual(["worker", false, undefined]);
    },
  );

  test("a merge that is blocked twice at one head is a stall", () => {
    const { board, id } = reviewed();
    board.read(id, { body: "Edited" });
    board.work(id);
    board.read(id);
    board.review(id);

    expect(board.read(id, { body: "Edited" }).step.role).toBe("triage");
  });

  const merged = { state: "merged", merged: { commit: "m1", at: "noon", by: "tenon-user" } };

  test.each([
    ["none", (nonce) => `Title\n\nTenon-Merge: ${nonce}`, /^completed/],
    [
      "none",
      (nonce) => `Tenon-Merge: ${nonce}0`,
      /^stopped.*m1, at noon, by the account tenon-user.*lacks the trailer/,
    ],
    ["none", () => undefined, /^stopped.*not judged/],
    ["refused", (nonce) => `Tenon-Merge: ${nonce}`, /^stopped.*no request on record/],
  ])("a merge found after the answer %s is judged by the record (%#)", (answer, messageOf, outcome) => {
    const { board, id } = reviewed();
    const { nonce } = board.read(id).merge;
    board.end(id, { kind: "merge", answer: { answer, reason: "Lost." } });

    board.read(id, merged, messageOf(nonce));

    expect(board.said(id)).toMatch(outcome);
  });

  test("CI that runs again after the review is awaited, and no worker is woken", () => {
    const { board, id } = reviewed();
    expect(board.read(id, { ci: "pending" })).toMatchObject({ step: { kind: "gate" }, merge: undefined });
    board.wait(0.5);

    expect(board.read(id).step.kind).toBe("merge");
  });

  test("a stop during a request that is then refused takes effect, and clears the record", () => {
    const { board, id } = reviewed();
    board.read(id);
    board.send({ type: "stop", id, reason: "Now." });

    const task = board.end(id, { kind: "merge", answer: { answer: "refused", reason: "405" } });

    expect([task.merge, board.said(id)]).toEqual([undefined, "stopped: Now.\nPull request #7 is open, on task/x."]);
  });

  test("the main session's merge of a completed task's pull request can be called off", () => {
    const { board, id } = started();
    const { branch } = board.finish(id).place.worktree;
    board.send({ type: "merge", pullRequest: pullRequestOf({ branch }), head: "h1", cwd: "/repo" });
    board.read(id, { ci: "none" });

    board.send({ type: "stop", id, reason: "Interrupted." });

    expect([board.get(id).state, board.wait(5).start]).toEqual(["completed", []]);
  });

  test("a rerun judges a merge whose message could not be read", () => {
    const { board, id } = reviewed();
    const { nonce } = board.read(id).merge;
    expect(board.send({ type: "opened" }).start[0].step).toEqual({ kind: "gate", purpose: "after" });
    board.read(id, merged);
    board.send({ type: "rerun", id });

    expect(board.read(id, merged, `Tenon-Merge: ${nonce}`).state).toBe("completed");
  });

  test.each([
    [{}, /^stopped: It was not merged: Needs two approvals/],
    [{ mergeability: "behind" }, /^sent-back/],
    [{ autoMergeBy: "a-bot" }, /^stopped: a-bot turned auto-merge on/],
  ])("after a refusal, %j is reported", (state, outcome) => {
    const { board, id } = reviewed();
    board.read(id);
    board.end(id, { kind: "merge", answer: { answer: "refused", reason: "Needs two approvals." } });

    expect(board.read(id, state).merge).toBeUndefined();
    expect(board.said(id)).toMatch(outcome);
  });

  test.each([
    { head: "h2" },
    { ci: "pending" },
    { ci: "failed" },
    { mergeability: "behind" },
    { autoMergeBy: "x" },
    { body: "New" },
    {},
  ])("the main session's merge of a stopped task's %j is sent only if nothing is wrong", (change) => {
    const { board, id } = reviewed();
    const ask = () => board.send({ type: "merge", pullRequest: pullRequestOf(), head: "h1", cwd: "/repo" });
    expect(ask).toThrow("which is running");
    board.send({ type: "stop", id, reason: "Mine." });
    board.end(id, { kind: "error", text: "aborted" });
    ask();

    expect(board.read(id, change).step.kind === "merge").toBe(Object.keys(change).length === 0);
  });
});

describe("faults", () => {
  test.each([
    [5, 6],
    [-5, 15],
    [undefined, 15],
  ])("with a reset in %s min, the same thread resumes after %i", (reset, minutes) => {
    const { board, id, worker } = started();
    board.end(id, outage({ resetsAt: reset && board.now + reset * 60_000 }));
    expect(board.said(id)).toMatch(/^waiting: Spent\.\nThe worker resumes at/);

    expect(board.wait(minutes - 0.1).start).toEqual([]);
    board.wait(0.1);

    expect(board.end(id).step.thread).toBe(worker);
  });

  test("the same outage again is a stall only without progress, and a triage's goes to the user", () => {
    const { board, id } = started();
    const states = [{}, { progressed: true }, {}, {}, {}].map((more) => {
      const { state, step } = board.end(id, outage(more));
      board.wait(15);
      return `${state} ${step?.role}`;
    });

    expect(states).toEqual([
      "waiting worker",
      "waiting worker",
      "running triage",
      "running triage",
      "needs-decision undefined",
    ]);
  });

  test("an advisor's outage leaves the task as it is", () => {
    const { board, id } = waitingForDecision();
    const [advice] = board.send({ type: "advise", id, text: "" }).result.created;
    board.end(advice, outage());
    board.wait(15);
    board.end(advice, outage());

    expect([board.get(id).state, board.said(id)]).toEqual(["needs-decision", expect.stringContaining("Spent.")]);
  });

  test.each(["message", "stop"])("a %s drops an advisor's wait", (type) => {
    const { board, id } = waitingForDecision();
    const [advice] = board.send({ type: "advise", id, text: "" }).result.created;
    board.end(advice, outage());

    board.send({ type, id, text: "B.", reason: "No." });

    expect([board.wait(60).start, board.get(advice).state]).toEqual([[], "closed"]);
  });

  test("a budget that runs out stops the task", () => {
    const { board, id } = started();

    expect(board.end(id, { kind: "thread", result: { ended: "stopped", text: "Spent." } }).state).toBe("stopped");
  });

  test("any other error fails the task until a rerun", () => {
    const { board, id, worker } = started();
    expect(board.end(id, { kind: "thread", result: { ended: "failed", text: "400" } }).state).toBe("failed");
    expect(board.wait(600).start).toEqual([]);

    board.send({ type: "rerun", id });
    expect(board.end(id).step.thread).toBe(worker);
  });

  test.each([
    [29, {}, "running"],
    [30, {}, "stopped"],
    [59, { callsRunning: 1 }, "running"],
    [60, { callsRunning: 1 }, "stopped"],
    [600, { isCompacting: true }, "running"],
    [1, undefined, "stopped"],
  ])("after %i silent minutes, a thread with %j is %s", (minutes, activity, state) => {
    const { board, id } = started();
    const vitals = new Map(activity && [[id, { at: board.now, callsRunning: 0, ...activity }]]);
    board.now += minutes * 60_000;

    const { reports } = board.send({ type: "tick", vitals });

    expect(board.get(id).state).toBe(state);
    expect(reports.every(({ body }) => body.includes(`${minutes} min`))).toBe(true);
  });
});
