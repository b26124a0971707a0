import { readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const DIRECTORY = "../home/sessions";
const note = { type: "message", message: { role: "user", content: [], timestamp: 1 } };

/** Runs one prompt. `heard` is what the user has said in that session so far. */
async function say(project, prompt, ...args) {
  const run = await runScripted(project, [reply("ok")], [...args, "-p", prompt]);
  return {
    ...run,
    heard: run.requests[0]?.messages
      .filter(({ role, content }) => role === "user" && !content.startsWith("<system-update>"))
      .map(({ content }) => content),
  };
}

function query(project, sql) {
  const db = new Sqlite(project.path(`${DIRECTORY}/sessions.db`));
  const rows = db.prepare(sql).pluck().all();
  db.close();
  return rows;
}

test("-c, --session and --session-id each find their session", async () => {
  const project = new Project();
  expect(await say(project, "a", "-c")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("no session to continue"),
  });
  expect((await say(project, "b", "--session-id", "work")).heard).toEqual(["b"]);
  expect((await say(project, "c", "--session-id", "work-2")).heard).toEqual(["c"]);

  expect((await say(project, "d", "--session", "work")).heard).toEqual(["b", "d"]);
  expect((await say(project, "e", "-c")).heard).toEqual(["b", "d", "e"]);
  expect((await say(project, "f", "--session", "work-")).heard).toEqual(["c", "f"]);
  expect((await say(project, "g", "--session-id", "work-2")).heard).toEqual(["c", "f", "g"]);
  expect(await say(project, "h", "--session", "wor")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("work, work-2"),
  });
});

test("a session belongs to its project", async () => {
  const project = new Project();
  project.git("init", "--quiet", "../other");
  await say(project, "a", "--session-id", "work");

  expect(await say(project, "b", "--cwd", "../other", "--session", "work")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`--cwd ${project.cwd}`),
  });
  expect((await say(project, "c", "--cwd", "../other", "-c")).heard).toEqual(["c"]);
});

test("--fork copies a session from any project, and leaves the original as it is", async () => {
  const project = new Project();
  project.git("init", "--quiet", "../other");
  await say(project, "a", "--session-id", "work", "-n", " My\nwork ");

  expect((await say(project, "b", "--fork", "wo", "--session-id", "copy")).heard).toEqual(["a", "b"]);
  expect((await say(project, "c", "--cwd", "../other", "--fork", "copy")).heard).toEqual(["a", "b", "c"]);
  expect((await say(project, "d", "--session", "work")).heard).toEqual(["a", "d"]);
  expect(query(project, "SELECT coalesce(name, parent_id) FROM sessions")).toEqual(["My work", "work", "copy"]);
});

test("the sessions of a renamed project can be found, and move with it when they are resumed", async () => {
  const project = new Project();
  project.git("init", "--quiet", "../before");
  await say(project, "a", "--cwd", "../before", "--session-id", "work");
  renameSync(project.path("../before"), project.path("../after"));

  expect((await tenon(project, ["sessions", "list", "--all"])).stdout).toMatch(/^work .*before +a\n$/);
  expect((await say(project, "b", "--cwd", "../after", "--session", "work")).heard).toEqual(["a", "b"]);
  expect((await say(project, "c", "--cwd", "../after", "-c")).heard).toEqual(["a", "b", "c"]);
});

test("--workspace groups sessions across directories, and --fresh keeps the old branch", async () => {
  const project = new Project();
  project.git("init", "--quiet", "../other");
  const group = ["--workspace", "team", "--session-id", "one"];
  await say(project, "a", ...group);

  expect((await say(project, "b", "--cwd", "../other", "--workspace", "team", "-c")).heard).toEqual(["a", "b"]);
  expect((await say(project, "c", "-c")).heard).toEqual(["c"]);
  expect((await say(project, "d", ...group, "--fresh")).heard).toEqual(["d"]);
  expect((await say(project, "e", ...group)).heard).toEqual(["d", "e"]);
  const { stdout } = await tenon(project, ["sessions", "show", "--workspace", "team"]);
  expect(stdout).toMatch(/\d+ on other branches/);
});

test("--session-dir wins over the variable, and nothing goes to the usual place", async () => {
  const project = new Project();
  project.env.TENON_SESSION_DIR = project.path("../variable");
  await say(project, "a", "--session-dir", "../flag");
  await say(project, "b");

  expect((await say(project, "c", "-c", "--session-dir", "../flag")).heard).toEqual(["a", "c"]);
  expect(["../variable/sessions.db", DIRECTORY].map((path) => project.exists(path))).toEqual([true, false]);
});

test("in a --session-dir, the model can neither read nor search the database", async () => {
  const project = new Project();
  await runScripted(project, [reply("Earlier words.")], ["--session-dir", "saved", "-p", "Hi."]);
  const script = [
    callTool("read", { path: "saved/sessions.db" }),
    bash("grep -rlas 'Earlier word[s]' saved; echo looked"),
    reply("ok"),
  ];

  const { requests } = await runScripted(project, script, ["--sandbox", "--session-dir", "saved", "-p", "Look."]);

  expect(requests[1].messages.at(-1).content).toContain("a secret file");
  expect(requests[2].messages.at(-1).content).toMatch(/^looked/);
});

test("a session is stored with its first prompt, and not before", async () => {
  const app = await bootFixture({ args: ["-n", "named"], model: [reply("ok")] });
  const session = await app.session();
  session.append({ type: "thinking_level_change", thinkingLevel: "off" });
  session.append({ type: "custom", customType: "test", data: 1 });
  expect(query(app.project, "SELECT id FROM sessions")).toEqual([]);

  await app.prompt();

  expect(query(app.project, "SELECT name FROM sessions")).toEqual(["named"]);
  expect(query(app.project, "SELECT id FROM entries ORDER BY seq")).toEqual(session.log.entries.map(({ id }) => id));
});

test.each([
  "-c --no-session",
  "-c --session a",
  "--session a --session-id a",
  "--fork a -c",
  "--fork a --session a",
  "--fork a --session-id a",
  "--fork a --tools none",
  "--session missing.jsonl",
  "--fresh",
  "-r",
  "--session none",
  "--session-id ../x",
  "@missing",
  "--tools none",
])("%s is a usage error, and stores nothing", async (args) => {
  const project = new Project();
  await say(project, "kept", "--session-id", "a");

  expect(await say(project, "lost", ...args.split(" "))).toMatchObject({ code: 2, stdout: "", requests: [] });
  expect(query(project, "SELECT id FROM sessions")).toEqual(["a"]);
});

test("--no-session leaves nothing on disk", async () => {
  const project = new Project();

  expect(
    (await runScripted(project, [bash("seq 9999"), reply("ok")], ["--no-session", "--yes", "-p", "go"])).code,
  ).toBe(0);

  expect(project.exists(DIRECTORY)).toBe(false);
  await expect.poll(() => readdirSync(project.env.TMPDIR)).toEqual([]);
});

test("a second process is refused while the first lives, and only its owner can read the files", async () => {
  const project = new Project();
  const { child, model, done } = await launchScripted(project, [bash("seq 9999"), () => {}], ["--yes", "-p", "first"]);
  await expect.poll(() => model.requests).toHaveLength(2);

  expect(await say(project, "second", "-c")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another tenon"),
  });
  const paths = [".", ...readdirSync(project.path(DIRECTORY), { recursive: true, encoding: "utf8" })];
  expect(paths).toEqual(expect.arrayContaining(["sessions.db-wal", expect.stringMatching(/\.log$/)]));
  expect(paths.filter((path) => statSync(project.path(`${DIRECTORY}/${path}`)).mode & 0o077)).toEqual([]);

  child.kill("SIGKILL");
  await done;
  expect((await say(project, "third", "-c")).heard).toEqual(["first", "third"]);
});

test("a second session in one process is refused until the first is closed, which can then write no more", async () => {
  const app = await bootFixture({ args: ["--session-id", "one"] });
  const first = await app.open();
  first.append(note);
  await expect(app.open()).rejects.toMatchObject({ code: "session_in_use" });

  await first.close();

  expect(() => first.append(note)).toThrow("closed");
  expect((await app.open()).log.entries).toMatchObject([note]);
});

test("a writer that has lost its lock, or the race to create a session, is fenced out", async () => {
  const app = await bootFixture({ args: ["--session-id", "one"] });
  const [first, rival] = [await app.open(), await app.open()];
  first.append(note);
  expect(() => rival.append(note)).toThrow("another tenon");

  rmSync(app.project.path(`${DIRECTORY}/locks`), { recursive: true });
  (await app.open()).append({ ...note, message: { ...note.message, timestamp: 2 } });

  expect(await first.prompt("stale")).toMatchObject({ status: "failed", error: { code: "session_in_use" } });
  expect(query(app.project, "SELECT body ->> '$.message.timestamp' FROM entries")).toEqual([1, 2]);
});

test("eight processes can start on a new database at once, and then on a new index", async () => {
  const project = new Project();

  const runs = await Promise.all(Array.from({ length: 8 }, (_, n) => say(project, `prompt ${n}`)));

  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(Array(8).fill([0, ""]));
  expect(query(project, "SELECT count(*) FROM entries GROUP BY session")).toEqual(Array(8).fill(4));
  const searches = await Promise.all(runs.map(() => tenon(project, ["sessions", "search", "prompt"])));
  expect(searches.map(({ stdout, stderr }) => [stdout.match(/prompt \d/g)?.length, stderr])).toEqual(
    Array(8).fill([8, ""]),
  );
});

test("week-old output and stale locks are pruned, but not an open session's, nor any session", async () => {
  const app = await bootFixture();
  const { project } = app;
  const session = await app.open();
  session.append(note);
  const live = basename(session.log.outputDir);
  const [gone, mixed] = ["a".repeat(24), "b".repeat(24)];
  const old = [
    `output/${gone}/a.log`,
    `output/${mixed}/old.log`,
    `locks/${gone}`,
    `output/${live}/a.log`,
    "output/mine/a",
  ];
  project.write(Object.fromEntries([...old, `output/${mixed}/new.log`].map((path) => [`${DIRECTORY}/${path}`, ""])));
  const then = new Date(Date.now() - 8 * 24 * 3_600_000);
  for (const path of [...old, `locks/${live}`]) utimesSync(project.path(`${DIRECTORY}/${path}`), then, then);
  query(project, "UPDATE sessions SET updated_at = updated_at - 40 * 86400000 RETURNING id");

  expect(await say(project, "go")).toMatchObject({ code: 0, stderr: "" });

  const left = (name) => new Set(readdirSync(project.path(`${DIRECTORY}/${name}`), { recursive: true }));
  expect(left("output")).toEqual(new Set([live, `${live}/a.log`, mixed, `${mixed}/new.log`, "mine", "mine/a"]));
  expect(left("locks")).toEqual(new Set([live]));
  expect(query(project, "SELECT id FROM sessions")).toHaveLength(2);
});
