import { expect, test } from "vitest";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

test("piped lines are answered in turn, and at their end a question is refused and the gateway leaves", async () => {
  const project = new Project();
  const script = [reply("One\u001b[2J."), callTool("write", { path: "a.txt", content: "" }), reply("Two.")];
  const args = ["gateway", "run", "--stdio", "--permission-mode", "ask"];
  const outcome = await runScripted(project, script, args, { stdin: "first\r\n\r\nsecond" });
  expect(outcome).toMatchObject({ code: 0, stdout: "One.\nTwo.\n" });
  expect(project.exists("a.txt")).toBe(false);
});
