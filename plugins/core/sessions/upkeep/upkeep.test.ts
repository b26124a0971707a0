import { readFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../../../fixtures/boot.ts";
import { launchScripted, runScripted, tenon, TENON } from "../../../../fixtures/cli.ts";
import { answered, said, storedSession } from "../../../../fixtures/entries.ts";
import { bash, callTool, reply } from "../../../../fixtures/model/script.ts";
import { Project } from "../../../../fixtures/project.ts";

const FILE = "../home/sessions/sessions.db";
const PAGE = 4096;

const report = async (project, ...args) => JSON.parse((await tenon(project, ["sessions", ...args, "--json"])).stdout);
const resume = (project, ...args) => runScripted(project, [reply("ok")], [...args, "-p", "go on"]);

/** Three sessions of 40 entries, about four to a page. */
async function filled() {
  const { project, scope, kernel } = await bootFixture();
  const library = await scope.load(SessionLibrary);
  for (const id of ["a", "b", "c"]) {
    const bodies = Array.from({ length: 40 }, (_, n) => (n % 2 ? answered : said)(`<${id}${n}> ${"x".repeat(600)}`));
    await library.add(storedSession(project.cwd, id, bodies));
  }
  await kernel.dispose();
  return project;
}

const wipePageWith = (text) => (bytes) => {
  const start = bytes.lastIndexOf(text) - (bytes.lastIndexOf(text) % PAGE);
  return bytes.fill(0xff, start, start + PAGE);
};

test.each([
  ["a page of entries", wipePageWith("<b20>"), 112],
  ["the first page", (bytes) => bytes.fill(0, 0, PAGE), 120],
  ["the page of sessions", (bytes) => bytes.fill(0xff, PAGE, 2 * PAGE), 120],
  ["its end", (bytes) => bytes.subarray(0, -2 * PAGE), 110],
  ["a byte of one entry", (bytes) => bytes.fill(0x22, bytes.indexOf("<b20>"), bytes.indexOf("<b20>") + 1), 119],
])("repair keeps a database that has lost %s, and saves the rest", async (_, damage, least) => {
  const project = await filled();
  const damaged = damage(readFileSync(project.path(FILE)));
  project.write({ [FILE]: damaged });

  const { rebuilt } = await report(project, "repair");

  expect(rebuilt.sessions).toBe(3);
  expect(rebuilt.entries).toBeGreaterThanOrEqual(least);
  expect(readFileSync(rebuilt.original).equals(damaged)).toBe(true);
  expect(await report(project, "repair")).toEqual({ rebuilt: null, calls: [] });
  const { id } = (await report(project, "list")).find(({ preview }) => preview.startsWith("<b0>"));
  expect((await resume(project, "--session", id)).model.requests[0].raw).toMatch(/<b0>.*<b39>/);
});

test("a damaged database names repair, and one from a newer tenon is left untouched even by that", async () => {
  const project = await filled();
  const sound = readFileSync(project.path(FILE));
  project.write({ [FILE]: wipePageWith("<c20>")(Buffer.from(sound)) });
  expect(await resume(project, "-c")).toMatchObject({ code: 1, stderr: expect.stringContaining("sessions repair") });

  project.write({ [FILE]: sound });
  new Sqlite(project.path(FILE)).exec("PRAGMA user_version = 99").close();
  const newer = readFileSync(project.path(FILE));
  for (const run of [await resume(project), await tenon(project, ["sessions", "repair"])])
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("newer tenon") });
  expect(readFileSync(project.path(FILE)).equals(newer)).toBe(true);
});

test("archive refuses while a session is open, and with --force loses nothing of it or of the new store", async () => {
  const app = await bootFixture();
  const { project } = app;
  const session = await app.open();
  session.append(said("before"));
  expect(await tenon(project, ["sessions", "archive"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--force"),
  });

  const { archive } = await report(project, "archive", "--force");
  session.append(said("after"));
  (await app.open()).append(said("new"));
  await app.kernel.dispose();

  expect(await report(project, "list")).toMatchObject([{ preview: "new" }]);
  const old = new Sqlite(archive);
  expect(old.prepare("SELECT count(*) FROM entries").pluck().get()).toBe(2);
  old.close();
});

test("the user can record what an interrupted call did, and the model is told", async () => {
  const project = new Project();
  const args = ["--yes", "--session-id", "s", "-p", "go"];
  const { child, done } = await launchScripted(project, [bash("touch began; sleep 300")], args);
  await expect.poll(() => project.exists("began")).toBe(true);
  expect((await report(project, "repair")).calls).toEqual([]);
  child.kill("SIGKILL");
  await done;

  const [{ call }] = (await report(project, "repair")).calls;
  await report(project, "repair", "s", "--call", call, "--outcome", "done", "--note", "It was deployed.");

  expect((await report(project, "repair", "s")).calls).toEqual([]);
  expect((await resume(project, "-c")).model.requests[0].raw).toMatch(/Interrupted.*Do not repeat it. It was deployed/);
});

test("when the database can grow no more, the run says so and the session can be continued", async () => {
  const project = new Project({ "big.txt": "some words\n".repeat(1900) });
  const command = ["bash", "-c", 'ulimit -f 400; exec "$@"', "bash", process.execPath, TENON];
  const reads = Array(60).fill(callTool("read", { path: "big.txt" }));

  const full = await runScripted(project, reads, ["-p", "read it"], { command });

  expect(full).toMatchObject({ code: 1, stderr: expect.stringMatching(/Cannot save the session.*\n.*disk has room/) });
  const { code, requests } = await resume(project, "-c");
  const before = full.requests.at(-1).messages;
  expect([code, requests[0].messages.slice(0, before.length)]).toEqual([0, before]);
});
