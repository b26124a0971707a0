import { cpSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runScripted, TENON, tenon } from "../../../fixtures/cli.ts";
import { failWith, reply } from "../../../fixtures/model/script.ts";
import { pluginFiles } from "../../../fixtures/plugin-files.ts";
import { Project } from "../../../fixtures/project.ts";

const named = ({ stdout }, name) => JSON.parse(stdout).checks.filter(({ check }) => check === name);

test("a sound set-up passes, and the model is contacted only when asked", async () => {
  const project = new Project();
  const quiet = await runScripted(project, [], ["doctor", "--json"]);
  expect([quiet.code, quiet.stderr, quiet.requests]).toEqual([0, "", []]);
  expect(JSON.parse(quiet.stdout).checks.filter(({ status }) => status !== "ok")).toEqual([]);

  const asked = await runScripted(project, [reply("OK")], ["doctor", "--json", "--network"]);
  expect([named(asked, "model")[0].text, asked.requests.length]).toEqual([expect.stringContaining("answers"), 1]);
  const refused = await runScripted(
    project,
    [failWith(401, { error: { message: "Bad key." } })],
    ["doctor", "--network"],
  );
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringMatching(/fail +model.*Bad key\.[^]*Fix: /) });
});

test("it runs over broken files, and gives each fault a fix", async () => {
  const project = new Project({
    "../home/settings.json": { retry: { maxRetries: "many" } },
    "../home/mcp.json": "{",
    "../home/skills/odd/SKILL.md": "---\nname: [\n---\n",
    "../home/sessions/sessions.db": "not a database, and long enough to have a header that is wrong",
    ...pluginFiles(
      "mine",
      { contributes: { doctorChecks: ["mine"] } },
      `ctx.contribute(api.definePoint("doctorChecks"), "mine", () => { throw new api.TenonError("No fuel.", { code: "x", remedy: "Add fuel." }); });`,
    ),
  });
  const run = await tenon(project, ["doctor", "--json"]);
  const faults = JSON.parse(run.stdout).checks.filter(({ status }) => status !== "ok");

  expect(run.code).toBe(1);
  expect(Object.fromEntries(faults.map(({ check, status, text, fix }) => [check, `${status} ${text} ${fix}`]))).toEqual(
    {
      settings: expect.stringMatching(/^fail .*maxRetries.*Correct/),
      sessions: expect.stringMatching(/^fail .*sessions repair/),
      mine: "fail No fuel. Add fuel.",
      model: expect.stringMatching(/^warn .*onboard/),
      mcp: expect.stringMatching(/^warn .*mcp\.json/),
      skills: expect.stringMatching(/^warn .*SKILL\.md/),
    },
  );
});

test("a missing file of the installation is named, and the cache can be cleared", async () => {
  const project = new Project({
    "../copy/plugin-api/keep": "",
    "../home/cache/sandbox/a/b": "12345",
    "../home/auth.json": "{}",
  });
  cpSync(dirname(TENON), project.path("../copy/dist"), { recursive: true });
  symlinkSync(join(TENON, "../../node_modules"), project.path("../copy/node_modules"));
  rmSync(project.path("../copy/dist/help-index.js"));
  const run = await tenon(project, ["doctor", "--json"], {
    command: [process.execPath, project.path("../copy/dist/tenon.js")],
  });

  expect(named(run, "install")).toMatchObject([{ status: "fail", text: expect.stringContaining(": help-index.js") }]);
  expect(JSON.parse((await tenon(project, ["cache", "clear", "--json"])).stdout).bytes).toBeGreaterThanOrEqual(5);
  expect(["cache/sandbox", "auth.json"].map((path) => project.exists(`../home/${path}`))).toEqual([false, true]);
});

test("a cache that is a link is refused, and stays one", async () => {
  const project = new Project({ "../elsewhere/other": "", "../home/auth.json": "{}" });
  symlinkSync(project.path("../elsewhere"), project.path("../home/cache"));
  expect(await tenon(project, ["cache", "clear"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is a link to"),
  });
  expect(project.exists("../home/cache/other")).toBe(true);
});
