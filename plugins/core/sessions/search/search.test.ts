import { readdirSync, readFileSync } from "node:fs";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../../../fixtures/boot.ts";
import { tenon } from "../../../../fixtures/cli.ts";
import { answered, called, returned, said, storedSession } from "../../../../fixtures/entries.ts";

const DIRECTORY = "../home/sessions";
const JUNE = new Date(2025, 5, 1, 12).getTime();

async function setUp(options) {
  const app = await bootFixture(options);
  const [library, root] = [await app.scope.load(SessionLibrary), app.project.cwd];
  const bodies = [
    said("Fix the 数据库 parser"),
    called("bash", { command: "cd src\nparser --check" }),
    returned("bash", "parser parser parser"),
    answered("The parser is mended, after a rather long search.", { type: "thinking", thinking: "private" }),
    called("search_sessions", { query: "parser" }),
  ];
  await library.add(storedSession(root, "lead", bodies, {}, JUNE));
  await library.add(
    storedSession("/other", "far", [said("their parser, and their work")], { cwd: "/other/src" }, JUNE - 1e9),
  );
  const found = async (query, filters) =>
    (await library.search({ query, order: "oldest", ...filters })).map(({ entryId }) => entryId);
  return { ...app, library, root, found };
}

test("each filter narrows the hits, and thinking and its own calls are never found", async () => {
  const { found, open, root } = await setUp();
  const thread = await open({
    target: { kind: "thread", parentId: "lead", role: "worker", taskId: "t1", round: "main" },
  });
  const { id } = thread.append(said("work on the parser"));
  const lead = ["lead.0", "lead.1", "lead.2", "lead.3"];

  for (const [filters, expected] of [
    [{}, ["far.0", ...lead, id]],
    [{ order: "newest", limit: 2 }, [id, "lead.3"]],
    [{ order: "relevance", limit: 1 }, ["lead.2"]],
    [{ project: root, kinds: ["user"] }, ["lead.0", id]],
    [{ tools: ["bash"] }, ["lead.1", "lead.2"]],
    [{ roles: ["worker"] }, [id]],
    [{ roles: ["orchestrator"] }, lead],
    [{ taskIds: ["t1"], rounds: ["main"] }, [id]],
    [{ rounds: ["second"] }, []],
    [{ threadIds: ["far"] }, ["far.0"]],
    [{ cwd: "/other" }, ["far.0"]],
    [{ cwd: "/oth" }, []],
    [{ since: JUNE + 1, until: JUNE + 3 }, ["lead.1", "lead.2"]],
  ])
    expect([filters, await found("parser", filters)]).toEqual([filters, expected]);
  expect([await found("据库"), await found("private"), await found("fix mended")]).toEqual([["lead.0"], [], []]);
});

test("the index follows appends, forks and deletions, and is made again if it is damaged", async () => {
  const { found, open, library, root, project } = await setUp();
  const fork = await open({ target: { kind: "fork", id: "lead" } });
  expect(await found("mended")).toEqual(["lead.3"]);
  await library.delete(await library.find("lead", root));
  expect(await library.search({ query: "mended" })).toMatchObject([{ session: { id: fork.log.id } }]);

  const secret = await library.add(storedSession(root, "secret", [said("zqxjkv")]));
  expect(await found("zqxjkv")).toEqual(["secret.0"]);
  await library.delete(secret);
  const { id } = fork.append(said("afterwards"));
  expect([await found("zqxjkv"), await found("afterwards")]).toEqual([[], [id]]);

  project.write({ [`${DIRECTORY}/sessions-search-1.db`]: "This is not a database." });
  expect(await found("afterwards")).toEqual([id]);
});

test("the commands list, show, search and delete, and a deleted session's words leave the disk", async () => {
  const { project, kernel } = await setUp();
  await kernel.dispose();
  const run = (...args) => tenon(project, ["sessions", ...args]);

  expect((await run("list")).stdout).toMatch(/^lead {2}2025-0\S+ \S+ {2}Fix the 数据库 parser\n$/);
  expect((await run("show")).stdout).toContain("[tool_call bash] cd src parser --check");
  const hits = JSON.parse((await run("search", "parser", "--all", "--kind", "user", "--until", "7d", "--json")).stdout);
  expect(hits).toHaveLength(2);
  const refused = [
    ["search", "+++"],
    ["search", "a", "--since", "soon"],
    ["delete", "le"],
    ["delete", "far"],
  ];
  for (const args of refused) expect([args, (await run(...args)).code]).toEqual([args, 2]);

  expect(await run("delete", "lead")).toMatchObject({ code: 0, stdout: "Deleted lead.\n" });
  const files = readdirSync(project.path(DIRECTORY)).filter((name) => name.includes(".db"));
  expect(files.filter((name) => readFileSync(project.path(`${DIRECTORY}/${name}`)).includes("ended"))).toEqual([]);
});

test("search_sessions finds and reads this project's sessions, and another's only with permission", async () => {
  const { call } = await setUp();
  const search = (input) => call("search_sessions", input);

  expect((await search({ query: "mended" })).text).toMatch(
    /assistant role=session session=lead entry=lead.3\n {2}The parser/,
  );
  const { text } = await search({ action: "read", session: "lead", entry: "lead.2", before: 1, after: 0 });
  expect(text).toMatch(/parser --check\n\n.*\nparser parser parser\n\n\[There is more: read with entry=lead.3/);
  expect((await search({ query: "their" })).text).toContain("No match");
  expect(await search({ action: "read", session: "far" })).toMatchObject({ isError: true });
  expect((await search({ query: "their", cwd: "/other" })).details).toHaveProperty("refused");

  const allowed = await setUp({ args: ["--yolo"] });
  expect((await allowed.call("search_sessions", { action: "read", session: "far", cwd: "/other" })).text).toContain(
    "their work",
  );
});
