import { readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { jsonLines, runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply, TEST_KEY } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

async function traced(project, script, key) {
  const run = await runScripted(project, script, ["--trace", "--api-key", key, "-p", "go"]);
  const file = /tracing to (.*)/.exec(run.stderr)[1];
  return { ...run, file, records: jsonLines(readFileSync(file, "utf8")) };
}

test("every request can be rebuilt from a private trace that stores each message about once", async () => {
  const turns = Array.from({ length: 20 }, (_, turn) => `${turn}.txt`);
  const project = new Project(Object.fromEntries(turns.map((name) => [name, `${name} é😀\n`.repeat(400)])));
  const script = [...turns.map((path) => callTool("read", { path })), reply("ok")];

  const { file, records, model } = await traced(project, script, "short");

  const requests = records.filter(({ type, method }) => type === "request" && method === "POST");
  const bodies = new Map();
  for (const { id, body, repeats: { request, head, tail } = {} } of requests) {
    const earlier = bodies.get(request);
    bodies.set(id, earlier ? earlier.slice(0, head) + body + earlier.slice(earlier.length - tail) : body);
  }
  expect([...bodies.values()]).toEqual(model.requests.map(({ raw }) => raw));
  expect(requests[0].headers.authorization).toBe("***");
  expect(statSync(file).size).toBeLessThan(2 * Buffer.byteLength(model.requests.at(-1).raw));
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a key that is cut across chunks is scrubbed", async () => {
  const split = async (request) => {
    const response = request.begin();
    response.write(`: ${TEST_KEY.slice(0, 9)}`);
    await sleep(100);
    response.end(`${TEST_KEY.slice(9)}\n\n${request.events(reply("ok")).join("")}`);
  };

  const { records, stdout } = await traced(new Project(), [split], TEST_KEY);

  expect(stdout).toBe("ok\n");
  expect(records.map(({ text = "" }) => text).join("")).toContain(": [redacted by tenon]\n\ndata: ");
});

test("without the flag there is no trace", async () => {
  const project = new Project();
  expect((await runScripted(project, [reply("ok")], ["-p", "go"])).code).toBe(0);
  expect(project.exists("../home/traces")).toBe(false);
});
