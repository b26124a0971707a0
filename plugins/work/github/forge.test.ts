import { Forge } from "tenon/plugin-api/forge";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { pathWithoutGh } from "../../../fixtures/github/path.ts";
import { HAS_SCHEMAS, violations } from "../../../fixtures/github/schemas.ts";
import { FakeGitHub } from "../../../fixtures/github/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { addressOf } from "./repositories.ts";

/** With the branch `topic` pushed, one commit ahead of main. */
async function start(envOf: (project: Project) => object = () => ({})) {
  const project = new Project({ "a.txt": "a\n" });
  const hub = await FakeGitHub.start(project);
  const head = hub.bare.commit("topic", { "a.txt": "topic\n" }, "Change a\n\nBecause.");
  const forge = await (await bootFixture({ project, env: envOf(project) })).scope.load(Forge);
  const repository = { root: project.cwd };
  return { project, hub, head, forge, repository, read: () => forge.read(repository, 1) };
}

const draft = { branch: "topic", base: "main", title: "Title", body: "Body" };

test("publishing opens one pull request on origin, then edits it, and its text stays data", async () => {
  const { project, hub, head, forge, repository } = await start(() => ({ GH_REPO: "other/one", GH_FORCE_TTY: "1" }));
  project.git("remote", "add", "upstream", "http://github.localhost/other/two.git");
  const text = { title: '--web {owner} $(id) "é"', body: "@a.txt\r\n\r\n:branch `x`" };

  expect(await forge.find(repository, "topic")).toBeUndefined();
  hub.fail(/^POST/, { drop: true, after: true });
  await forge.publish(repository, draft);
  await forge.publish(repository, { ...draft, ...text });

  expect(hub.pulls).toHaveLength(1);
  expect(await forge.find(repository, "topic")).toMatchObject({
    ...text,
    number: 1,
    head,
    state: "open",
    mergeability: "clean",
    ci: "passed",
    merged: undefined,
  });
  await expect(forge.publish(repository, { ...draft, branch: "main" })).rejects.toThrow("No commits between");
});

test("a closed pull request is found until the branch has a new one", async () => {
  const { hub, forge, repository } = await start();
  hub.open("topic").state = "closed";
  hub.issues.push({ number: 9, title: "Slow\nstart" });

  expect(await forge.find(repository, "topic")).toMatchObject({ number: 1, state: "closed" });
  expect(await forge.publish(repository, draft)).toMatchObject({ number: 2, state: "open" });
  expect(await forge.issues(repository)).toBe("#9 Slow start");
});

test("mergeability follows the base without branch protection, and auto-merge names its account", async () => {
  const { hub, read } = await start();
  hub.open("topic").autoMergeBy = "maintainer";

  hub.isComputingMergeability = true;
  expect(await read()).toMatchObject({ mergeability: "unknown", autoMergeBy: "maintainer" });
  hub.isComputingMergeability = false;
  hub.bare.commit("main", { "b.txt": "b\n" });
  expect((await read()).mergeability).toBe("behind");
  hub.bare.commit("main", { "a.txt": "main\n" });
  expect((await read()).mergeability).toBe("conflicting");
});

test("CI is judged from every page of checks, statuses and workflows, less what was started again", async () => {
  const { hub, read } = await start();
  hub.open("topic");
  const job = (result, more = {}) => ({ name: "test", result, ...more });
  const run = (suite, result, workflow = 1) => [{ kind: "workflow", suite, result, workflow }, job(result, { suite })];
  const many = Array.from({ length: 120 }, (_, index) => job("success", { name: `job ${index}` }));
  const cases = {
    "no checks": ["none"],
    "neutral and skipped": ["passed", job("neutral"), job("skipped", { name: "deploy" })],
    "a failure on the second page": ["failed", job("timed_out"), ...many],
    "a failure while others run": ["failed", job("pending"), job("error", { kind: "status" })],
    "a pending status": ["pending", job("success"), job("pending", { kind: "status" })],
    "cancelled for good": ["failed", ...run(1, "cancelled")],
    "cancelled and restarted": ["passed", ...run(1, "cancelled"), ...run(2, "success")],
    "failed, then skipped": ["failed", ...run(1, "failure"), ...run(2, "skipped")],
    "one name in two workflows": ["failed", ...run(1, "failure"), ...run(2, "success", 2)],
    "another app's second try": ["passed", job("failure", { app: "ci" }), job("success", { app: "ci", suite: 2 })],
    "jobs yet to appear": ["pending", job("success"), { kind: "workflow", suite: 1, result: "pending" }],
    "a workflow that cannot start": ["failed", { kind: "workflow", suite: 1, result: "startup_failure" }],
  };

  for (const [name, [ci, ...checks]] of Object.entries(cases)) {
    hub.ci = () => checks;
    expect({ name, ci: (await read()).ci }).toEqual({ name, ci });
  }
});

test("the logs of failed checks end at the error", async () => {
  const { hub, forge, repository, read } = await start();
  hub.open("topic");
  const lines = [...Array(5000).fill("noise"), "\x1b[31mexpected 2\x1b[0m", "##[error]Exit code 1.", "Cleaning up"];
  const log = lines.map((line) => `2030-01-01T00:00:00.0000000Z ${line}\n`).join("");
  hub.ci = () => [
    { name: "test", result: "failure", log },
    { kind: "status", name: "lint", result: "failure", summary: "3 problems" },
  ];

  const logs = await forge.failureLogs(repository, await read());

  expect(logs).toContain("noise\nexpected 2\n##[error]Exit code 1.\n\n## lint\nfailure\n3 problems");
  expect(logs.length).toBeLessThan(7000);
});

test("a merge is a squash, pinned to the head, that carries the nonce", async () => {
  const { hub, forge, repository, read } = await start();
  hub.open("topic", { title: "Title" });

  const { commit } = await forge.merge(repository, await read(), "abc");

  expect(await read()).toMatchObject({ state: "merged", merged: { commit, by: "user" } });
  expect(await forge.commitMessage(repository, commit)).toBe("Title (#1)\n\nBecause.\n\nTenon-Merge: abc");
  expect(hub.bare.git("show", "main:a.txt")).toBe("topic");
});

test("only a definite refusal counts as one", async () => {
  const { hub, forge, repository, read } = await start();
  hub.open("topic");
  const pullRequest = await read();
  const merge = () => forge.merge(repository, pullRequest, "abc");
  const faults = [
    ["refused", { status: 405, message: "Changes must be made through the merge queue" }],
    ["none", { status: 202, body: { message: "Queued" } }],
    ["none", { status: 502 }],
    ["none", { drop: true }],
  ];

  for (const [answer, fault] of faults) {
    hub.fail(/^PUT/, fault);
    expect(await merge()).toMatchObject({ answer, reason: expect.stringContaining(fault.message ?? "") });
  }
  hub.hooks.beforeMerge = () => hub.bare.commit("topic", { "late.txt": "" });
  expect(await merge()).toMatchObject({ answer: "refused", reason: expect.stringContaining("409") });
  expect(await merge()).toMatchObject({ answer: "refused", reason: expect.stringContaining("not at") });
  const pushed = await read();
  hub.bare.commit("main", { "b.txt": "" });
  expect(await forge.merge(repository, pushed, "abc")).toEqual({ answer: "refused", reason: "main has moved." });
  expect(hub.sent(/^PUT/)).toHaveLength(5);
  expect(hub.pulls[0].merged).toBeUndefined();
});

const origin = (url: string) => (project: Project) => (
  project.git("remote", "set-url", "origin", url),
  { GH_ENTERPRISE_TOKEN: "x" }
);

test.each([
  ["gh is missing", (project) => ({ PATH: pathWithoutGh(project) }), "not installed"],
  [
    "gh is signed out",
    (project) => ({
      ...origin("git@github.com:acme/widgets")(project),
      GH_HOST: "",
      GH_TOKEN: "",
      GH_ENTERPRISE_TOKEN: "",
    }),
    "gh auth login",
  ],
  ["the token is refused", () => ({ GH_TOKEN: "old" }), "Bad credentials"],
  ["the repository is unknown", origin("git@github.localhost:acme/gone.git"), "no repository acme/gone"],
  ["origin is a directory", origin("/srv/git/widgets"), "not on GitHub"],
  [
    "origin is on another host",
    origin("https://forge.invalid/acme/widgets"),
    "forge.invalid, where gh is not signed in",
  ],
])("the forge is unavailable when %s", async (_, envOf, message) => {
  const { read } = await start(envOf);

  await expect(read()).rejects.toMatchObject({ code: "forge_unavailable", message: expect.stringContaining(message) });
});

test("a rate limit or a server's error is worth another try", async () => {
  const { hub, read } = await start();
  hub.open("topic");

  for (const fault of [{ status: 403, message: "API rate limit exceeded" }, { status: 500 }, { drop: true }]) {
    hub.fail(/actions/, fault);
    await expect(read()).rejects.toMatchObject({ code: "forge_failed" });
  }
});

test.each(["https://x:y@github.com/a/b.c.git/", "git@github.com:a/b.c", "ssh://git@github.com:22/a/b.c.git"])(
  "%s names a repository",
  (url) => {
    expect(addressOf(url)).toMatchObject({ host: "github.com", name: "a/b.c" });
  },
);

test("squash-message prints every commit's message, from every page, and only up to the head", async () => {
  const { project, hub, head: first } = await start();
  const tree = hub.bare.git("rev-parse", "topic^{tree}");
  for (let step = 1; step <= 100; step++) hub.bare.commitTree("topic", tree, `Step ${step}`);
  const head = hub.bare.commitTree("topic", tree, "Last\n\nSigned-off-by: test");
  hub.open("topic", { title: "Title" });

  const [printed, early, bad] = await Promise.all(
    [head, first, "HEAD"].map((sha) => tenon(project, ["squash-message", "1", sha])),
  );

  expect(printed.stdout).toMatch(
    /^Title \(#1\)\n\nChange a\n\nBecause.\n\nStep 1\n\n[^]*Step 100\n\nLast\n\nSigned-off-by: test\nTenon-Merge: [\da-f]{32}\n$/,
  );
  expect(early).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(`not at ${first}`) });
  expect([printed.code, bad.code]).toEqual([0, 2]);
});

test.runIf(HAS_SCHEMAS)("an answer that GitHub's schemas do not allow is noticed", () => {
  const request = { query: new URLSearchParams("color=red"), body: { merge_method: "fold" } };

  expect(violations("PUT /pulls/{pull_number}/merge", request, 200, { merged: true })).toHaveLength(3);
});
