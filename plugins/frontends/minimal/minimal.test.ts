import { describe, expect, test } from "vitest";
import { runScripted } from "../../../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { openScripted } from "../../../fixtures/terminal.ts";

const EDIT = callTool("edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new\x1b[2J" }] });
const lastPrompt = ({ requests }) => requests.at(-1)?.body.messages.at(-1).content;

describe.each([
  ["xterm-256color", ["--frontend", "minimal"]],
  ["dumb", []],
])("with TERM=%s", (TERM, flags) => {
  async function open(script, args = []) {
    const project = new Project({ "a.txt": "old\n" });
    const terminal = await openScripted(project, script, [...flags, ...args], { env: { TERM }, rows: 50 });
    await terminal.shows(/^>/m);
    return { project, ...terminal };
  }

  test("an approval shows the diff, and what was typed before it is no answer", async () => {
    let release;
    const held = new Promise((resolve) => (release = () => resolve(EDIT)));
    const terminal = await open([() => held, reply("All done.")], ["--permission-mode", "ask"]);
    terminal.submit("change it");
    await expect.poll(() => terminal.model.requests.length).toBe(1);
    terminal.type("1");
    await terminal.shows(/1$/m);
    release();
    await terminal.shows(/Allow edit\?[^]*-old\n\+new[^]*4\. Refuse[^]*Choose 1 to 4/);
    terminal.submit("");
    await terminal.shows(/Choose 1 to 4:\nChoose 1 to 4/);
    expect(terminal.project.read("a.txt")).toBe("old\n");
    terminal.submit("1");
    await terminal.shows(/All done\.\s+>/);
    expect(terminal.project.read("a.txt")).toContain("new");
    expect(terminal.raw()).not.toContain(TERM === "dumb" ? "\x1b" : "\x1b[2J");
  });

  test("Ctrl+C stops a run, commands still work, and Ctrl+D leaves", async () => {
    const terminal = await open([bash("touch up; sleep 600"), bash("echo again$?"), reply("Fine.")], ["--yes"]);
    terminal.submit("wait");
    await expect.poll(() => terminal.project.exists("up")).toBe(true);
    terminal.press("ctrl+c");
    await terminal.shows(/Interrupted\.\s+>/);
    terminal.submit("retry");
    await terminal.shows(/again0\s+Fine\.\s+>/);
    terminal.submit("!echo $((6 * 7))");
    await terminal.shows(/42\s+>/);
    terminal.press("ctrl+d");
    expect((await terminal.done).code).toBe(0);
  });
});

test("a paste of several lines is one prompt, sent on Enter, and Tab completes commands", async () => {
  const terminal = await openScripted(new Project(), [reply("Got it.")], ["--frontend", "minimal"]);
  await terminal.shows(/^>/m);
  terminal.type("one\rtwo\rthree");
  await terminal.shows("> three");
  terminal.submit("!");
  await terminal.shows(/Got it\.\s+>/);
  expect(lastPrompt(terminal.model)).toBe("one\ntwo\nthree!");
  terminal.type("/exi");
  await terminal.shows("> /exi");
  terminal.press("tab");
  await terminal.shows("> /exit");
  terminal.press("enter");
  expect((await terminal.done).code).toBe(0);
});

test.each([
  ["a flag", {}, ["--disable", "builtin:tui"]],
  ["a project's list", { ".tenon/settings.json": { plugins: ["-builtin:tui"] } }, []],
])("it takes the terminal UI's place when %s turns that off", async (_, files, args) => {
  const terminal = await openScripted(new Project(files), [reply("In lines.")], args);
  if (args.length === 0) {
    await terminal.shows("Choose 1 to 3");
    terminal.submit("2");
  }
  await terminal.shows(/^>/m);
  terminal.submit("go");
  await terminal.shows(/^> go\s+In lines\.\s+>/m);
  expect(terminal.raw()).not.toContain("╭");
});

test("piped lines are answered in turn, and a failed run is exit 1", async () => {
  const run = (script, stdin) => runScripted(new Project(), script, ["--frontend", "minimal", "first"], { stdin });
  const { code, stdout } = await run([reply("A"), reply("B")], "/help exit\nsecond\n");
  expect([code, stdout]).toEqual([0, expect.stringMatching(/> first\s+A\s+\/exit[^]*> second\s+B/)]);
  expect((await run([failWith(400, "no")], "")).code).toBe(1);
});
