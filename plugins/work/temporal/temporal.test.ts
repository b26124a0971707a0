// What needs no server. The rest is `npm run test:temporal`.
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { Git } from "tenon/plugin-api/kit/git";
import { LocalExecutor } from "tenon/plugin-api/task-executor";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { orchestrate, repository, task } from "../../../fixtures/orchestrate.ts";
import { Project } from "../../../fixtures/project.ts";
import manifest from "../../../package.json" with { type: "json" };
import { Dispatch } from "./coordinator/dispatch.ts";
import { inPieces, joinPieces } from "./pieces.ts";
import { SDK_VERSION } from "./sdk.ts";
import { queueOf } from "./settings.ts";

test("the version that is installed is the one whose types are checked", () => {
  expect(SDK_VERSION).toBe(manifest.devDependencies["@temporalio/client"]);
});

test("a call of any size is answered once and whole, in bounded pieces that may each come twice", async () => {
  const text = fc
    .tuple(fc.string({ unit: "binary", minLength: 1, maxLength: 4 }), fc.nat(90_000))
    .map(([unit, times]) => JSON.stringify(unit.repeat(times)));
  const property = fc.asyncProperty(text, text, async (question, answer) => {
    const [asked, sizes] = [[], []];
    const take = joinPieces(async (whole) => (asked.push(whole === question), answer));
    function wire(value) {
      const bytes = Buffer.from(JSON.stringify(value));
      sizes.push(bytes.length);
      return JSON.parse(bytes.toString());
    }
    const got = await inPieces(1, question, (piece) =>
      take(wire(piece))
        .then(() => take(wire(piece)))
        .then(wire),
    );
    expect([asked, got === answer, Math.max(...sizes) < 256_000]).toEqual([[true], true, true]);
  });
  await fc.assert(property, { seed: 12, numRuns: 20 });
});

test("every address of a repository gives one queue, without the password", async () => {
  const { scope, project } = await bootFixture();
  const queues = [];
  for (const url of [
    "git@forge.invalid:Team/App.git",
    "https://me:pw@forge.invalid/team/app/",
    "ssh://forge.invalid:22/team/app.git",
  ]) {
    project.git("config", "remote.origin.url", url);
    queues.push(await queueOf(new Git(scope, project.cwd)));
  }
  expect(queues).toEqual(Array(3).fill("tenon/team/app"));
});

test.each([
  ["temporal", /^failed.*no git remote "origin"/s],
  ["tempral", /^failed.*no executor "tempral". Choose from: local, temporal/s],
])("a task that --executor %s cannot run says why", async (name, report) => {
  const app = await orchestrate({}, { args: ["--executor", name] });
  const id = await app.create(task("a"));
  await app.settled();

  expect(app.graph.reports(id).at(-1).text).toMatch(report);
});

test("a failed install gives npm's reason and the command, and leaves nothing", async () => {
  const project = repository({ "../home/settings.json": { npmCommand: ["sh", "-c", "echo No room. >&2; exit 1"] } });
  project.git("remote", "add", "origin", project.cwd);

  const { code, stderr } = await runScripted(project, [], ["worker"]);

  expect([code, readdirSync(project.path("../home/data/temporal"))]).toEqual([1, []]);
  expect(stderr).toMatch(/not installed: No room\.\n.*npm install .*@temporalio\/worker@\d/);
  expect((await runScripted(project, [], ["worker", "--offline"])).stderr).toContain("tenon is offline");
});

test("once a job has moved on, the files of its earlier attempt are refused", async () => {
  const [project, remote] = [repository(), new Project()];
  project.git("remote", "add", "origin", remote.cwd);
  const app = await bootFixture({ project });
  const [local, { scope }] = [await app.scope.load(LocalExecutor), await app.session()];
  const context = { scope, signal: new AbortController().signal };
  const place = await local.prepare(
    { root: project.cwd, cwd: project.cwd, name: "1", base: "HEAD", includes: [] },
    context,
  );
  const dispatch = new Dispatch(app.scope, local, { taskId: "t-1", place, checks: [] }, context);
  const call = (attempt, number, message) =>
    dispatch.answer({ attempt, call: number, index: 0, count: 1, text: JSON.stringify(message) });
  async function begin(attempt) {
    const { files, ref } = JSON.parse((await call(attempt, 0, { name: "start" })).text).value;
    const head = project.git("commit-tree", "-p", files.head, "-m", `Attempt ${attempt}`, files.tree).trim();
    project.git("push", "--quiet", "origin", `${head}:${ref}`);
    const batch = { serial: 1, files: { ...files, ref, head, commit: head }, entries: [], settlements: [] };
    return () => call(attempt, 1, { name: "report", batch });
  }
  const [stale, current] = [await begin(1), await begin(2)];

  expect(await stale()).toBe("gone");
  await current();
  expect(await stale()).toBe("gone");
  await dispatch.close();

  expect([project.git("log", "--format=%s", "task/1"), remote.git("for-each-ref")]).toEqual(["Attempt 2\nStart\n", ""]);
});
