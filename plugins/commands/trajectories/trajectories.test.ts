import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { jsonLines, runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;

test("sft holds only clean sessions, without secrets", async () => {
  const app = await bootFixture({ args: ["--yolo"], model: [bash("echo started; sleep 60"), reply("Resumed.")] });
  const { project } = app;
  const session = await app.session();
  session.subscribe(({ type }) => type === "tool_execution_update" && void session.abort());
  await app.prompt("Interrupted.");
  await app.prompt("Go on.");
  await runScripted(project, [failWith(400, "no")], ["-p", "Failed."]);
  await runScripted(project, [callTool("read", { path: ".env" }), reply("No.")], ["-p", "Refused."]);
  const command = `echo "password=hunter22" ${TOKEN} ${project.env.HOME}/x; false`;
  await runScripted(project, [bash(command), reply("Done.")], ["--yolo", "-p", "Clean."]);

  const { stdout } = await tenon(project, ["trajectories", "export"]);

  const [example, ...others] = jsonLines(stdout);
  expect(others).toEqual([]);
  expect(example.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "assistant"]);
  expect(JSON.parse(example.messages[2].tool_calls[0].function.arguments).command).toBe(
    'echo "password=[secret]" [secret] ~/x; false',
  );
  expect(stdout).not.toMatch(/hunter22|ghp_/);
});

test("dpo pairs the answers to a prompt that was sent again, from the store or from a file", async () => {
  const app = await bootFixture({ model: ["Hello.", "Poor.", "Other.", "Good."].map(reply) });
  const session = await app.session();
  await app.prompt("Hi.");
  const fork = session.log.entries.at(-1).id;
  for (const prompt of ["Explain.", "Something else.", "Explain."]) {
    session.moveTo(fork);
    await app.prompt(prompt);
  }
  await tenon(app.project, ["sessions", "export", session.log.id, "out/s.jsonl"]);

  await tenon(app.project, ["trajectories", "export", "--format", "dpo", "--dir", "out", "--out", "pairs"]);

  const pairs = jsonLines(app.project.read("pairs"));
  expect(pairs).toMatchObject([{ chosen: [{ content: "Good." }], rejected: [{ content: "Poor." }] }]);
  expect(pairs[0].prompt.slice(1).map(({ content }) => content)).toEqual(["Hi.", "Hello.", "Explain."]);
  expect(jsonLines((await tenon(app.project, ["trajectories", "export", "--format", "dpo"])).stdout)).toEqual(pairs);
});

test("having nothing to export is an error", async () => {
  const { code, stderr } = await tenon(new Project(), ["trajectories", "export", "--format", "dpo"]);

  expect([code, stderr]).toEqual([1, expect.stringContaining("rewinding")]);
});
