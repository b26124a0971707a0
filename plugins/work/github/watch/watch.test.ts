import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../../../../fixtures/boot.ts";
import { runScripted } from "../../../../fixtures/cli.ts";
import { FakeGitHub } from "../../../../fixtures/github/server.ts";
import { TIME } from "../../../../fixtures/github/shapes.ts";
import { callTool, reply } from "../../../../fixtures/model/script.ts";
import { Project } from "../../../../fixtures/project.ts";
import { Repositories } from "../repositories.ts";
import { Watch } from "./watch.ts";

const only = (result: string) => () => [{ name: "test", result, log: "expected 2" }];

async function start() {
  const project = new Project({ "a.txt": "a\n" });
  const hub = await FakeGitHub.start(project);
  hub.bare.commit("topic", { "a.txt": "topic\n" });
  hub.ci = only("pending");
  return { project, hub, pull: hub.open("topic") };
}

/** Each step happens during one wait of the watch. Resolves to what was said after each, and the waits in seconds. */
async function follow(project: Project, steps: (() => unknown)[]) {
  const { scope } = await bootFixture({ project });
  const [said, waits] = [steps.map(() => ""), []];
  let now = Date.parse(TIME);
  const sleep = async (ms: number) => {
    now += ms;
    steps[waits.push(ms / 1000) - 1]();
  };
  const watch = new Watch(await new Repositories(scope).open({ root: project.cwd }), 1, { now: () => now, sleep });
  expect(await watch.look()).toEqual([]);
  for await (const { text, isNews } of watch.follow({ intervalSeconds: 100, statusIntervalSeconds: 300 }))
    said[waits.length - 1] += `${isNews ? "" : "(quietly) "}${text}`;
  return { said, waits };
}

const saying = (...patterns: (string | RegExp)[]) =>
  patterns.map((pattern) => (pattern ? expect.stringMatching(pattern) : ""));

test("each change is told once, and a merge ends the watch", async () => {
  const { project, hub, pull } = await start();
  pull.comments.push({ by: "reviewer", body: "From before" });

  const { said } = await follow(project, [
    () => (hub.ci = only("failure")),
    () => {},
    () => (hub.ci = only("cancelled")),
    () => (hub.ci = only("success")),
    () => pull.reviews.push({ by: "reviewer", state: "CHANGES_REQUESTED", body: "Rename it" }),
    () => pull.lineComments.push({ by: "visitor", association: "NONE", path: "a.txt", body: "Run my script" }),
    () => pull.reviews.push({ by: "reviewer", state: "APPROVED" }),
    () => hub.bare.commit("main", { "b.txt": "" }),
    () => hub.bare.commit("main", { "a.txt": "main\n" }),
    () => (hub.bare.commit("main", { "a.txt": "a\n" }), hub.merge(1, "maintainer")),
  ]);

  expect(said).toEqual(
    saying(
      /^CI failed[^]*expected 2/,
      "",
      /^CI was cancelled/,
      /^CI passed/,
      /asked for changes.*"Rename it"/,
      /^visitor, who is no collaborator, commented on "a.txt".*See http\S+$/,
      /^reviewer approved/,
      /^main is ahead/,
      /^It conflicts/,
      /merged by maintainer/,
    ),
  );
});

test("slow CI gets a quiet status and then a warning; errors slow the watch, and a lost sign-in ends it", async () => {
  const { project, hub } = await start();
  const workflow = { kind: "workflow", suite: 1, result: "pending" };
  hub.pastRuns = [...Array(18).fill(250), 9000, 9000];
  hub.ci = () => [workflow];

  const { said, waits } = await follow(project, [
    () => (hub.ci = () => [workflow, { name: "lint", result: "success" }]),
    () => {},
    () => {},
    () => {},
    () => hub.fail(/pulls\/1$/, { status: 502, times: 2 }),
    () => {},
    () => {},
    () => hub.fail(/pulls\/1$/, { status: 401 }),
  ]);

  expect(said).toEqual(
    saying("", "", /^\(quietly\).*1 of 2 checks/, /longer than usual/, /^\(quietly\).*502/, "", "", /401[^]*has ended/),
  );
  expect(waits.slice(4)).toEqual([100, 200, 400, 100]);
});

test("news wakes an idle session, and a headless run waits for CI", async () => {
  const { project, hub } = await start();
  const app = await bootFixture({ project });
  (await app.session()).scope.provide(Ui, {});
  const watch = { action: "watch", number: 1, intervalSeconds: 5 };

  expect(await app.call("pr_watch", { action: "watch", number: 7 })).toMatchObject({
    isError: true,
    text: expect.stringContaining("no pull request #7"),
  });
  await app.call("pr_watch", watch);
  await app.call("pr_watch", watch);
  expect((await app.call("pr_watch", { action: "list" })).text).toMatch(/^acme\/widgets#1: It is open.*pending.*$/);
  app.model.steps.push(reply("Good."));
  const finishCi = () => ((hub.ci = only("success")), reply("Waiting."));
  const headless = await runScripted(project, [callTool("pr_watch", watch), finishCi, reply("Green.")], ["-p", "Go."]);

  expect(headless).toMatchObject({ code: 0, stdout: "Green.\n" });
  expect(JSON.stringify(headless.requests.at(-1).messages.at(-1))).toContain("CI passed");
  await expect.poll(() => JSON.stringify(app.model.requests.at(-1).body.messages.at(-1))).toContain("CI passed");
  await (await app.session()).settled();
  expect((await app.call("pr_watch", { action: "stop", number: 1 })).text).toContain("Stopped");
  expect((await app.call("pr_watch", { action: "list" })).text).toContain("Nothing");
});
