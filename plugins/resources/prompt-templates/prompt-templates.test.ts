import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { expand } from "./expand.ts";

test.each([
  ["$2, $1, $3.", `a "b c"`, "b c, a, ."],
  ["$1|$2", `it's "open`, `it's|"open`],
  ["$@ / $ARGUMENTS", "$& $$ $' $1", "$& $$ $' $1 / $& $$ $' $1"],
  ["${1:-main} ${@:-all}", "", "main all"],
  ["${@:2} | ${@:2:1}", "a b c", "b c | b"],
  ["Costs $0 or $HOME.", "why", "Costs $0 or $HOME.\n\nwhy"],
])("%s with %s", (template, args, expected) => {
  expect(expand(template, args)).toBe(expected);
});

test("templates are commands, and a project's .claude commands are too once it is trusted", async () => {
  const files = {
    "../home/prompts/fix.md": "---\nargument-hint: [issue] [priority]\n---\nFix issue $1.",
    ".claude/commands/git/Sync up.md": "Sync $ARGUMENTS",
  };
  expect(await (await chatFixture({ files })).type("/git:Sync-up")).toContain("no command");
  const app = await chatFixture({ files, args: ["-a"], model: [reply("ok")] });
  expect(await app.type("/help fix")).toMatch(/\[issue\] \[priority\][^]+Fix issue/);
  await app.type("/git:Sync-up main");
  expect(app.sent()).toContain("Sync main");
});

test("-np leaves only the templates that a flag names", async () => {
  const project = new Project({ "../home/prompts/fix.md": "Fix", "mine.md": "Mine $1" });
  const run = await runScripted(
    project,
    [reply("ok")],
    ["-np", "--prompt-template", "mine.md", "-p", "/mine x", "/fix"],
  );
  expect(run.requests[0].messages.at(-1).content).toBe("Mine x");
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("no command /fix") });
});
