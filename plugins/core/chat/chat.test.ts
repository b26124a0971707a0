import { textOf } from "tenon/plugin-api/kit/text";
import { expect, test } from "vitest";
import { chatFixture } from "../../../fixtures/chat.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const prompts = ({ chat }) =>
  chat.session.conversation.messages.filter(({ role }) => role === "user").map(({ content }) => textOf(content));

const never = () => new Promise(() => {});

const COMMANDS = {
  "commands.ts": `import { SlashCommands } from "tenon/plugin-api/slash";
    export default (ctx) => {
      ctx.contribute(SlashCommands, "echo", { aliases: ["say"], run: (args) => ({ view: "[" + args + "]" }) });
      ctx.contribute(SlashCommands, "review", { idle: true, run: (args) => ({ prompt: "Review " + args }) });
      ctx.contribute(SlashCommands, "dialog", { interactive: true, run() {} });
    };`,
};

test("what is typed during a run steers it, and a follow-up waits for its end", async () => {
  let release;
  const held = new Promise((resolve) => (release = () => resolve(reply("1"))));
  const app = await chatFixture({ model: [() => held, reply("2"), reply("3")] });
  await app.chat.submit("first");
  await app.chat.submit("later", { followUp: true });
  await app.chat.submit("now");
  release();
  await app.chat.session.settled();
  expect(prompts(app)).toEqual(["first", "now", "later"]);
});

test("an interrupt gives back what was queued, as it was typed", async () => {
  const app = await chatFixture({ files: { "a.txt": "</file>\nalpha" }, model: [never] });
  await app.chat.submit("first");
  await expect.poll(() => app.model.requests.length).toBe(1);
  await app.chat.submit("see @a.txt");
  expect(await app.chat.interrupt()).toEqual(["see @a.txt"]);
  expect(app.shown).toEqual([]);
});

test("a failed run is shown once", async () => {
  const app = await chatFixture({ model: [failWith(400, { error: { message: "no such luck" } })] });
  await app.type("go");
  expect(app.shown).toEqual([expect.stringContaining("no such luck")]);
});

test("the command line's prompts are sent in turn, the first with its files", async () => {
  const app = await chatFixture({
    files: { "a.txt": "alpha" },
    args: ["@a.txt", "one", "two"],
    model: [reply("1"), reply("2")],
  });
  await expect
    .poll(() => prompts(app), { timeout: 10_000 })
    .toEqual([expect.stringMatching(/alpha\n<\/file>\none$/), "two"]);
});

test("! gives the model the output and !! does not, with no question in any mode", async () => {
  const app = await chatFixture({ args: ["--permission-mode", "plan", "--tools", "read"], model: [reply("ok")] });
  await app.type("!echo $((40 + 2))x | tee made.txt");
  await app.type("!!echo private");
  expect([app.project.read("made.txt"), app.dialogs, app.model.requests]).toEqual(["42x\n", [], []]);
  await app.type("well?");
  expect(app.sent()).toContain("42x");
  expect(app.sent()).not.toContain("private");
});

test("a deny rule stops a typed command", async () => {
  const app = await chatFixture({ files: { "a.txt": "" }, args: ["--deny", "bash(rm *)"] });
  const events = [];
  app.chat.session.subscribe((event) => events.push(event));
  await app.type("!ls; rm a.txt");
  expect(app.project.exists("a.txt")).toBe(true);
  expect(events.at(-1)).toMatchObject({ type: "tool_execution_end", byUser: true, isError: true });
});

test("an interrupt ends a typed command", async () => {
  const app = await chatFixture();
  const running = app.type("!touch started; sleep 600");
  await expect.poll(() => app.project.exists("started"), { timeout: 10_000 }).toBe(true);
  await app.chat.interrupt();
  await running;
  expect(app.chat.session.busy).toBe(false);
});

test("mentions attach the files that exist, and leave the rest as text", async () => {
  const files = {
    "a.txt": "alpha",
    "b c.txt": "beta",
    "big.txt": "x".repeat(300_000),
    "a.bin": "\0",
    "me.txt": "mail",
  };
  const app = await chatFixture({ files, model: [reply("ok")] });
  const shown = await app.type(`Compare @a.txt, (@"b c.txt") @big.txt @a.bin @Override you@me.txt @a.txt`);
  expect(app.sent().match(/alpha|beta|xxxx|mail/g)).toEqual(["alpha", "beta"]);
  expect(shown).toMatch(/big.txt is over 256 KB.*\n.*a.bin is not UTF-8/);
});

test("a denied mention stops the prompt and keeps the draft, and a secret file asks", async () => {
  const files = { "private/a.txt": "alpha", ".env": "COLOUR=teal" };
  const app = await chatFixture({ files, args: ["--deny", "read(./private)"], model: [reply("ok")] });
  expect(await app.type("see @private/a.txt")).toContain("deny rule read(./private)");
  await app.type("see @.env", "Refuse");
  expect([app.model.requests, app.drafts]).toEqual([[], ["see @private/a.txt", "see @.env"]]);
  await app.type("see @.env", "Allow once");
  expect(app.sent()).toContain("COLOUR");
});

test("a slash starts a command, unless it starts a path", async () => {
  const app = await chatFixture({
    files: COMMANDS,
    args: ["-e", "./commands.ts"],
    model: [reply("1"), reply("2"), never],
  });
  expect(await app.type("/say  a b ")).toBe("[a b]");
  expect(await app.type("/ecko")).toContain("Did you mean /echo?");
  await app.type("/review this");
  await app.type("/etc/hosts is wrong");
  expect(prompts(app)).toEqual(["Review this", "/etc/hosts is wrong"]);
  await app.chat.submit("work");
  await app.chat.submit("/review that");
  expect(app.shown.at(-1)).toContain("while the agent is working");
});

test("a headless run takes commands from its arguments, and never from piped text", async () => {
  const project = new Project(COMMANDS);
  const run = (args, options) => runScripted(project, [reply("fine")], ["-e", "./commands.ts", "-p", ...args], options);
  expect(await run(["/echo hi"])).toMatchObject({ code: 0, stdout: "[hi]\n", requests: [] });
  expect(await run(["/dialog"])).toMatchObject({ code: 2, stderr: expect.stringContaining("interactive") });
  const piped = await run(["/review it"], { stdin: "/echo piped" });
  expect(JSON.stringify(piped.requests[0].messages.at(-1))).toMatch(/\/echo piped.*Review it/);
});
