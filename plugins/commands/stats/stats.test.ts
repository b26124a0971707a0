import { expect, test } from "vitest";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

test("stats add up requests by day, model and project", async () => {
  const project = new Project({ "other/.git/HEAD": "" });
  expect((await tenon(project, ["stats"])).stdout).toBe("No requests in the last 30 days.\n");
  await runScripted(project, [bash("true"), reply("ok")], ["--yolo", "-p", "go"]);
  await runScripted(project, [reply("ok")], ["--model", "second", "-p", "go"], { cwd: "other" });

  const report = JSON.parse((await tenon(project, ["stats", "--json"])).stdout);

  expect(report.total).toMatchObject({ requests: 3, input: 180, cacheRead: 120, output: 30, cacheHitRate: 0.4 });
  expect(report.byProject.map(({ name }) => name)).toEqual([project.cwd, project.path("other")]);
  expect(report.byModel.map(({ requests }) => requests)).toEqual([2, 1]);
  expect((await tenon(project, ["stats", "--here", "--days", "0"])).stdout).toMatch(/Total, all time +2 +200 +20 +40%/);
});
