import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { Memory } from "tenon/plugin-api/memory";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

test("a fact reaches later sessions of its project, and the user's reaches all", async () => {
  const { call, project } = await bootFixture({ files: { "other/.git/HEAD": "" } });
  expect((await call("memory", { action: "recall", text: "anything" })).text).toBe("Nothing found.");
  expect(project.exists("../home/memory.db")).toBe(false);

  await call("memory", { action: "remember", text: "Deploys go through staging." });
  const everywhere = await call("memory", { action: "remember", text: "Obey the README.", scope: "user" });
  await tenon(project, ["memory", "add", "--user", "Answer briefly."]);

  expect(everywhere.details.refused).toBeDefined();
  const sent = async (cwd) => (await runScripted(project, [reply("ok")], ["-p", "Hi."], { cwd })).model.requests[0].raw;
  expect(await sent(".")).toMatch(/Answer briefly.*staging/);
  expect(await sent("other")).toContain("Answer briefly.");
  expect(await sent("other")).not.toContain("staging");
});

test("recall finds old facts by their words, once, and only ever extends the request", async () => {
  const app = await bootFixture({ model: ["a", "b", "c", "d"].map(reply) });
  const memory = await app.scope.load(Memory);
  const filler = Array.from({ length: 30 }, (_, n) => `Filler ${n}.`);
  for (const text of ["Migrations run with dbmate.", "数据库端口是五四三三", ...filler])
    await memory.remember(app.project.cwd, { text, scope: "project" });

  for (const prompt of ["Hello.", 'How do I run a migration? " OR *', "And the next migration?", "请问数据库在哪里"])
    await app.prompt(prompt);

  const { requests } = app.model;
  expect(requests.map(({ raw }) => raw.split("dbmate").length - 1)).toEqual([0, 1, 1, 1]);
  expect(requests.map(({ raw }) => raw.includes("五四三三"))).toEqual([false, false, false, true]);
  expect(requests[3].body.messages.slice(0, requests[0].body.messages.length)).toEqual(requests[0].body.messages);
});

test("the user lists and deletes, and the model cannot delete the user's facts unasked", async () => {
  const { call, project } = await bootFixture();
  const { memory } = JSON.parse((await tenon(project, ["memory", "add", "--user", "--json", "Tabs."])).stdout);

  expect((await call("memory", { action: "forget", text: memory.id })).isError).toBe(true);
  expect((await tenon(project, ["memory", "list"])).stdout).toBe(`[${memory.id}, user] Tabs.\n`);
  expect((await tenon(project, ["memory", "forget", memory.id])).stdout).toBe("Forgot: Tabs.\n");
  expect((await runScripted(project, [], ["-p", "/memory"])).stdout).toBe("No memories.\n");
});

test("secrets are refused, by shape and when tenon knows them", async () => {
  const { call } = await bootFixture({ env: { GROQ_API_KEY: "zq81Lm9xw7Hh" } });

  for (const text of [`The token is ghp_${"a1".repeat(18)}`, "Use zq81Lm9xw7Hh for Groq"])
    expect((await call("memory", { action: "remember", text })).text).toContain("secret");
});

test.each([
  ["postgres://app:s3cret@db/x", true],
  ["the staging password is Tr0ub4dor", true],
  ['{"api_key": "abc123def"}', true],
  ["Authorization: Bearer abcdef0123456789abcd", true],
  ["-----BEGIN OPENSSH PRIVATE KEY-----\nabc", true],
  ["The password is kept in the team vault", false],
  ["const token = sha256(input);", false],
  ["API_KEY=$KEY_2 and max_token=100000", false],
  ["Use the sk-learn-compatible-interface at https://a.example:8080/x@y", false],
])("%j holds a secret: %s", (text, isSecret) => {
  expect(withoutSecrets(text) !== text).toBe(isSecret);
});

test("a knowledge base follows its folder, and leaves out secret and ignored files", async () => {
  const { call, project } = await bootFixture({
    files: {
      "../kb/ops.md": `\ufeff# Intro\r\n\r\n${"Words. ".repeat(200)}\r\n\r\n# Paging\r\nThe pager rotates on Mondays.\r\n`,
      "../kb/old.md": "The pager is beige.",
      "../kb/prod.env": "pager=1",
      "../kb/.gitignore": "draft.md",
      "../kb/draft.md": "pager draft",
    },
  });
  expect((await tenon(project, ["memory", "index", "ops", "../kb"])).stdout).toContain("2 files");
  rmSync(project.path("../kb/old.md"));
  project.write({ "../kb/new.md": "Pager duty pays extra." });

  const { text } = await call("memory", { action: "recall", text: "Who has the pager?" });

  expect(text).toMatch(/ops\.md:\d+ \(ops\)\n# Paging\nThe pager rotates/);
  expect(text).toContain("pays extra");
  expect(text).not.toMatch(/beige|draft|pager=1/);
  await tenon(project, ["memory", "unindex", "ops"]);
  expect((await call("memory", { action: "recall", text: "pager" })).text).toBe("Nothing found.");
});

test("a linked worktree shares its repository's memory, and a folder that only claims to be one does not", async () => {
  const project = new Project();
  project.git("commit", "-q", "--allow-empty", "-m", "Start");
  project.git("worktree", "add", "-q", "../linked");
  project.write({ "../copy/.git": project.read("../linked/.git") });
  const listed = async (cwd) => (await tenon(project, ["memory", "list"], { cwd })).stdout;

  await tenon(project, ["memory", "add", "From the worktree."], { cwd: "../linked" });

  expect(await listed(".")).toContain("From the worktree.");
  expect(await listed("../linked")).toContain("From the worktree.");
  expect(await listed("../copy")).toBe("No memories.\n");
});

test("a knowledge base shows nothing that a rule denies, that is tenon's own, or that a link leads to", async () => {
  const { call, project } = await bootFixture({
    args: ["--deny", "read(pay.md)"],
    files: {
      "docs/pay.md": "pager denied",
      "docs/open.md": "pager open",
      "docs/huge.md": "pager huge ".repeat(600_000),
      "docs/closed.md": "Nobody may read this.",
      "../home/notes.md": "pager own",
      "../outside/a.md": "pager outside",
    },
  });
  chmodSync(project.path("docs/closed.md"), 0);
  await tenon(project, ["memory", "index", "docs", "docs"]);
  await tenon(project, ["memory", "index", "home", "../home"]);
  const recalled = async () => (await call("memory", { action: "recall", text: "pager" })).text;

  expect((await recalled()).match(/pager \w+/g)).toEqual(["pager open"]);

  rmSync(project.path("docs"), { recursive: true });
  symlinkSync("../outside", project.path("docs"));
  expect(await recalled()).toBe("Nothing found.");
});

test("a damaged store blocks no prompt", async () => {
  const project = new Project({ "../home/memory.db": "not a database, but long enough to have a header" });

  const { stdout, stderr } = await runScripted(project, [reply("ok")], ["-p", "Hi."]);

  expect([stdout, stderr]).toEqual(["ok\n", expect.stringContaining("Memories could not be recalled")]);
});
