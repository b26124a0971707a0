import { once } from "node:events";
import { createServer } from "node:http";
import { Profiles } from "tenon/plugin-api/profiles";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { crew, doing } from "../../../fixtures/model/crew.ts";
import { committedProject, Project } from "../../../fixtures/project.ts";

async function chosen(options, goal = "") {
  const { scope, project } = await bootFixture(options);
  return (await scope.load(Profiles)).choose(scope, { directory: project.cwd, goal });
}

test.each([
  [{ "package.json": '{ "dependencies": { "next": "15" } }' }, "", "nextjs"],
  [{ "package.json": "{}" }, "Port it to Rust", "node"],
  [{ "go.mod": "" }, "", "go"],
  [{}, "Write it in Python.", "python"],
  [{}, "Clean this CSV", "data"],
  [{}, "Go on", "generic"],
])("%j with the goal %j is %s", async (files, goal, name) => {
  expect((await chosen({ files }, goal)).name).toBe(name);
});

test("a scaffolded package is valid, and can only add to a built-in profile", async () => {
  const project = new Project({ "Cargo.toml": "" });
  await tenon(project, ["plugin", "new", "../pack", "--profile", "rust"]);
  expect((await tenon(project, ["plugin", "profiles", "../pack"])).code).toBe(0);
  await tenon(project, ["install", "../pack"]);

  expect(await chosen({ project })).toMatchObject({
    name: "rust",
    defaultChecks: ["cargo test"],
    requiredChecks: ["make test"],
  });

  project.write({ "../pack/profiles/lax.md": "---\nverify: make || true\n---\n" });
  expect(await tenon(project, ["plugin", "profiles"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/lax\.md.*hides a failure/),
  });
});

test("a busy port is reported, and its owner left alone", async () => {
  const server = createServer((_, response) => response.end("mine")).listen(0);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();

  const { code, stderr } = await tenon(new Project(), ["plan", "check-page", "true", "--port", String(port)]);

  expect([code, stderr, server.listening]).toEqual([1, expect.stringContaining(`Port ${port} is busy`), true]);
});

test("the nextjs profile loads the running app in Chromium, inside the sandbox", async () => {
  const project = committedProject({
    "package.json": { scripts: { build: "true", start: "node app.cjs" } },
    "app.cjs": `require("http").createServer((_, out) => out.setHeader("content-type", "text/html").end(require("fs").readFileSync("page.html"))).listen(process.env.PORT);`,
    "page.html": "<p>Hi</p><script>missing()</script>",
    "p.yaml": "goal: It loads.\nsteps: [{ id: first, kind: setup, instruction: Look. }]\n",
  });
  const worker = (turn) =>
    turn.prompt.includes("missing is not defined") && doing(turn, ["bash", { command: "echo Hi > page.html" }]);

  const script = crew({ worker: (turn) => worker(turn) || undefined });
  const { stdout } = await runScripted(project, script, ["plan", "run", "p.yaml", "--profile", "nextjs", "--json"]);

  expect(JSON.parse(stdout)).toMatchObject({ status: "completed", changedFiles: ["page.html"] });
}, 180_000);
