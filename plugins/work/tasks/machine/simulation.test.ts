// Seeded histories of two sessions on one graph, against a model of worktrees and a forge.
import { strict as assert } from "node:assert";
import { expect, test } from "vitest";
import { Board, placeOf, pullRequestOf, REMOTE, specOf } from "../../../../fixtures/board.ts";
import { goalItems } from "./goal-items.ts";

const HISTORIES = Number(process.env.HISTORIES ?? 10_000);
const SESSIONS = ["main", "second"];

class World {
  board = new Board();
  /** By worktree: its head, its pull request, and the heads that passed a review. */
  branches = new Map();
  jobs = new Map();
  nonces = new Set();
  isCalm = false;
  #seed;

  constructor(seed, seen) {
    this.#seed = seed * 2_654_435_761;
    this.seen = seen;
    this.board.open = new Set(SESSIONS);
  }

  random() {
    this.#seed = (Math.imul(this.#seed, 1_664_525) + 1_013_904_223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  chance = (odds) => !this.isCalm && this.random() < odds;
  pick = (items) => items[Math.floor(this.random() * items.length)];
  count = (what) => void (this.seen[what] = (this.seen[what] ?? 0) + 1);

  branchOf(task) {
    const name = task.kind === "merge" ? String(task.pullRequest.number) : (task.inherited ?? task.id.slice(2));
    if (!this.branches.has(name)) this.branches.set(name, { name, head: "base", commits: 0, passed: new Set() });
    return this.branches.get(name);
  }

  send(event, actor) {
    let transition;
    try {
      transition = this.board.send(event, actor);
    } catch (error) {
      if (error.code === "task_refused" && event.type !== "ended") return;
      throw error;
    }
    for (const task of transition.start) {
      const others = [...this.jobs.values()].filter((other) => other.id === task.id || (other.place && task.place));
      assert(!others.some((other) => this.branchOf(other) === this.branchOf(task)), "two jobs in one worktree");
      assert.equal(task.owner, actor);
      if (task.step.role === "reviewer" && task.step.kind === "thread" && task.kind === "work")
        assert(!this.branchOf(task).wasDirty, "reviews uncommitted work");
      this.jobs.set(task.id, task);
    }
    for (const task of transition.changed) this.check(task);
  }

  check(task) {
    const branch = this.branchOf(task);
    if (task.state !== "closed")
      assert(
        task.dependsOn.every((id) => this.board.get(id).state !== "closed"),
        "waits on a closed task",
      );
    if (task.state !== "completed" || task.kind !== "work") return;
    if (task.mergeInto) assert(branch.passed.has(task.result) || task.mergeCommit, "completed unreviewed");
    else if (task.mergeCommit || !branch.passed.has(task.result))
      assert.equal(branch.mergedBy, task.id, "completed on another's merge");
  }

  merge(branch, by, message) {
    branch.mergedBy = by;
    branch.message = message;
    branch.pull = { ...branch.pull, state: "merged", merged: { commit: `m-${branch.name}`, at: "now", by: "user" } };
    for (const other of this.branches.values()) if (this.chance(0.5)) this.moveBase(other);
  }

  moveBase(branch) {
    if (branch.pull?.state === "open")
      branch.pull = { ...branch.pull, mergeability: this.pick(["behind", "conflicting"]) };
  }

  requestMerge(task, branch) {
    const { head, nonce } = task.merge;
    assert(!this.nonces.has(nonce), "one request was sent twice");
    assert(branch.mergedBy !== task.id, "merged twice");
    assert(branch.passed.has(head) || task.asked === head, "merges an unreviewed head");
    this.nonces.add(nonce);
    if (branch.pull.state !== "open" || branch.pull.head !== head || this.chance(0.1))
      return { answer: "refused", reason: "405" };
    if (this.chance(0.1)) return { answer: "none", reason: "Never arrived." };
    this.merge(branch, task.id, `Title\n\nTenon-Merge: ${nonce}`);
    this.count("merges");
    return this.chance(0.2)
      ? { answer: "none", reason: "Lost." }
      : { answer: "merged", commit: branch.pull.merged.commit };
  }

  thread(task, branch) {
    const { role } = task.step;
    if (this.chance(0.06)) return { ended: "account", kind: "quota", text: "Spent.", progressed: this.chance(0.5) };
    if (this.chance(0.03)) return { ended: "failed", text: "400" };
    const done = (calls = {}) => ({ ended: "done", text: "Done.", calls });
    if (role === "triage")
      return done({ conclude_triage: { conclusion: this.chance(0.4) ? "needs-human" : "decided", way: "So." } });
    if (this.chance(0.05)) return done({ request_decision: { problem: `Problem ${this.pick([1, 2])}` } });
    if (role === "reviewer") {
      const items = goalItems(task.goalState).map((_, at) => ({ item: at + 1, met: !this.chance(0.1) }));
      branch.read = items.every(({ met }) => met) ? branch.head : undefined;
      return done(this.chance(0.05) ? {} : { record_goal_items: { items } });
    }
    if (role !== "worker") return done();
    if (!this.chance(0.15)) branch.head = `${branch.name}.${++branch.commits}`;
    branch.isDirty = this.chance(0.08);
    if (!task.mergeInto && !branch.mergedBy && !this.chance(0.05))
      branch.pull = pullRequestOf({ number: Number(branch.name), branch: `task/${branch.name}`, head: branch.head });
    return done();
  }

  familyOf(task) {
    return [
      task,
      ...this.board.all.filter(({ mergeInto }) => mergeInto === task.id).flatMap((part) => this.familyOf(part)),
    ];
  }

  /** Does a job's work in the world. */
  perform(task) {
    const branch = this.branchOf(task);
    const { kind } = task.step;
    if (kind === "prepare") return { kind, place: placeOf(task) };
    if (kind === "thread") return { kind, result: this.thread(task, branch) };
    if (kind === "merge") return { kind, answer: this.requestMerge(task, branch) };
    if (kind === "check") {
      const results = [{ check: { command: "test" }, passed: !this.chance(0.15), output: "" }];
      branch.wasDirty = branch.isDirty;
      return {
        kind,
        results,
        snapshot: {
          tree: `${branch.head}`,
          head: branch.head,
          uncommitted: branch.isDirty ? ["x"] : [],
          missing: [],
        },
      };
    }
    if (kind === "judge") {
      const verdict = this.chance(0.15) ? this.pick(["fail", "undecided"]) : "pass";
      if (verdict === "pass" && task.step.unmet.length === 0) branch.passed.add(branch.read);
      return { kind, judgement: { verdict, reason: "", isMoving: this.chance(0.5) } };
    }
    if (kind === "cleanup") {
      // Only this job removes anything. That it keeps a dirty worktree is tested with git, in worktrees.test.ts.
      assert(branch.mergedBy === task.id && task.result === branch.pull.head, "cleans up what it did not merge");
      const family = this.familyOf(task).map((member) => this.branchOf(member));
      const isUsing = (other) => other.id !== task.id && (other.job || !/completed|closed/.test(other.state));
      const users = this.board.all.filter((other) => other.kind === "work" && family.includes(this.branchOf(other)));
      assert(!users.some((other) => isUsing(other) && other.place), "removes a worktree that is in use");
      return { kind, kept: [] };
    }
    if (this.chance(0.05)) return { kind, reading: { unreadable: "502", isLasting: this.chance(0.3) } };
    const pullRequest = branch.pull && { ...branch.pull, ...(this.chance(0.1) && { ci: "pending" }) };
    return { kind, reading: { pullRequest, mergeMessage: this.chance(0.1) ? undefined : branch.message } };
  }

  endJob(task = this.pick([...this.jobs.values()])) {
    if (!task) return this.tick(15);
    const isAborted = !this.board.get(task.id).job.isWanted && this.chance(0.7);
    const outcome = isAborted ? { kind: "error", text: "aborted" } : this.perform(task);
    this.jobs.delete(task.id);
    return this.send({ type: "ended", id: task.id, attempt: task.job.attempt, outcome }, task.owner);
  }

  tick(minutes) {
    this.board.now += minutes * 60_000;
    const alive = ({ id }) => [id, { at: this.board.now - (this.chance(0.05) ? 2e6 : 0), callsRunning: 0 }];
    for (const actor of this.board.open)
      this.send({ type: "tick", vitals: new Map([...this.jobs.values()].map(alive)) }, actor);
  }

  /** Each of its jobs may have done its work, or not. */
  crash(owner) {
    for (const task of this.jobs.values()) {
      if (task.owner !== owner) continue;
      if (task.step.kind === "merge") this.count("crashes in a merge");
      if (this.chance(0.6)) this.perform(task);
      this.jobs.delete(task.id);
    }
    this.board.open.delete(owner);
  }

  reopen(owner) {
    if (this.board.open.has(owner)) return;
    this.board.open.add(owner);
    this.send({ type: "opened" }, owner);
  }

  command(actor) {
    const work = this.board.all.filter(({ kind }) => kind === "work");
    const some = (odds) => work.filter(() => this.chance(odds)).map(({ id }) => id);
    const task = this.pick(work);
    const { id } = task ?? {};
    const spec = (title) =>
      specOf(`${title} ${this.random()}`, { policy: REMOTE, dependsOn: some(0.25), mergeInto: some(0.15)[0] });
    const pullRequest = task && this.branchOf(task).pull;
    const plan = () => ({
      reason: "",
      tasks: ["k1", "k2"].slice(this.pick([0, 1, 2])).map((key) => ({ ...spec(key), key, from: some(0.3) })),
      drop: some(0.1).map((taskId) => ({ taskId })),
      rewire: some(0.1).map((taskId) => ({ taskId, dependsOn: some(0.3) })),
    });
    const type =
      work.length < 3
        ? "create"
        : this.pick("create replan replan stop rerun rerun message message advise edit merge".split(" "));
    if (type === "merge" && !pullRequest) return;
    if (type === "replan") this.count("replans");
    const change = this.chance(0.5) ? { goalState: "New. Goal." } : { dependsOn: some(0.3) };
    const details = { create: () => ({ spec: spec("task") }), replan: () => ({ plan: plan() }) }[type]?.();
    this.send(
      {
        type,
        id,
        text: "Go on.",
        reason: "",
        wrapUp: this.chance(0.5),
        change,
        pullRequest,
        head: pullRequest?.head,
        ...details,
      },
      actor,
    );
  }

  disturb() {
    const branch = this.pick([...this.branches.values()]);
    if (branch?.pull?.state !== "open") return;
    const what = this.pick(["foreign merges", "moved bases", "foreign pushes", "edits"]);
    this.count(what);
    if (what === "foreign merges")
      this.merge(branch, "somebody", `Tenon-Merge: ${this.pick([...this.nonces])}`.slice(0, -1));
    else if (what === "moved bases") this.moveBase(branch);
    else
      branch.pull = {
        ...branch.pull,
        ...(what === "edits" ? { body: `${this.random()}` } : { head: `${this.random()}` }),
      };
  }

  step() {
    const [roll, session] = [this.random(), this.pick([...SESSIONS, "main", "main"])];
    const isMerging = [...this.jobs.values()].some(({ step }) => step.kind === "merge");
    if (!this.board.open.has(session)) this.reopen(session);
    else if (roll < (isMerging ? 0.2 : 0.03)) this.crash(session);
    else if (roll > 0.97) this.tick(this.pick([0.5, 20, 200]));
    else if (roll > 0.91) this.disturb();
    else if (roll > 0.8 || this.board.all.length < 2) this.command(session);
    else this.endJob();
  }

  /** With nothing going wrong, and a user who answers, reruns, and drops what others merged, every task ends. */
  settle() {
    this.isCalm = true;
    for (const session of SESSIONS) this.reopen(session);
    for (let round = 0; round < 60; round++) {
      this.tick(20);
      for (let jobs = 0; this.jobs.size > 0; jobs++) this.endJob(assert(jobs < 2000, "it never comes to rest"));
      const left = this.board.all.filter(({ state }) => state !== "completed" && state !== "closed");
      if (left.length === 0) return;
      for (const { id, owner, state } of left) {
        const isForeign = this.branchOf(this.board.get(id)).mergedBy && state === "stopped" && round % 2;
        if (isForeign) this.send({ type: "replan", plan: { drop: [{ taskId: id }] } }, owner);
        else if (state !== "waiting")
          this.send({ type: state === "needs-decision" ? "message" : "rerun", id, text: "Go." }, owner);
      }
    }
    assert.fail(
      `tasks wait for ever: ${JSON.stringify(this.board.all.filter(({ state }) => !/completed|closed/.test(state)))}`,
    );
  }
}

test(`no invariant breaks in ${HISTORIES} histories`, () => {
  const seen = {};
  for (let seed = 1; seed <= HISTORIES; seed++) {
    const world = new World(seed, seen);
    try {
      for (let steps = 0; steps < 80; steps++) world.step();
      world.settle();
    } catch (cause) {
      throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
    }
  }

  const rare = ["merges", "crashes in a merge", "replans", "foreign merges", "moved bases", "foreign pushes"];
  expect(rare.filter((what) => !(seen[what] > HISTORIES / 20))).toEqual([]);
}, 300_000);
