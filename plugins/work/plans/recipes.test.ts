// Runs the tenon steps of the workflow files in docs/ci, as they are written.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ROOT } from "../../../cli/build/source-tree.ts";
import { TENON, tenon } from "../../../fixtures/cli.ts";
import { crew, doing } from "../../../fixtures/model/crew.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { committedProject } from "../../../fixtures/project.ts";

async function runSteps(file, project, script, env) {
  const model = await startModel(script);
  const [{ steps }] = Object.values(parse(readFileSync(join(ROOT, "docs/ci", file), "utf8")).jobs);
  const commands = steps.flatMap(({ run }) => (/^tenon /m.test(run) ? [run] : [])).join("\n");
  const alias = `tenon() { node '${TENON}' --base-url ${model.baseUrl} --model scripted "$@"; }`;
  const temporary = { RUNNER_TEMP: project.env.TMPDIR, GITHUB_STEP_SUMMARY: project.path("../summary") };
  const ended = await tenon(project, [`${alias}\n${commands}`], {
    command: ["bash", "-ec"],
    env: { ...temporary, ...env },
  });
  return { ...ended, model };
}

test("the verified run's recipe ends with evidence", async () => {
  const project = committedProject({
    "package.json": { name: "a", scripts: { test: "test -f done" } },
    "package-lock.json": { lockfileVersion: 3, packages: { "": { name: "a" } } },
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
  });
  const planner = (turn) =>
    doing(turn, ["submit_plan", { steps: [{ id: "do", kind: "setup", instruction: "Do it." }] }]);
  const script = crew({ planner, worker: (turn) => doing(turn, ["bash", { command: "touch done" }]) });

  expect(await runSteps("verified-run.yml", project, script, { GOAL: '--It is "done".' })).toMatchObject({ code: 0 });
  expect(project.read("../summary")).toContain("intact, and the run's status is completed");
});

test("the review's recipe gives the model the diff, and writes its answer", async () => {
  const project = committedProject({ "a.txt": "old\n" });
  project.write({ "a.txt": "new\n" });
  project.git("commit", "-qam", "Change");

  const { code, model } = await runSteps("review.yml", project, [reply("No faults.")], { BASE: "HEAD~" });

  expect([code, project.read("../tmp/review.md")]).toEqual([0, "No faults.\n"]);
  expect(model.requests[0].raw).toContain("-old\\n+new");
});
