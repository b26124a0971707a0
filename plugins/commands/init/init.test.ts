import { expect, test } from "vitest";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const writes = (content) => [
  callTools(["write", { path: "AGENTS.md", content }], ["write", { path: "other", content }]),
  reply("ok"),
];

test("init writes AGENTS.md and trusted settings, and replaces the first only with --force", async () => {
  const project = new Project();
  const first = await runScripted(project, writes("one"), ["init", "be", "brief"]);
  expect([first.code, project.read("AGENTS.md"), project.exists("other")]).toEqual([0, "one", false]);
  expect(JSON.stringify(first.requests[0].messages)).toContain("be brief");
  expect(JSON.parse(project.read(".tenon/settings.json")).permissions.deny).toEqual([]);
  expect(await runScripted(project, writes("two"), ["init"])).toMatchObject({ code: 0, requests: [], stderr: "" });
  await runScripted(project, writes("three"), ["init", "--force"]);
  expect(project.read("AGENTS.md")).toBe("three");
});

test("init fails if the model only says that it wrote the file", async () => {
  expect((await runScripted(new Project(), [reply("Written!")], ["init"])).code).toBe(1);
});
