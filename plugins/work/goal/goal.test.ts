import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { jsonLines, runScripted } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const verdict = (outcome, reason = "because") => reply(`\`\`\`json\n${JSON.stringify({ outcome, reason })}\n\`\`\``);

test("the agent goes on until the evaluator agrees, and is told what is missing", async () => {
  const script = [reply("Done?"), verdict("unmet", "no test ran"), reply("Done."), verdict("met")];
  const { code, stdout, requests } = await runScripted(new Project(), script, ["--mode", "json", "/goal tests pass"]);
  const events = jsonLines(stdout).filter(({ type }) => type.startsWith("goal_"));
  expect(code).toBe(0);
  expect(events.map(({ goal, met }) => met ?? goal)).toEqual(["tests pass", false, true, undefined]);
  expect(requests[1].tools).toBeUndefined();
  expect(JSON.stringify(requests[2].messages.at(-1))).toContain("no test ran");
});

test.each([
  [[verdict("unmet"), reply("b"), verdict("unmet")], "maxRounds"],
  [[verdict("blocked")], "without you"],
  [[reply("Looks great!")], "could not be checked"],
])("a goal that is not met is exit 1 (%#)", async (steps, why) => {
  const args = ["--set", "goal.maxRounds=1", "-p", "/goal tests pass"];
  const { code, stderr } = await runScripted(new Project(), [reply("a"), ...steps], args);
  expect([code, stderr]).toEqual([1, expect.stringContaining(why)]);
});

test("a goal stays in view, comes back with its session, and ends with clear", async () => {
  const app = await chatFixture({ model: [reply("a"), verdict("blocked"), reply("b")] });
  await app.type("/goal ship it");
  const { id } = app.chat.session.log;
  await app.type("/clear");
  expect(app.placed.has("status/goal")).toBe(false);
  await app.chat.open({ target: { kind: "existing", id } });
  expect(app.placed.get("status/goal")).toBe("goal: ship it");
  await app.type("/goal clear");
  await app.type("thanks");
  expect(app.model.requests).toHaveLength(3);
});
