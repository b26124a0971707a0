import { readFileSync } from "node:fs";
import { maskingIn } from "tenon/plugin-api/kit/verify-command";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { crew, doing } from "../../../fixtures/model/crew.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { committedProject, Project } from "../../../fixtures/project.ts";
import { readPlanFile } from "./format/read.ts";

const CHECK = "grep -qx 42 answer";
const PLAN = `goal: The answer is 42.
steps:
  - id: look
    kind: inspect
    instruction: Look around.
  - id: mend
    kind: implement
    instruction: Mend it.
    verify:
      - ${CHECK}
`;

const mending = (turn) => doing(turn, ["bash", { command: "echo 42 > answer" }]);
const projectWith = (files) => committedProject({ answer: "41\n", ...files });

async function play(project, players, ...args) {
  const { stdout, ...rest } = await runScripted(project, crew(players), [...args, "--json"]);
  return { ...rest, ...JSON.parse(stdout || "{}") };
}

test.each([
  [PLAN.replace("kind: inspect", "kind: look"), ":4:5: kind must be one of"],
  [PLAN.replace(CHECK, "npm test | head"), ":10:9: `npm test | head` cannot be a check: a pipe"],
  [PLAN.replace(CHECK, "! grep 41 answer"), ":10:11: a value that starts with ! must be in quotes"],
  [PLAN.replace(CHECK, "echo a: b"), ":10:9: verify must be text"],
  [PLAN.replace("id: mend", "id: look"), ':6:5: the id "look" is used twice'],
  [PLAN.replace("    verify:", "    verfy:"), ':9:5: "verfy" is not a known key'],
  [`${PLAN}    depends_on: [later]\n`, ':11:18: "later" is not the id of an earlier step'],
  [`${PLAN}    expected_paths: [../x]\n`, ":11:22: ../x is outside"],
  [`${PLAN}intent: fix\n`, ":11:1: a fix needs a reproducer"],
  [PLAN.replace("  - id: mend", "\t- id: mend"), ":6:1: this line is indented with a tab"],
  [`\`\`\`yaml\n${PLAN}\`\`\`\n`, ":1:1: this is a Markdown code fence"],
  [PLAN.replace("goal: ", "goal:\u00a0"), ":1:5: there is a no-break"],
  ["workflow: w\nentry: a\nnodes:\n  b: {}\n", ':2:1: there is no node "a"'],
  ["", ":1:1: the file must be a mapping"],
])("an invalid plan is reported by line and column (%#)", (text, message) => {
  const project = new Project({ "p.yaml": text });

  expect(() => readPlanFile(project.path("p.yaml"))).toThrow(project.path("p.yaml") + message);
});

test("plan run tells of a bad file before it looks for a model", async () => {
  expect((await tenon(new Project(), ["plan", "run", "p.yaml"])).stderr).toContain("There is no file");
});

test("an investigation delivers no change, even through its recovery", async () => {
  const project = projectWith({ "p.yaml": "goal: Why 41?\nsteps: [{ id: tell, kind: report, instruction: Say. }]" });
  const players = {
    worker: (turn) => (turn.title.startsWith("Closing") ? mending(turn) : reply("Because.")),
    verifier: (turn) => doing(turn, ["conclude_verification", { holds: turn.history.includes("+42") }]),
  };

  const result = await play(project, players, "plan", "run", "p.yaml", "--recover", "1", "--set", "plans.maxRepairs=1");

  expect(result).toMatchObject({ code: 1, continues: expect.any(String), detail: expect.stringContaining("git diff") });
});

test("a node's intent holds its plan to a reproducer", async () => {
  const project = new Project({
    "p.yaml": PLAN,
    "w.yaml": "workflow: w\nentry: a\nnodes: { a: { plan: p.yaml, intent: fix } }",
  });

  const { code, stderr } = await tenon(project, ["plan", "validate", "w.yaml"]);

  expect([code, stderr]).toEqual([2, expect.stringContaining("p.yaml:2:1: a fix needs a reproducer")]);
});

test("work that changes files needs a check, even if its goal reads like a question", async () => {
  const plan = "goal: How about 42?\nsteps: [{ id: a, kind: setup, instruction: Write it. }]";

  const { code, stderr } = await play(projectWith({ "p.yaml": plan }), { worker: mending }, "plan", "run", "p.yaml");

  expect([code, stderr]).toEqual([2, expect.stringContaining("it has no check")]);
});

test("a BOM and other line ends change nothing", async () => {
  const project = new Project({ "p.yaml": `\ufeff${PLAN.replaceAll("\n", "\r\n")}` });

  expect(JSON.parse((await tenon(project, ["plan", "validate", "p.yaml", "--json"])).stdout)).toEqual(parse(PLAN));
});

test.each(
  [
    [
      "a || true",
      "a | head",
      "a; echo $?",
      "a &",
      "a\nb",
      "(a; b)",
      "sh -c 'a || b'",
      "env X=1 bash -ec 'a | b'",
      "eval 'a; b'",
      "if a; then b; fi",
      "",
      "a 'b",
    ].map((command) => [command, true]),
    ["a && b", "! grep 'x || y' f", "CI=1 a > /dev/null", "cd x && (a && b)", "[[ -f a ]]", 'test "$(a | b)" = 1'].map(
      (command) => [command, false],
    ),
  ].flat(),
)("%j masks its status: %s", (command, masks) => {
  expect(maskingIn(command) !== undefined).toBe(masks);
});

test("plan new returns a faulty plan to the planner, writes the good one, and runs it", async () => {
  const project = projectWith({});
  const submit = (verify) => ["submit_plan", { steps: parse(PLAN.replace(CHECK, verify)).steps }];
  const planner = ({ results }) =>
    results.length < 2 ? doing({ results: [] }, submit(results.length ? CHECK : `${CHECK} || true`)) : reply("Done.");
  const worker = (turn) =>
    turn.title === "look" && turn.results.length > 0 ? reply("It is in the file.") : mending(turn);

  const { status, model } = await play(
    project,
    { planner, worker },
    "plan",
    "new",
    "The answer is 42.",
    "--planner-model",
    "big",
    "--run",
  );

  expect(status).toBe("completed");
  expect(parse(project.read("the-answer-is-42.plan.yaml"))).toMatchObject({
    ...parse(PLAN),
    intent: "create",
    profile: "generic",
  });
  expect(model.requests[1].raw).toMatch(/hides a failure.*"model":"big"/);
  expect(model.requests.find(({ raw }) => raw.includes(": look\\n") && raw.includes('"tool"')).raw).toContain(
    "Plan mode",
  );
  expect(model.requests.find(({ raw }) => raw.includes(": mend\\n")).raw).toContain("look: It is in the file.");
});

test("each phase is planned when it is reached, and the whole is reviewed once", async () => {
  const phases = ["one", "two"].map((id) => ({ id, prompt: `Write ${id}.` }));
  const project = projectWith({ "p.yaml": stringify({ goal: "Both exist.", phases }) });
  function planner(turn) {
    const [, name] = /Write (\w+)/.exec(turn.history);
    return doing(turn, [
      "submit_plan",
      { steps: [{ id: "make", kind: "implement", instruction: `Make ${name}.`, verify: [`test -f ${name}`] }] },
    ]);
  }
  const worker = (turn) => doing(turn, ["bash", { command: `touch ${/Make (\w+)/.exec(turn.history)[1]}` }]);

  const { status, changedFiles, model } = await play(project, { planner, worker }, "plan", "run", "p.yaml");

  expect([status, changedFiles]).toEqual(["completed", ["one", "two"]]);
  expect(model.requests.findLast(({ raw }) => raw.includes("You write plans")).raw).toContain("Done so far");
  expect(model.requests.filter(({ raw }) => raw.includes("You review work"))).toHaveLength(2);
});

test.each([
  ["41\n", CHECK, "completed"],
  ["42\n", CHECK, "failed"],
  ["41\n", "./missing.sh", "failed"],
])("a fix of %j with the reproducer %s has %s", async (answer, reproducer, status) => {
  const reproduce = {
    id: "reproduce",
    kind: "verify",
    instruction: "See it fail.",
    verify: [reproducer],
    expected_result: "fail",
  };
  const plan = { goal: "The answer is 42.", intent: "fix", steps: [reproduce, parse(PLAN).steps[1]] };

  const result = await play(
    projectWith({ answer, "p.yaml": stringify(plan) }),
    { worker: mending },
    "plan",
    "run",
    "p.yaml",
  );

  expect([result.status, result.model.requests.length > 0]).toEqual([status, status === "completed"]);
});

test("a failure saves a recovery plan, which may not change the checks and which --recover runs", async () => {
  const project = projectWith({ "p.yaml": PLAN });
  const worker = (turn) =>
    turn.title === "mend" && turn.history.includes("inspect-failure:") ? mending(turn) : reply("Done.");
  const failed = await play(project, { worker }, "plan", "run", "p.yaml");
  const recovery = readFileSync(failed.recoveryPlan, "utf8");
  expect(parse(recovery).steps.map(({ id }) => id)).toEqual(["inspect-failure", "mend"]);
  project.write({ "edited.yaml": recovery.replaceAll(CHECK, "test -f answer") });

  expect((await tenon(project, ["plan", "validate", "edited.yaml"])).stderr).toMatch(
    /may not drop.*\n.*may not invent/,
  );
  expect(await play(project, { worker }, "plan", "run", "p.yaml", "--recover", "1")).toMatchObject({
    code: 0,
    status: "completed",
    continues: expect.stringMatching(/^run-/),
  });
  expect((await play(project, {}, "plan", "run", "p.yaml", "--recover", "21")).code).toBe(2);
});

test("a workflow starts from a failed run, routes on outcomes, and is held to that run's checks", async () => {
  const workflow = {
    workflow: "rescue",
    entry: "why",
    nodes: { why: { intent: "investigate" }, weak: { plan: "weak.yaml" }, strong: { intent: "create" } },
    routes: [
      { from: "why", on: "completed", to: "weak" },
      { from: "weak", on: "failed", to: "strong" },
    ],
  };
  const project = projectWith({
    "p.yaml": PLAN,
    "weak.yaml": PLAN.replace(CHECK, "test -f answer"),
    "w.yaml": stringify(workflow),
    "ask.yaml": stringify({ ...workflow, routes: undefined }),
  });
  const planner = (turn) => {
    const step = turn.history.includes("Change nothing")
      ? { id: "tell", kind: "report" }
      : { id: "really", kind: "setup" };
    return doing(turn, ["submit_plan", { steps: [{ ...step, instruction: "Do it." }] }]);
  };
  const players = {
    planner,
    worker: (turn) => (turn.title === "really" ? mending(turn) : reply(`Notes on ${turn.title}.`)),
  };
  const origin = await play(project, players, "plan", "run", "p.yaml");

  const asked = await play(project, players, "plan", "run", "ask.yaml", "--origin", origin.runId);
  const last = await play(project, players, "plan", "run", "w.yaml", "--origin", origin.runId);

  expect(asked).toMatchObject({ code: 1, stopReason: "verification_failed", report: "Notes on tell." });
  expect(last.model.requests.find(({ raw }) => raw.includes(": mend\\n")).raw).toContain("Notes on tell.");
  expect(last).toMatchObject({ code: 0, branch: origin.branch, changedFiles: ["answer"] });
  const { runs } = JSON.parse((await tenon(project, ["run", "list", "--json"])).stdout);
  expect(runs.map(({ status }) => status).toReversed()).toEqual([
    "failed",
    "failed",
    "completed",
    "failed",
    "completed",
  ]);
}, 120_000);

test("nothing runs until the card's hash is confirmed, and a changed plan is refused", async () => {
  const app = await chatFixture({ project: projectWith({ "p.yaml": PLAN }), model: crew({ worker: mending }) });
  const hashOf = (card) => /Hash: sha256:(\w+)/.exec(card)[1];
  const card = await app.type("/plan p.yaml");
  expect(card).toMatch(/Goal: The answer.*grep -qx.*Writes: only in a worktree.*Models:.*Pack: none/s);
  expect(await app.type(`/confirm ${hashOf(card).slice(0, 7)}`)).toContain("not the card's hash");
  app.project.write({ "p.yaml": PLAN.replace("Mend it", "Mend all") });
  expect(await app.type(`/confirm ${hashOf(card)}`)).toContain("has changed");
  expect(app.model.requests).toEqual([]);

  expect(await app.type(`/confirm ${hashOf(await app.type("/plan p.yaml")).slice(0, 8)}`)).toContain("Started run-");

  await expect.poll(() => app.shown.join("\n"), { timeout: 50_000 }).toMatch(/run-\w+ completed/);
  expect(await app.type("/runs")).toContain("completed");
});

test("a setting demands the whole hash", async () => {
  const app = await chatFixture({
    project: projectWith({ "p.yaml": PLAN }),
    args: ["--set", "plans.strictConfirm=true"],
  });
  const [, start] = /Hash: sha256:(\w{63})/.exec(await app.type("/plan p.yaml"));

  expect(await app.type(`/confirm ${start}`)).toContain("first 64 digits");
});
