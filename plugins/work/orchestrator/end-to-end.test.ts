import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { launchScripted, processesOf, runScripted, tenon } from "../../../fixtures/cli.ts";
import { commitFile, crew, doing, review } from "../../../fixtures/model/crew.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { committedProject, Project } from "../../../fixtures/project.ts";

const repository = (files = {}) => committedProject({ "README.md": "A project.\n", ...files });

const task = (title, more = {}) => ({
  title,
  currentState: `There is no ${title}.txt.`,
  goalState: `${title}.txt exists. It is right.`,
  checks: [{ command: `cat ${title}.txt`, output: "^right$" }],
  ...more,
});
const planning =
  (...tasks) =>
  (turn) =>
    turn.prompt.includes("Go.") ? doing(turn, ...tasks) : undefined;
const tasksOf = async (project) => JSON.parse((await tenon(project, ["tasks", "list", "--json"])).stdout).tasks;
const reportsOf = async (project, id) =>
  JSON.parse((await tenon(project, ["tasks", "show", id, "--json"])).stdout).reports;

test("a diamond of five, with a failed check, a failed review and a decision, lands as one branch", async () => {
  const project = repository();
  const needs = { a: [], b: ["a"], c: ["a"], d: ["a"], e: ["b", "c", "d"] };
  const tasks = Object.entries(needs).map(([key, dependsOn]) => ({ key, ...task(key, { dependsOn }) }));
  const script = crew({
    main(turn) {
      const asking = /needs-decision: (t-\w+)/.exec(turn.prompt);
      if (asking) return doing(turn, ["send_message", { taskId: asking[1], text: "Use plan B." }]);
      if (turn.prompt.includes("Closing review")) return reply("All five are done.");
      return planning(["replan", { reason: "Start", tasks }])(turn);
    },
    worker(turn) {
      const { title, prompt } = turn;
      if (title === "b" && !prompt.includes("Not done yet")) return doing(turn, commitFile("b.txt", "wrong"));
      if (title === "c" && prompt.includes("FINDING")) return doing(turn, commitFile("c.md", "docs"));
      if (title === "d" && !prompt.includes("plan B"))
        return doing(turn, ["request_decision", { problem: "Which plan?", options: ["A", "B"], recommendation: "B" }]);
      return doing(turn, commitFile(`${title}.txt`, "right"));
    },
    reviewer: (turn) =>
      turn.title === "c" && !turn.history.includes("c.md") ? review(turn, "FINDING: no docs.") : undefined,
    triage: (turn) =>
      doing(turn, ["conclude_triage", { conclusion: "needs-human", grounds: "It costs money.", compromise: false }]),
  });

  const { code, stdout, stderr } = await runScripted(project, script, ["--tools", "+replan", "-p", "Go."]);

  expect({ code, stdout, stderr }).toMatchObject({
    code: 0,
    stdout: "All five are done.\n",
    stderr: expect.stringContaining("worker at work"),
  });
  const done = await tasksOf(project);
  expect(done.map(({ state }) => state)).toEqual(Array(6).fill("completed"));
  const statuses = await Promise.all(
    done.map(async ({ id }) => (await reportsOf(project, id)).map(({ status }) => status)),
  );
  expect(statuses.slice(1, 4)).toEqual([
    ["sent-back", "completed"],
    ["sent-back", "completed"],
    ["needs-decision", "completed"],
  ]);
  expect([project.git("status", "--porcelain"), project.exists("a.txt")]).toEqual(["", false]);
  expect(readdirSync(project.dir).filter((name) => name.includes("advisor"))).toEqual([]);

  expect((await tenon(project, ["tasks", "prune"])).stdout).not.toContain("removed");
  expect((await tenon(project, ["tasks", "land", done[4].id])).code).toBe(0);
  expect(project.git("ls-files")).toBe("README.md\na.txt\nb.txt\nc.md\nc.txt\nd.txt\ne.txt\n");
  project.write({ [`${done[1].place.directory}/draft.txt`]: "Mine." });
  expect((await tenon(project, ["tasks", "prune"])).stdout.match(/removed|uncommitted/g).toSorted()).toEqual([
    ...Array(4).fill("removed"),
    "uncommitted",
  ]);
  await tenon(project, ["tasks", "prune", "--force"]);
  expect(project.git("worktree", "list").trim().split("\n")).toHaveLength(1);
}, 180_000);

test("a worker that only claims success never completes, and the run exits 1", async () => {
  const project = repository();
  const script = crew({ main: planning(["create_task", task("a")]), worker: () => reply("It is all done!") });

  const { code, stderr, model } = await runScripted(project, script, ["-p", "Go."]);

  expect([code, stderr]).toEqual([1, expect.stringContaining("needs-decision")]);
  expect(model.requests.filter(({ raw }) => raw.includes("You review work"))).toEqual([]);
  expect((await tenon(project, ["tasks", "land", (await tasksOf(project))[0].id])).stderr).toContain(
    "Only a completed",
  );
});

test("after kill -9 the worker's own thread goes on, and its command is not run again", async () => {
  const project = repository();
  const script = crew({
    main: planning(["create_task", task("a")]),
    worker({ prompt, results }) {
      if (!prompt.includes("interrupted")) return bash("echo once >> log.txt; sleep 600");
      return results.length < 2 ? callTool(...commitFile("a.txt", "right")) : reply("Done.");
    },
  });
  const first = await launchScripted(project, script, ["-p", "Go."]);
  await expect.poll(() => processesOf(project)).toContain("sleep 600");
  first.child.kill("SIGKILL");
  await first.done;

  const second = await runScripted(project, script, ["-c", "-p", "Continue."]);

  expect(second.code).toBe(0);
  expect(second.model.requests.find(({ raw }) => raw.includes("Continue.")).raw).toMatch(/waiting: t-.*silent for/);
  const [{ result }] = await tasksOf(project);
  expect(project.git("show", `${result}:log.txt`)).toBe("once\n");
});

test("a fresh project declares only create_task, in a first request under 10 KB", async () => {
  const { model, requests } = await runScripted(new Project(), [reply("Hi.")], ["-p", "Hi."]);

  const names = requests[0].tools.map((tool) => tool.function.name);
  expect(names.filter((name) => /task|replan|handoff/.test(name))).toEqual(["create_task"]);
  expect(model.requests[0].raw.length).toBeLessThan(10_000);
});
