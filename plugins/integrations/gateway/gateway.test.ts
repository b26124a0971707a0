import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { launchScripted, processesOf, runScripted, tenon } from "../../../fixtures/cli.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { eventually, fakeTelegram, launchGateway, pair, TELEGRAM_TOKEN } from "../../../fixtures/gateway.ts";
import { bash, callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const GROUP = { chat: { id: -100, type: "supergroup" } };
const never = () => new Promise(() => {});
const write = (path) => callTool("write", { path, content: "text" });
const tokenIn = (text) => /"deny (\w{6})"/.exec(text)?.[1];

async function start(script, { paired = [1], args = [], project = new Project() } = {}) {
  const telegram = await fakeTelegram();
  for (const sender of paired) await pair(project, "telegram", sender);
  const again = (steps) => launchGateway(project, steps, { env: telegram.env, args: [...telegram.args, ...args] });
  const report = async (...words) => JSON.parse((await tenon(project, ["gateway", ...words, "--json"])).stdout);
  const hears = (chat, pattern) => eventually(() => telegram.textsTo(chat).at(-1)).toMatch(pattern);
  return { project, telegram, gateway: await again(script), again, report, hears };
}

test("a stranger gets one notice and no model until they are paired, and none again once revoked", async () => {
  const { project, telegram, gateway, report, hears } = await start([reply("Hello.")], { paired: [] });
  for (const text of ["hi", "/status", "approve abcdef"]) telegram.write(1, text);
  telegram.write(3, "@tenon_bot hi", GROUP);
  telegram.write(2, "hi");
  await hears(2, "pairing approve telegram 2");
  const { pending } = await report("pairing", "pending");
  expect(pending.map(({ sender }) => sender)).toEqual(["1", "2"]);
  expect(gateway.output.stderr).toContain(pending[0].code);
  expect(JSON.stringify(telegram.state.sent)).not.toContain(pending[0].code);

  // A code is for its own sender, and five wrong guesses spend it.
  for (const guess of [...Array(5).fill(pending[0].code), pending[1].code]) telegram.write(2, guess);
  const redeemed = telegram.write(1, pending[0].code.toUpperCase());
  telegram.write(1, redeemed.text, redeemed);
  telegram.write(1, "Now?");
  await hears(1, "Hello.");
  expect([gateway.prompts(), telegram.state.sent.length]).toEqual([["Now?"], 4]);
  expect(await report("pairing", "list")).toMatchObject({ paired: [{ sender: "1", name: "User 1" }] });

  const pairing = async (...words) => (await tenon(project, ["gateway", "pairing", ...words])).code;
  expect(await pairing("approve", "slack", "U7", "--set", "gateway.dmPolicy=allowlist")).toBe(0);
  expect([await pairing("approve", "telegram", "2"), await pairing("approve", "telegram", "7")]).toEqual([0, 1]);
  expect([await pairing("revoke", "telegram", "1"), await pairing("approve", "hooks", "1")]).toEqual([0, 2]);
  telegram.write(1, "Again?");
  await hears(1, "This bot is private");
  for (let sender = 10; sender < 60; sender++) telegram.write(sender, "hi");
  telegram.write(2, "/help");
  await hears(2, "/stop");
  expect((await report("status")).channels).toContainEqual(
    expect.objectContaining({ name: "telegram", state: "running", detail: "@tenon_bot", paired: 1, pending: 10 }),
  );
  expect(gateway.prompts()).toHaveLength(1);
});

test("after a kill the session goes on, a waiting message runs, and one that had begun does not run twice", async () => {
  const { telegram, gateway, again, hears } = await start([reply("One."), never]);
  const messages = ["first", "second", "third"].map((text) => telegram.write(1, text));
  await eventually(() => [gateway.prompts(), telegram.state.updates]).toEqual([["first", "second"], []]);
  gateway.child.kill("SIGKILL");
  await gateway.done;

  for (const message of messages) telegram.write(1, message.text, message);
  const next = await again([reply("Three."), reply("Fresh.")]);
  for (const text of ["/new", "fourth"]) telegram.write(1, text);
  await hears(1, "Fresh.");
  expect(telegram.textsTo(1)).toEqual([
    "One.",
    expect.stringContaining('"second"'),
    "Three.",
    "This is a new session.",
    "Fresh.",
  ]);
  expect(next.model.requests.map(({ body }) => JSON.stringify(body).includes("One."))).toEqual([true, false]);
});

test("in a listed group, only the sender who is asked can approve, and only for once", async () => {
  const args = ["--permission-mode", "ask", "--set", "gateway.groups=telegram:-100"];
  const script = [write("a.txt"), reply("Written."), write("b.txt"), reply("Refused.")];
  const { project, telegram, gateway, hears } = await start(script, { paired: [1, 2], args });
  const say = (sender, text) => telegram.write(sender, `@tenon_bot ${text}`, GROUP);
  telegram.write(1, "not for the bot", GROUP);
  telegram.write(1, "@tenon_bot elsewhere", { chat: { id: -200, type: "group" } });
  say(1, "write a");
  await hears(-100, /Allow write\?[^]*a\.txt/);
  const token = tokenIn(telegram.textsTo(-100).at(-1));
  say(2, "write b");
  say(3, `approve ${token}`);
  say(2, `approve ${token}`);
  await hears(-100, `No question ${token} waits for you.`);
  say(1, `answer ${token} 3`);
  await hears(-100, /^Reply "approve/);
  expect(project.exists("a.txt")).toBe(false);

  telegram.write(1, `/approve@tenon_bot ${token}`, GROUP);
  await hears(-100, /b\.txt/);
  const second = tokenIn(telegram.textsTo(-100).at(-1));
  say(1, `approve ${second}`);
  say(2, `deny ${second}`);
  await hears(-100, "Refused.");
  expect([project.exists("a.txt"), project.exists("b.txt"), telegram.textsTo(-200)]).toEqual([true, false, []]);
  expect(new Set(gateway.prompts())).toEqual(new Set(["User 1, in a group: write a", "User 2, in a group: write b"]));
  expect(gateway.output.stderr).toContain('add "telegram:-200"');
});

test("a question that nobody answers is refused, and the model's own question takes a number", async () => {
  const args = ["--permission-mode", "ask", "--set", "gateway.approvalSeconds=0.05"];
  const { project, telegram, hears } = await start([write("a.txt"), reply("Gave up.")], { args });
  telegram.write(1, "write");
  await hears(1, "Gave up.");
  expect([project.exists("a.txt"), telegram.textsTo(1)[1]]).toEqual([false, expect.stringContaining("in time")]);

  const question = callTool("question", { question: "Which?", options: ["Red", "Blue"] });
  const asking = await start([question, reply("Fine.")], { args: ["--tools", "+question"] });
  asking.telegram.write(1, "ask me");
  await asking.hears(1, "2. Blue");
  asking.telegram.write(1, `answer ${tokenIn(asking.telegram.textsTo(1)[0])} 2`);
  await asking.hears(1, "Fine.");
  expect(asking.gateway.model.requests[1].body.messages.at(-1).content).toBe("The user answered: Blue");
});

test("chat text runs no command and attaches no file, and /stop ends the work", async () => {
  const project = new Project({ "notes.txt": "private words" });
  const script = [reply("A."), reply("B."), failWith(400, { error: { message: "No such luck" } }), never, reply("On.")];
  const { telegram, gateway, hears } = await start(script, { project, args: ["--yolo"] });
  const typed = ["!touch ran", "@notes.txt", "/etc/hosts is odd", "slow"];
  for (const text of ["/config yolo true", "/status", ...typed, "dropped"]) telegram.write(1, text);
  await eventually(gateway.prompts).toEqual(typed);
  for (const text of ["/stop", "next"]) telegram.write(1, text);
  await hears(1, "On.");
  const heard = [/^\/config does not work/, /scripted/, /A/, /B/, /No such luck/, /Stopped/, /On/];
  expect(telegram.textsTo(1)).toEqual(heard.map((pattern) => expect.stringMatching(pattern)));
  expect(JSON.stringify(gateway.model.requests.at(-1).body)).not.toMatch(/private words|dropped/);
  expect(project.exists("ran")).toBe(false);
});

test("a question shows the whole of a long command, and no word of answers that a chat cannot give", async () => {
  const filler = `# ${"x".repeat(3000)}`;
  const script = [bash(`touch a ${filler}\necho 'in the middle' > b\n${filler}`), bash("touch c")];
  const { telegram, hears } = await start(script, { args: ["--permission-mode", "ask"] });
  telegram.write(1, "go");
  await hears(1, /deny \w{6}/);
  expect(telegram.textsTo(1).join("")).toContain(`${filler}\necho 'in the middle' > b\n${filler}`);
  telegram.write(1, `deny ${tokenIn(telegram.textsTo(1).at(-1))}`);
  await hears(1, /It would run touch c\n\nReply/);
});

test("a plugin's channel gets pairing and sessions with no code of its own for them", async () => {
  const manifest = { id: "pager", apiVersion: 1, main: "index.js", contributes: { channels: { pager: {} } } };
  const project = new Project({
    "../home/plugins/pager/plugin.json": manifest,
    "../home/plugins/pager/index.js": `import { Channels } from "tenon/plugin-api/channels";
      export default (ctx) => void ctx.contribute(Channels, "pager", { async run(link) {
        link.ready({ label: "pager", maxLength: 500, send: async (to, text) => link.log(to + " gets " + text) });
        for (const sender of ["a", "b"]) link.receive({ id: "1", conversation: sender, sender, text: "hi" });
      } });`,
  });
  await pair(project, "pager", "a");
  const { stderr, code } = await runScripted(
    project,
    [reply("Hello.")],
    ["gateway", "run", "--set", "gateway.channels=pager"],
  );
  expect([code, stderr]).toEqual([0, expect.stringMatching(/b gets This bot is private[^]*a gets Hello\./)]);
});

test("a revoked sender hears nothing more of a run", async () => {
  const project = new Project();
  const revoking = async () => {
    await tenon(project, ["gateway", "pairing", "revoke", "telegram", "1"]);
    return { text: "Private.", ...write("a.txt") };
  };
  const { telegram, gateway, hears } = await start([revoking, reply("Other.")], { project, paired: [1, 2] });
  telegram.write(1, "go");
  await eventually(() => gateway.output.stderr).toContain("1 is no longer paired");
  telegram.write(2, "go");
  await hears(2, "Other.");
  expect([telegram.textsTo(1), project.exists("a.txt")]).toEqual([[], false]);
});

test("a reply that waits for another try is dropped when its reader is revoked", async () => {
  const { project, telegram, gateway } = await start([reply("Private.")]);
  telegram.state.failures.push(...Array(4).fill("sendMessage"));
  telegram.write(1, "go");
  await eventually(() => telegram.state.failures.length).toBeLessThan(4);
  // The pauses between tries grow, so this must not wait for a process to start.
  new Database(project.path("../home/gateway/gateway.db")).exec("DELETE FROM peers").close();
  telegram.state.failures.length = 0;
  await eventually(() => gateway.output.stderr).toContain("A message to 1 was dropped");
  expect(telegram.state.sent).toEqual([]);
});

test("revoking ends a command that runs, a job, and a question that waits, and the group goes on", async () => {
  const job = callTool("bash", { command: "sleep 601", background: true });
  const script = [bash("sleep 600"), job, callTool("question", { question: "Which?" }), reply("Next.")];
  const args = ["--yolo", "--tools", "+question", "--set", "gateway.groups=telegram:-100"];
  const { project, telegram, gateway, hears } = await start(script, { paired: [1, 2, 3], args });
  const sleepers = () => processesOf(project).filter((line) => line.startsWith("sleep"));
  telegram.write(1, "wait");
  await eventually(sleepers).toEqual(["sleep 600"]);
  for (const sender of [2, 3]) telegram.write(sender, "@tenon_bot go", GROUP);
  await hears(-100, "Which?");
  await eventually(sleepers).toHaveLength(2);

  await Promise.all(["1", "2"].map((sender) => tenon(project, ["gateway", "pairing", "revoke", "telegram", sender])));
  await hears(-100, "Next.");
  await eventually(sleepers).toEqual([]);
  expect([telegram.textsTo(1), gateway.prompts().at(-1)]).toEqual([[], "User 3, in a group: go"]);
});

test("no command gets a bot's token, in the gateway or outside it, and none is shown", async () => {
  const project = new Project({ "copy.txt": TELEGRAM_TOKEN });
  const look = bash("cat copy.txt; echo; env | grep -c BOT_TOKEN");
  const { telegram, gateway, hears } = await start([look, reply(`It is ${TELEGRAM_TOKEN}`)], {
    project,
    args: ["--yolo"],
  });
  telegram.write(1, "look");
  await hears(1, "It is [redacted by tenon]");
  const plain = await runScripted(project, [look, reply("Done.")], ["--yolo", "-p", "look"], { env: telegram.env });
  for (const { model } of [gateway, plain])
    expect(model.requests[1].body.messages.at(-1).content).toMatch(/^\[redacted by tenon\]\n0/);
});

test("a second gateway stands by until the first has stopped", async () => {
  const { project, telegram, gateway, hears } = await start([]);
  const second = await launchScripted(project, [reply("Taken over.")], ["gateway", "run", ...telegram.args], telegram);
  await eventually(() => second.output.stderr).toContain("stands by");
  await gateway.stop();
  telegram.write(1, "hi");
  await hears(1, "Taken over.");
  expect(telegram.state.mostPolls).toBe(1);
});

test("the daemon of the named project runs the channels, and goes on with a session after a reload", async () => {
  const [telegram, daemon] = [await fakeTelegram(), await withDaemon([reply("One."), reply("Two.")])];
  const { project, run, json } = daemon;
  const bindTo = (path) =>
    project.write({ "../home/settings.json": { telegram: { apiUrl: telegram.url }, gateway: { project: path } } });
  bindTo(project.dir);
  Object.assign(project.env, telegram.env);
  await pair(project, "telegram", 1);
  await run(...daemon.modelArgs, "daemon", "start");
  expect((await json("gateway", "status")).channels).toContainEqual(
    expect.objectContaining({ name: "telegram", state: "stopped" }),
  );

  bindTo(project.cwd);
  for (const answer of ["One.", "Two."]) {
    await run("daemon", "reload");
    telegram.write(1, "hi");
    await eventually(() => telegram.textsTo(1)).toContain(answer);
  }
  expect(JSON.stringify(daemon.model.requests[1].body)).toContain("One.");
});

test.each([
  [[], {}, "No channel is set up"],
  [["--hooks"], {}, "needs TENON_HOOKS_TOKEN"],
  [["--hooks"], { TENON_HOOKS_TOKEN: "short" }, "at least 16"],
  [["--heartbeat"], {}, "only under a budget"],
  [["--set", "gateway.channels=webhcat"], {}, 'no channel "webhcat"'],
])("gateway run %j with %j says: %s", async (args, env, problem) => {
  const outcome = await tenon(new Project(), ["gateway", "run", ...args], { env });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(problem) });
});
