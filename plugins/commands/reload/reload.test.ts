import { Chats } from "tenon/plugin-api/chat";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { logOf, pluginCode, pluginFiles } from "../../../fixtures/plugin-files.ts";
import { Project } from "../../../fixtures/project.ts";
import { openScripted } from "../../../fixtures/terminal.ts";

const listening = (word) => `
  ctx.on(api.defineTransform("input"), () => void log("${word} heard"));
  ctx.onDispose(() => log("${word} ended"));`;
const listener = (word) => pluginFiles("ear", { hooks: ["input"] }, listening(word));

async function startChat(files, args = []) {
  const app = await bootFixture({ files, args });
  const shown = [];
  const ui = new Proxy({ show: (view) => shown.push(view.text) }, { get: (own, key) => own[key] ?? (() => {}) });
  const chat = await (await app.scope.load(Chats)).start(app.scope, { ui });
  const say = (text) => {
    app.model.steps.push(reply("Fine."));
    return chat.session.prompt(text);
  };
  return { ...app, chat, shown, say, log: () => logOf(app.project) };
}

test.each([[[]], [["--no-session"]]])("/reload runs the new code in the same conversation, with %j", async (args) => {
  const { chat, say, project, log, model, shown } = await startChat(listener("old"), args);
  await say("first words");
  project.write(listener("new"));
  await chat.submit("/reload");
  await say("second words");
  expect(shown).toEqual(["Reloaded settings and plugins."]);
  expect(log()).toEqual(["old heard", "old ended", "new heard"]);
  expect(model.requests[1].raw).toMatch(/first words.*second words/);
});

test.each([
  ["a.mjs", `import word from "./lib/b.mjs"; export default (ctx) => BODY;`, "lib/b.mjs", "export default WORD;"],
  [
    "a.cjs",
    `const word = require("./lib/b.cjs"); module.exports = (ctx) => BODY;`,
    "lib/b.cjs",
    "module.exports = WORD;",
  ],
  ["a.ts", `import word from "./lib/b.ts"; await 0; export default (ctx) => BODY;`, "lib/b.ts", "export default WORD;"],
])("what %s imports is read again", async (main, code, helper, text) => {
  const files = (word) => ({
    [main]: code.replace("BODY", `ctx.use({ kind: "service", name: "host" }).warn(word)`),
    [helper]: text.replace("WORD", `"${word}"`),
  });
  const { chat, project, warnings } = await startChat(files("one"), ["-e", `./${main}`]);
  for (const word of ["two", "three"]) {
    project.write(files(word));
    await chat.reload();
  }
  expect(warnings).toEqual(["warning: one", "warning: two", "warning: three"]);
});

test.each([
  [{ "../home/plugins/ear/index.ts": "export default (" }, /Plugin ear failed/],
  [{ "../home/plugins/ear/plugin.json": "{" }, /plugin\.json:1/],
  [{ "../home/settings.json": { pluginTimeoutMs: "soon" } }, /pluginTimeoutMs must be/],
  [{ "../home/settings.json": { plugins: ["-builtin:agent"] } }, /"agent" service/],
])("a broken graph leaves the old one running: %j", async (files, reason) => {
  const { chat, say, project, log, shown, model } = await startChat(listener("old"));
  await say("first words");
  project.write(files);
  await chat.submit("/reload");
  expect(shown).toEqual([expect.stringMatching(reason)]);
  expect((await say("second words")).status).toBe("done");
  expect(log().filter((line) => line.endsWith("heard"))).toEqual(["old heard", "old heard"]);
  expect(model.requests[1].raw).toContain("first words");
});

test("running turns, and other sessions, finish on the old plugins", async () => {
  const { chat, project, log, model, open } = await startChat(listener("old"));
  const other = await open({ target: { kind: "new" } });
  let answer;
  model.steps.push(() => new Promise((resolve) => (answer = resolve)));
  const turn = chat.session.prompt("slow");
  await expect.poll(() => answer).toBeDefined();
  project.write(pluginFiles("ear", {}, `log("new started");`));
  const reloaded = chat.reload();
  await expect.poll(log).toContain("new started");
  answer(reply("At last."));
  await reloaded;
  expect((await turn).status).toBe("done");
  expect(log()).not.toContain("old ended");
  await other.close();
  await expect.poll(log).toContain("old ended");
});

test("a project's changed plugin is not run before it is trusted again", async () => {
  const { chat, project, kernel, log } = await startChat({ ".tenon/plugins/a.ts": pluginCode(`log("one");`) });
  await kernel.trust.grant();
  await chat.reload();
  project.write({ ".tenon/plugins/a.ts": pluginCode(`log("two");`) });
  await expect(chat.reload()).rejects.toThrow("tenon trust");
  expect(log()).toEqual(["one"]);
});

test("100 reloads leak no handlers", async () => {
  const { chat, say, log, warnings } = await startChat(listener("it"));
  await say("first words");
  const listeners = () => process.eventNames().map((name) => [name, process.listenerCount(name)]);
  const before = listeners();
  for (let round = 0; round < 100; round++) await chat.reload();
  await say("second words");
  expect(log()).toEqual(["it heard", ...Array(100).fill("it ended"), "it heard"]);
  expect([listeners(), warnings]).toEqual([before, []]);
});

test("on a terminal, /reload picks up an edited package and keeps the permission mode", async () => {
  const says = (word) => ({
    "../kit/plugins/say.mjs": `export default (ctx) => void ctx.contribute(
      { kind: "point", name: "slashCommands" }, "say", { run: () => ({ view: "It says ${word}." }) });`,
  });
  const project = new Project({ ...says("one"), "../home/settings.json": { packages: ["../kit"] } });
  const script = [callTool("write", { path: "a.txt", content: "" }), reply("That is all.")];
  const terminal = await openScripted(project, script, ["--frontend", "minimal"], { rows: 60 });
  async function enter(line, answer) {
    await terminal.shows(/^>\s*$(?![^]*\S)/m);
    terminal.submit(line);
    await terminal.shows(answer);
  }
  await enter("/mode plan", /plan[^]*plan/);
  await enter("/say", "It says one.");
  project.write(says("two"));
  await enter("/reload", "Reloaded");
  await enter("/say", "It says two.");
  await enter("write it", "That is all.");
  expect(project.exists("a.txt")).toBe(false);
  terminal.submit("/exit");
  expect((await terminal.done).code).toBe(0);
});
