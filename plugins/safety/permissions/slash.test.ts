import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";

const write = (path) => [callTool("write", { path, content: "new\n" }), reply("ok")];

test("the mode changes at once, stays in view, and outlasts /clear and /reload", async () => {
  const app = await chatFixture({ model: [...write("a"), ...write("a")] });
  const modes = [app.placed.get("status/mode")];
  for (const line of ["/mode next", "/mode next", "/clear", "/reload"]) {
    await app.type(line);
    modes.push(app.placed.get("status/mode"));
  }
  expect(modes).toEqual(["auto mode", "ask mode", "plan mode", "plan mode", "plan mode"]);
  await app.type("write");
  expect(app.project.exists("a")).toBe(false);
  await app.type("/mode", "auto");
  await app.type("write");
  expect(app.project.exists("a")).toBe(true);
  expect(await app.type("/mode wild")).toContain("Choose from plan, ask");
});

test("/ask changes nothing, even under --yolo, for one run", async () => {
  const app = await chatFixture({ args: ["--yolo"], model: [bash("touch b"), ...write("a"), ...write("c")] });
  await app.type("/ask why?");
  await app.type("now write");
  expect(["a", "b", "c"].map((name) => app.project.exists(name))).toEqual([false, false, true]);
});

test("a question shows the diff or the command", async () => {
  const model = [bash("touch 'x y'"), ...write("a")];
  const app = await chatFixture({ files: { a: "old\n" }, args: ["--permission-mode", "ask"], model });
  await app.type("go");
  expect(app.dialogs.map(({ view }) => view)).toEqual([
    { type: "code", language: "bash", text: "touch 'x y'" },
    { type: "diff", text: expect.stringContaining("-old\n+new") },
  ]);
  expect(app.project.read("a")).toBe("old\n");
});

test("/permissions lists an answer, and revoking it brings the question back", async () => {
  const app = await chatFixture({
    args: ["--permission-mode", "ask", "--deny", "net"],
    model: [...write("a"), ...write("a")],
  });
  await app.type("go", "Always allow");
  expect(await app.type("/permissions")).toMatch(/deny +net +settings[^]*allow +write\(\.\/a\) +your answer/);
  expect(await app.type("/permissions revoke net")).toContain("No answer of yours");
  await app.type("/permissions revoke write(./a)");
  await app.type("go");
  expect(app.dialogs).toHaveLength(2);
  expect(app.project.read("../home/settings.json")).not.toContain("write");
});
