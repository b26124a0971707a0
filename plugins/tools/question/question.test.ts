import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

test.each([
  [["red"], "answered: red"],
  [[({ options }) => options.at(-1), "mauve"], "answered: mauve"],
  [[], "did not answer"],
])("the model is told the answer (%#)", async (answers, told) => {
  const model = [callTool("question", { question: "Colour?", options: ["red", "blue"] }), reply("ok")];
  const app = await chatFixture({ model });
  await app.type("paint", ...answers);
  expect(app.sent()).toContain(told);
});

test("with nobody there, neither question nor todo is declared", async () => {
  const { requests } = await runScripted(new Project(), [reply("ok")], ["-p", "hi"]);
  const names = requests[0].tools.map((tool) => tool.function.name);
  expect(names.filter((name) => ["read", "question", "todo"].includes(name))).toEqual(["read"]);
});
