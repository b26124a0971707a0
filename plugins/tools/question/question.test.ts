import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { chatFixture } from "../../../fixtures/chat.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";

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
  const app = await bootFixture({ model: [reply("ok")] });
  await app.prompt();
  const names = app.model.requests[0].body.tools.map((tool) => tool.function.name);
  expect(names.filter((name) => ["read", "question", "todo"].includes(name))).toEqual(["read"]);
});
