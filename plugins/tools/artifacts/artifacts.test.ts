import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { launchServer } from "../../../fixtures/serve.ts";

const publishing = (...inputs) => [callTools(...inputs.map((input) => ["publish_artifact", input])), reply("Done.")];
const ARGS = ["--tools", "+publish_artifact", "-p", "Go."];
const resultsOf = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content);

test("a headless run has the tool only if asked, and its copy outlasts the file until it is deleted", async () => {
  const project = new Project({ "out/report.html": "<h1>First</h1>" });
  const plain = await runScripted(project, [reply("Hi.")], ["-p", "Hi."]);
  expect(JSON.stringify(plain.requests)).not.toContain("publish_artifact");

  const { requests } = await runScripted(project, publishing({ path: "out/report.html", filename: "Q1 é.html" }), ARGS);
  const copy = /\/.*/.exec(resultsOf(requests[1])[0])[0];
  expect(statSync(copy).mode & 0o777).toBe(0o600);
  project.write({ "out/report.html": "Changed." });

  const { call } = await launchServer(project);
  const [artifact] = await (await call("GET /api/artifacts")).json();
  expect(artifact).toMatchObject({ name: "Q1 é.html", size: 14 });
  const response = await call(`GET /api/artifacts/${artifact.id}`);
  expect([response.headers.get("content-type"), await response.text()]).toEqual([
    "application/octet-stream",
    "<h1>First</h1>",
  ]);
  await call(`DELETE /api/artifacts/${artifact.id}`);
  expect((await call(`GET /api/artifacts/${artifact.id}`)).status).toBe(404);
  expect(project.exists(copy)).toBe(false);
});

test("a directory, a bad name, a secret and a file outside the workspace are refused", async () => {
  const project = new Project({ "out/a": "a", ".env": "A=1", "../outside": "b" });
  const script = publishing(
    { path: "out" },
    { path: "out/a", filename: "../a" },
    { path: ".env" },
    { path: "../outside" },
  );
  const { requests } = await runScripted(project, script, ARGS);
  expect(resultsOf(requests[1])).toEqual(
    ["is a directory", "no directory", "approv", "approv"].map((reason) => expect.stringContaining(reason)),
  );
  expect(project.exists("../home/data/artifacts")).toBe(false);
});
