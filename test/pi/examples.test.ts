// pi's example extensions, unchanged, each doing what it is for. docs/pi-extensions.md gives the count.
import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../cli/build/source-tree.ts";
import { runScripted } from "../../fixtures/cli.ts";
import { bash, callTool, reply, TEST_KEY } from "../../fixtures/model/script.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { installPi } from "../../fixtures/pi.ts";
import { Project } from "../../fixtures/project.ts";
import { rpcFixture } from "../../fixtures/rpc.ts";
import { heldReply, IDLE, openScripted } from "../../fixtures/terminal.ts";

const EXAMPLES = join((await installPi()).root, "examples/extensions");

/** The calls and fields through which an extension hands pi a component. */
const DRAWS =
  /\bui\.custom\b|\brender(Call|Result)\b|\bregister(Message|Entry|Tool)Renderer\b|\bset(Header|Footer|EditorComponent)\b/;

const NOT_SHOWN = ["custom-provider-gitlab-duo", "gondolin", "jev-router", "project-trust"];

const OK = reply("Ok.");
const call = (name, args = {}) => [callTool(name, args), OK];
const poll = (read) => expect.poll(read);

/** Each test has a copy of its example, out of reach of pi's own packages. */
function copy(name, files = {}) {
  const project = new Project(files);
  const entry = readdirSync(EXAMPLES).find((file) => file === name || file === `${name}.ts`);
  const path = project.path(`../examples/${entry}`);
  cpSync(join(EXAMPLES, entry), path, { recursive: true });
  project.write({ "a.txt": "one\n" });
  project.git("add", "-A");
  project.git("commit", "-qm", "Start");

  const env = { PATH: `${project.path("../bin")}:${project.env.PATH}` };
  return {
    project,
    path,
    rpc: (model = [], args = [], more = {}) =>
      rpcFixture({ project, model, env, args: ["--yolo", "-e", path, ...args], ...more }),
    print: (model, ...args) => runScripted(project, model, ["--yolo", "-e", path, "-p", ...args], { env }),
    async tui(model = [], args = []) {
      const terminal = await openScripted(project, model, ["-e", path, ...args], {
        env: { ...env, COLORTERM: "truecolor" },
      });
      await terminal.shows(IDLE);
      return terminal;
    },
    /** Stands in for a program that this machine lacks, or that would reach another. */
    program(program, script) {
      project.write({ [`../bin/${program}`]: `#!/bin/sh\n${script}\n` });
      chmodSync(project.path(`../bin/${program}`), 0o755);
    },
    install(dependency) {
      mkdirSync(join(path, "node_modules", dependency, ".."), { recursive: true });
      symlinkSync(join(ROOT, "node_modules", dependency), join(path, "node_modules", dependency));
    },
  };
}

const statuses = (app) => app.requests("setStatus").map(({ statusText }) => statusText);
const toolsSent = (app) => app.model.requests.at(-1).body.tools.map((tool) => tool.function.name);

const JOBS = {
  async "auto-commit-on-exit"({ print, project }) {
    await print([callTool("write", { path: "b.txt", content: "b" }), reply("Added b")], "Go.");
    expect(project.git("log", "-1", "--name-only")).toMatch(/Added b[^]*b\.txt/);
  },
  async "bash-spawn-hook"({ rpc, project }) {
    project.write({ "../user/.profile": "FROM_PROFILE=yes\n" });
    const app = await rpc([bash("echo $PI_SPAWN_HOOK $FROM_PROFILE"), OK]);
    await app.say("Go.");
    expect(app.results()).toEqual(["1 yes"]);
  },
  async bookmark({ rpc }) {
    const app = await rpc([OK]);
    const tree = async () => JSON.stringify(await app.client.call("get_tree"));
    await app.say("Go.");
    await app.say("/bookmark here");
    expect(await tree()).toContain('],"label":"here"');
    await app.say("/unbookmark");
    expect(await tree()).not.toContain('],"label":"here"');
  },
  async "claude-rules"({ print, project }) {
    project.write({ ".claude/rules/tests.md": "Test." });
    expect((await print([OK], "Go.")).requests[0].messages[0].content).toMatch(/Project Rules[^]*rules\/tests\.md/);
  },
  async commands({ rpc, project }) {
    project.write({ "../home/prompts/mine.md": "My template" });
    const app = await rpc();
    await app.say("/commands prompt", ({ options }) => options[1]);
    expect(app.dialogs[0].options).toEqual(["--- Prompts ---", "/mine - My template"]);
  },
  async "confirm-destructive"({ rpc }) {
    const app = await rpc([OK]);
    await app.say("Go.");
    app.answers.push(false, "No, stay in current session", true);
    const outcomes = [
      await app.client.call("new_session"),
      await app.client.call("clone"),
      await app.client.call("new_session"),
    ];
    expect(outcomes.map(({ cancelled }) => cancelled)).toEqual([true, true, false]);
  },
  async "custom-compaction"({ rpc, project }) {
    const google = await startModel([reply("Gemini's notes.")]);
    project.write({ "../home/models.json": { providers: { google: { baseUrl: google.origin, apiKey: TEST_KEY } } } });
    const app = await rpc([reply("word ".repeat(999)), OK, OK]);
    await app.say("The first question.");
    await app.say("Another.");
    await app.client.call("compact");
    await app.say("Go on.");
    expect(google.requests[0].raw).toContain("The first question.");
    expect(app.sent()).toContain("Gemini's notes.");
  },
  async "custom-provider-anthropic"({ rpc, install }) {
    install("@anthropic-ai/sdk");
    const modelArgs = (url) => [
      "--provider",
      "custom-anthropic",
      "--model",
      "claude-sonnet-4-5",
      "--base-url",
      new URL(url).origin,
      "--api-key",
      TEST_KEY,
    ];
    const app = await rpc([{ thinking: "Hm.", ...callTool("read", { path: "a.txt" }) }, OK], [], { modelArgs });
    const { model } = await app.client.call("get_state");
    expect(model).toMatchObject({ baseUrl: app.model.origin, api: "pi:custom-anthropic" });
    expect(await app.say("Go.")).toBe("Ok.");
    expect(app.model.requests[1].headers["x-stainless-lang"]).toBe("js");
    expect(app.sent()).toMatch(/tool_result.*one/);
  },
  async "dirty-repo-guard"({ rpc, project }) {
    const app = await rpc();
    expect(await app.client.call("new_session")).toEqual({ cancelled: false });
    project.write({ "a.txt": "changed" });
    expect(await app.client.call("new_session")).toEqual({ cancelled: true });
    expect(app.dialogs[0].title).toContain("1 uncommitted");
  },
  async "dynamic-resources"({ print, tui }) {
    expect(JSON.stringify((await print([OK], "/dynamic")).requests)).toMatch(
      /Example skill loaded.*Summarize the current repository/,
    );
    const terminal = await tui();
    terminal.submit("/theme dynamic-resources");
    await terminal.shows("The theme is now dynamic-resources");
  },
  async "dynamic-tools"({ rpc }) {
    const app = await rpc([...call("echo_session", { message: "a" }), ...call("shout", { message: "b" })]);
    for (const line of ["Go.", "/add-echo-tool shout", "Go."]) await app.say(line);
    expect(app.results()).toEqual(["[session] a", "[shout] b"]);
  },
  async "event-bus"({ rpc }) {
    const app = await rpc();
    await app.say("/emit hi");
    expect(app.notes()).toMatch(/Session started\n.*command: hi/);
  },
  async "file-trigger"({ rpc }) {
    const file = "/tmp/agent-trigger.txt";
    writeFileSync(file, "", { flag: "wx" });
    onTestFinished(() => rmSync(file));
    const app = await rpc([OK]);
    await poll(app.notes).toContain("Watching");
    writeFileSync(file, "wake up");
    await poll(app.sent).toContain("External trigger: wake up");
  },
  // It forgets its checkpoints when a run ends, so the fork is made during one.
  async "git-checkpoint"({ rpc, project }) {
    const app = await rpc([bash("echo two > a.txt"), () => new Promise(() => {})]);
    await app.client.call("prompt", { message: "Go." });
    await poll(() => app.model.requests.length).toBe(2);
    project.git("checkout", "a.txt");
    const { entries } = await app.client.call("get_entries");
    app.answers.push(({ options }) => options[0]);
    await app.client.call("fork", { entryId: entries.find(({ message }) => message?.role === "assistant").id });
    expect(project.read("a.txt")).toBe("two\n");
  },
  async "git-merge-and-resolve"({ print, project }) {
    project.git("clone", "-q", ".", "../upstream");
    project.write({ "a.txt": "ours\n", "../upstream/a.txt": "theirs\n" });
    for (const place of [".", "../upstream"]) project.git("-C", place, "commit", "-qam", place);
    project.git("remote", "add", "-f", "origin", "../upstream");
    project.git("branch", "-u", `origin/${project.git("branch", "--show-current").trim()}`);
    const { stdout, requests } = await print(
      [OK, bash("echo both > a.txt; git commit -qam Merge"), reply("Resolved.")],
      "Go.",
    );
    expect(requests[1].messages.at(-1).content).toContain("a.txt:1-5");
    expect(stdout).toBe("Resolved.\n");
  },
  async "github-issue-autocomplete"({ tui, program, project }) {
    program(
      "gh",
      `echo '[{"number":12,"title":"Slow start","state":"OPEN"},{"number":34,"title":"Crash","state":"OPEN"}]'`,
    );
    // Only its name is read.
    project.git("remote", "add", "origin", "git@github.com:owner/repository.git");
    const terminal = await tui();
    terminal.type("Fix #slow");
    await terminal.shows("Slow start");
    await terminal.hides("Crash");
    terminal.press("tab");
    await terminal.shows("Fix #12");
  },
  async hello({ print }) {
    expect((await print(call("hello", { name: "you" }), "Go.")).requests[1].messages.at(-1).content).toBe(
      "Hello, you!",
    );
  },
  async "hidden-thinking-label"({ tui }) {
    const terminal = await tui([{ thinking: "Deep thoughts", text: "Ok." }]);
    terminal.submit("Go.");
    await terminal.shows(/Pondering\.\.\.[^]*Ok\./);
    expect(terminal.screen()).not.toContain("Deep thoughts");
  },
  async "inline-bash"({ print }) {
    expect((await print([OK], "It says !{cat a.txt}.")).requests[0].messages.at(-1).content).toBe("It says one.");
  },
  async "input-transform-streaming"({ rpc, project }) {
    project.write({ "a.txt": "two\n" });
    const held = heldReply("Ok.", 0);
    const app = await rpc([held.step, OK]);
    const done = app.say("See the diff");
    await poll(app.sent).toContain("1 file changed");
    await app.client.call("steer", { message: "Skip the diff" });
    held.release();
    await done;
    expect(app.model.requests[1].body.messages.at(-1).content).toBe("Skip the diff");
  },
  async "input-transform"({ rpc }) {
    const app = await rpc([OK]);
    await app.say("ping");
    await app.say("?quick why");
    expect([app.notes(), app.model.requests.length]).toEqual(["pong", 1]);
    expect(app.sent()).toContain("1-2 sentences: why");
  },
  async "mac-system-theme"({ tui, program }) {
    program("osascript", "echo true");
    const terminal = await tui();
    const colours = (from) =>
      new Set(
        terminal
          .raw()
          .slice(from)
          .match(/38;2;[\d;]+/g),
      );
    await poll(() => colours(0).size).toBeGreaterThan(0);
    const [dark, from] = [colours(0), terminal.raw().length];
    program("osascript", "echo false");
    await poll(() => [...colours(from)].some((colour) => !dark.has(colour))).toBe(true);
  },
  async "model-status"({ rpc }) {
    const app = await rpc();
    const { model } = await app.client.call("get_state");
    await app.client.call("set_model", { provider: model.provider, modelId: "other" });
    await poll(() => statuses(app)).toContain("🤖 other");
  },
  async notify({ tui }) {
    const terminal = await tui([OK]);
    terminal.submit("Go.");
    await poll(terminal.raw).toContain("\x1b]777;notify;Pi;Ready for input\x07");
  },
  async "permission-gate"({ rpc, project }) {
    const app = await rpc([bash("rm -rf a.txt"), OK, bash("rm -rf a.txt"), OK]);
    await app.say("Go.", "No");
    expect(project.exists("a.txt")).toBe(true);
    await app.say("Go.", "Yes");
    expect(project.exists("a.txt")).toBe(false);
  },
  async pirate({ print }) {
    const { model } = await print([OK, OK], "Before.", "/pirate", "After.");
    expect(model.requests.map(({ raw }) => raw.includes("PIRATE MODE"))).toEqual([false, true]);
  },
  async "plan-mode"({ rpc, project }) {
    const plan = reply("Plan:\n1. Change the first file\n");
    const app = await rpc([bash("rm a.txt"), plan, reply("Changed. [DONE:1]")]);
    await app.say("/plan");
    await app.say("Think.", (dialog) => {
      expect(toolsSent(app)).not.toContain("write");
      return dialog.options[0];
    });
    await poll(() => statuses(app)).toContain("📋 1/1");
    expect(app.results()[0]).toContain("command blocked");
    expect([project.exists("a.txt"), toolsSent(app).includes("write")]).toEqual([true, true]);
  },
  async "prompt-customizer"({ print }) {
    const system = (await print([OK], "--tools", "read", "Go.")).requests[0].messages[0].content;
    expect([system.includes("Use `read`"), system.includes("Use `bash`")]).toEqual([true, false]);
  },
  async "protected-paths"({ print, project }) {
    await print(
      [callTool("write", { path: "node_modules/x", content: "" }), ...call("write", { path: "x", content: "" })],
      "Go.",
    );
    expect([project.exists("node_modules/x"), project.exists("x")]).toEqual([false, true]);
  },
  async "provider-payload"({ print, project }) {
    mkdirSync(project.path(".tenon"));
    await print([OK], "Log me.");
    expect(project.read(".tenon/provider-payload.log")).toMatch(/"Log me\."[^]*\[200\]/);
  },
  async "reload-runtime"({ rpc, project }) {
    const app = await rpc(call("reload_runtime"));
    const names = async () => (await app.client.call("get_commands")).commands.map(({ name }) => name);
    expect(await names()).not.toContain("fresh");
    project.write({
      "../home/extensions/new.js": `export default (pi) => pi.registerCommand("fresh", { handler() {} });`,
    });
    await app.client.call("prompt", { message: "Go." });
    await poll(names).toContain("fresh");
  },
  async "rpc-demo"({ rpc }) {
    const app = await rpc([bash("rm -rf a.txt"), OK]);
    await app.say("/rpc-input", "typed");
    await app.say("/rpc-editor", "a\nb");
    await app.say("/rpc-prefill");
    await app.say("Go.", "Block");
    expect(await app.client.call("new_session")).toEqual({ cancelled: true });
    expect(app.dialogs.map(({ method }) => method)).toEqual(["input", "editor", "select", "confirm"]);
    expect(app.notes()).toMatch(/typed[^]*2 lines[^]*blocked/);
    for (const method of ["setTitle", "setWidget", "setStatus", "set_editor_text"])
      expect(app.requests(method)).not.toEqual([]);
  },
  async "send-user-message"({ rpc }) {
    const held = heldReply("Ok.", 0);
    const app = await rpc([held.step, OK, OK]);
    await app.say("/ask first");
    await poll(app.sent).toContain("first");
    await app.say("/followup third");
    await app.say("/steer second");
    held.release();
    await poll(app.sent).toMatch(/first.*second.*third/);
  },
  async "session-name"({ rpc }) {
    const app = await rpc();
    await app.say("/session-name mine");
    expect((await app.client.call("get_state")).sessionName).toBe("mine");
  },
  async "shutdown-command"({ rpc }) {
    const [first, second] = [await rpc(call("finish_and_exit")), await rpc()];
    await first.client.call("prompt", { message: "Go." });
    await second.say("/quit");
    expect([await first.client.exited, await second.client.exited]).toEqual([0, 0]);
    expect(first.events.at(-1)).toEqual({ type: "agent_settled", aborted: false });
  },
  async ssh({ rpc, program, project }) {
    program("ssh", 'exec sh -c "$2"');
    project.write({ "../remote/a.txt": "far\n" });
    const edit = { path: "a.txt", edits: [{ oldText: "far", newText: "near" }] };
    const script = [
      callTool("read", { path: "a.txt" }),
      callTool("edit", edit),
      callTool("write", { path: "b.txt", content: "b" }),
      bash("cat *"),
      OK,
    ];
    const app = await rpc(script, ["--ssh", `stand-in:${project.path("../remote")}`]);
    await app.say("Go.");
    expect(app.results()).toEqual([expect.stringContaining("far"), expect.anything(), expect.anything(), "near\nb"]);
    expect((await app.client.call("bash", { command: "pwd" })).output).toContain("/remote");
    expect([project.read("a.txt"), project.exists("b.txt")]).toEqual(["one\n", false]);
  },
  async "status-line"({ rpc }) {
    const app = await rpc([OK]);
    await app.say("Go.");
    await poll(() => statuses(app)).toEqual(expect.arrayContaining(["Ready", "● Turn 1...", "✓ Turn 1 complete"]));
  },
  async "system-prompt-header"({ rpc }) {
    const app = await rpc([OK]);
    await app.say("Go.");
    expect(statuses(app)).toContain(`System: ${app.model.requests[0].body.messages[0].content.length} chars`);
  },
  async "timed-confirm"({ rpc }) {
    const app = await rpc();
    await app.say("/timed", true);
    await app.say("/timed", () => new Promise(() => {}));
    expect(app.notes()).toBe("Confirmed by user!\nCancelled or timed out");
  },
  async "titlebar-spinner"({ rpc }) {
    const held = heldReply("Ok.", 0);
    const app = await rpc([held.step]);
    const titles = () => app.requests("setTitle").map(({ title }) => title);
    const done = app.say("Go.");
    await poll(titles).toContain("⠹ π - project");
    held.release();
    await done;
    await poll(() => titles().at(-1)).toBe("π - project");
  },
  async "tool-override"({ rpc, project }) {
    const app = await rpc([callTool("read", { path: "a.txt" }), ...call("read", { path: "secrets.json" })]);
    await app.say("Go.");
    expect(app.results()).toEqual(["one\n", expect.stringContaining("Access denied")]);
    expect(project.read("../home/read-access.log")).toMatch(/ALLOWED[^]*BLOCKED/);
  },
  async "trigger-compact"({ rpc }) {
    const app = await rpc([reply("word ".repeat(999)), OK, reply("The notes.")]);
    for (const line of ["One.", "Two.", "/trigger-compact mind the zebra"]) await app.say(line);
    await poll(app.notes).toContain("Compaction completed");
    expect(app.sent()).toContain("mind the zebra");
  },
  async "widget-placement"({ tui }) {
    await (await tui()).shows(/Above editor widget[^]*Ask for anything[^]*Below editor widget/);
  },
  async "with-deps"({ print, install }) {
    install("ms");
    expect((await print(call("parse_duration", { duration: "1h" }), "Go.")).model.requests[1].raw).toContain("3600000");
  },
  async "working-indicator"({ tui }) {
    const terminal = await tui([heldReply("Ok.", 0).step]);
    terminal.submit("/working-indicator dot");
    await terminal.shows("Indicator: static dot");
    terminal.submit("Go.");
    await terminal.shows("● Working");
  },
  async "working-message-test"({ tui }) {
    const terminal = await tui([heldReply("Ok.", 0).step]);
    terminal.submit("Go.");
    await terminal.shows("● Working... (custom)");
  },
};

// oxlint-disable-next-line vitest/expect-expect -- The assertions are in JOBS.
test.each(Object.keys(JOBS))("%s", (name) => JOBS[name](copy(name)), 60_000);

/** Without comments and types. */
function codeOf(entry) {
  const path = join(EXAMPLES, entry);
  const files = statSync(path).isDirectory() ? readdirSync(path).map((file) => join(path, file)) : [path];
  return files
    .filter((file) => file.endsWith(".ts"))
    .map((file) => transformSync(readFileSync(file, "utf8"), { loader: "ts", minifyWhitespace: true }).code)
    .join("\n");
}

const entries = readdirSync(EXAMPLES).filter((entry) => entry !== "README.md");
const namesOf = (draws) =>
  entries.filter((entry) => DRAWS.test(codeOf(entry)) === draws).map((entry) => entry.replace(/\.ts$/, ""));

test("every example that draws nothing is accounted for, and at least 90% are shown to work", () => {
  const [plain, shown] = [namesOf(false), Object.keys(JOBS)];
  expect([...shown, ...NOT_SHOWN].toSorted()).toEqual(plain.toSorted());
  expect(shown.length / plain.length).toBeGreaterThanOrEqual(0.9);
  expect(readFileSync(join(ROOT, "docs/pi-extensions.md"), "utf8")).toContain(`${shown.length} of the ${plain.length}`);
});

test.each(namesOf(true))("%s, which draws, still loads", async (name) => {
  const app = await copy(name).rpc();
  expect(await app.client.call("get_state")).toMatchObject({ isStreaming: false });
});
