import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { processesOf, runScripted } from "../../../fixtures/cli.ts";
import { bash, callTools, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const boot = (options = {}) => bootFixture({ args: ["--yes"], ...options });
const run = async (command, options = {}) => (await boot()).call("bash", { command, ...options });
const spillOf = (text) => /Read or search (\S+) for the rest/.exec(text)[1];

test.each([
  ["echo 1; echo 2 >&2; echo 3", "1\n2\n3", false],
  ["echo 1 > /dev/stderr; echo 2 > /dev/stdout; echo 3 | tee /dev/stderr", "1\n2\n3\n3", false],
  ["printf '\\033[31mred\\033[0m \\344'; sleep 0.05; printf '\\270\\255'", "red 中", false],
  ["true", "(no output)", false],
  ["exit 1", "(no output)\nExit code 1.", true],
  ["kill -9 $$", "(no output)\nExit code 137.", true],
  ["cat", "(no output)", false],
  ["read -rsp Password: secret", "(no output)\nExit code 1.", true],
  ["read -rs secret < /dev/tty", expect.stringMatching(/\/dev\/tty: .*\nExit code 1/), true],
  ["echo $TENON_PROVIDER $TENON_MODEL", "openai-compatible scripted", false],
])("%s", async (command, text, isError) => {
  expect(await run(command)).toMatchObject({ text, isError });
});

test("without the sandbox, a signal is named", async () => {
  const app = await boot({ args: ["--yolo"] });
  expect((await app.call("bash", { command: "kill -9 $$" })).text).toBe("(no output)\nKilled by SIGKILL.");
});

test("git opens no editor or pager, whatever the user has set", async () => {
  const app = await boot({ files: { f: "" }, env: { EDITOR: "sleep 300;", GIT_PAGER: "sleep 300" } });
  for (const key of ["core.editor", "sequence.editor", "core.pager"]) app.project.git("config", key, "sleep 300;");

  expect((await app.call("bash", { command: "git add f; git commit" })).text).toContain("empty commit message");
  const command = "git commit -qm first && git rebase -qi --root && git -p log --format=%s";
  expect((await app.call("bash", { command })).text).toBe("first");
});

test.each([
  ["sleep 300 & echo ok", "sleep 300"],
  ["setsid sleep 300 & echo ok", "sleep 300"],
  ["echo ok; yes & sleep 0.05", "yes"],
])("`%s` returns when the shell exits, and the child ends with the session", async (command, child) => {
  const app = await boot();

  expect(await app.call("bash", { command })).toMatchObject({ isError: false, text: expect.stringMatching(/^ok/) });

  expect((await app.call("bash", { command: "echo next" })).text).toBe("next");
  await expect.poll(() => processesOf(app.project)).toEqual([child]);
  await (await app.session()).close();
  await expect.poll(() => processesOf(app.project)).toEqual([]);
});

test("an abort sends TERM to the group, then KILL, and keeps the output", async () => {
  const command = "(trap 'echo got TERM; exit' TERM; sleep 301 & wait) & trap '' TERM; echo partial; sleep 302";
  const app = await boot({ model: [bash(command)] });
  const running = app.prompt();
  await expect.poll(() => processesOf(app.project)).toEqual(expect.arrayContaining(["sleep 301", "sleep 302"]));

  await (await app.session()).abort();

  expect((await running).toolResults[0].text).toBe("partial\ngot TERM\nInterrupted before it finished.");
  await expect.poll(() => processesOf(app.project)).toEqual([]);
});

test("a timeout ends a command that ignores TERM, and keeps the output", async () => {
  const app = await boot();
  const { text } = await app.call("bash", { command: "trap '' TERM; echo partial; sleep 300", timeout: 2 });
  expect(text).toMatch(/^partial\nTimed out after 2 s. Raise timeout/);
  await expect.poll(() => processesOf(app.project)).toEqual([]);
});

test("endless output is bounded, on disk too", async () => {
  const { text } = await run("yes", { timeout: 2 });
  expect(text).toMatch(/^y\n[^]*Output cut[^]*\nTimed out/);
  expect(statSync(spillOf(text)).size).toBeLessThan(17 * 2 ** 20);
});

test.skipIf(process.platform !== "linux")("200 MB of output gives both ends and a path, in little memory", async () => {
  const peak = bash("awk '/VmHWM/ { print $2 }' /proc/$PPID/status");
  const script = [peak, bash("echo first; yes filler | head -c 200000000; echo; echo last"), peak, reply("ok")];

  const { requests } = await runScripted(new Project(), script, ["--yolo", "-p", "go"]);

  const [before, text, after] = requests.slice(1).map(({ messages }) => messages.at(-1).content);
  expect(text).toMatch(/^first\n[^]*\nlast$/);
  expect(text.length).toBeLessThan(50 * 1024);
  expect(statSync(spillOf(text)).size).toBeLessThan(17 * 2 ** 20);
  expect(after - before).toBeLessThan(80 * 1024);
});

test("the model may read the whole of a cut output, though it lies in tenon's directory", async () => {
  const app = await boot();
  const { text } = await app.call("bash", { command: "seq 5000" });
  expect(text).not.toContain("\n2500\n");
  expect((await app.call("read", { path: spillOf(text), offset: 2500, limit: 1 })).text).toMatch(/^2500\n/);
});

test("when the working directory is deleted the model is told, and the next command runs at the root", async () => {
  const project = new Project({ "sub/f": "" });
  const script = [bash('rm -r "$PWD"'), bash("touch stray"), bash("pwd"), reply("ok")];

  const { code, requests } = await runScripted(project, script, ["--yes", "-p", "go"], { cwd: "sub" });

  const [, told, next] = requests.slice(1).map(({ messages }) => messages.at(-1).content);
  expect(told).toMatch(/no longer exists, so this command was not run/);
  expect([code, next, project.exists("stray")]).toEqual([0, project.cwd, false]);
});

test("a command that empties the temporary directory does not spoil the next", async () => {
  const calls = callTools(["bash", { command: 'rm -rf "${TMPDIR:?}"/*' }], ["bash", { command: "echo fine" }]);
  const { requests } = await runScripted(new Project(), [calls, reply("ok")], ["--yolo", "-p", "go"]);
  expect(requests[1].messages.at(-1).content).toBe("fine");
});

test.each([
  ["echo built", /succeeded:\nbuilt/],
  ["echo broken; exit 3", /failed:\nbroken\nExit code 3/],
])("the background job `%s` wakes the model once", async (command, notice) => {
  const job = bash(`until [ -e go ]; do sleep 0.02; done; ${command}`, { background: true });
  const app = await boot({ model: [job, reply("Waiting."), reply("Seen.")] });

  expect((await app.prompt()).text).toBe("Waiting.");
  app.project.write({ go: "" });
  await (await app.session()).settled();

  expect(app.model.requests).toHaveLength(3);
  expect(app.model.requests[2].body.messages.at(-1).content).toMatch(notice);
  expect(app.model.requests[2].raw.match(/The background job/g)).toHaveLength(1);
});

test("a background job outlives an abort, but not its session", async () => {
  const app = await boot({ model: [bash("sleep 301", { background: true }), bash("sleep 302")] });
  const running = app.prompt();
  await expect.poll(() => processesOf(app.project)).toContain("sleep 302");

  await (await app.session()).abort();
  await running;
  await expect.poll(() => processesOf(app.project)).toEqual(["sleep 301"]);

  await (await app.session()).close();
  await expect.poll(() => processesOf(app.project)).toEqual([]);
});

test("the prefix setting runs first", async () => {
  const app = await boot({ args: ["--yes", "--set", "shellCommandPrefix=greeting=hi"] });
  expect((await app.call("bash", { command: "echo $greeting" })).text).toBe("hi");
});

test("a shell that cannot start, or a command that is too long, is explained", async () => {
  const app = await boot({ args: ["--yes", "--set", "shellPath=absent-shell"] });
  expect((await app.call("bash", { command: "true" })).text).toMatch(/Cannot start absent-shell.*not installed/);
  expect((await run(`: ${"x".repeat(2 ** 21)}`)).text).toContain("Put it in a file");
});
