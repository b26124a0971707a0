// What the terminal is left with, and what reaches it.
import { describe, expect, test } from "vitest";
import { compatibleModel } from "../../../fixtures/boot.ts";
import { runScripted, TENON } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { heldReply, IDLE, openScripted, openTerminal } from "../../../fixtures/terminal.ts";

const numbered = (count, word) => Array.from({ length: count }, (_, n) => `${word} ${n} end`);
const occurrences = (text, part) => text.split(part).length - 1;
const REGULAR = ["--tui-mode", "regular"];

/** Runs tenon from a shell that then prints the terminal's settings, and whatever input was left over. */
const IN_SHELL = [
  "/bin/sh",
  "-c",
  'trap : INT; "$@"; echo "code $?"; stty -a; echo Rest:; read -r rest; echo "[$rest]"; read -r _',
  "sh",
  process.execPath,
  TENON,
];

function expectModesReset(terminal) {
  const { modes, buffer } = terminal.emulator;
  expect(modes).toMatchObject({
    bracketedPasteMode: false,
    mouseTrackingMode: "none",
    sendFocusMode: false,
    wraparoundMode: true,
  });
  expect(buffer.active.type).toBe("normal");
  expect(terminal.isCursorShown()).toBe(true);
  expect(occurrences(terminal.raw(), "\x1b[<u")).toBe(occurrences(terminal.raw(), "\x1b[>1u"));
}

async function expectRestored(terminal) {
  await terminal.shows("Rest:");
  expect(terminal.history()).toMatch(/\sicanon\s[^]*\secho\s/);
  expectModesReset(terminal);
  terminal.press("enter");
  await terminal.shows("[]");
}

describe("the regular mode", () => {
  test("a reply and a diff taller than the screen reach the scrollback once, and it is never cleared", async () => {
    const lines = numbered(200, "line");
    const held = heldReply(`\`\`\`\n${lines.join("\n")}\n\`\`\`\n\nAll said.`, 0.9);
    const write = callTool("write", { path: "a.txt", content: numbered(200, "row").join("\n") });
    const command = ["/bin/sh", "-c", 'echo "from the shell"; exec "$@"', "sh", process.execPath, TENON];
    const terminal = await openScripted(new Project(), [write, held.step], [...REGULAR, "--permission-mode", "ask"], {
      command,
    });
    terminal.submit("go");
    await terminal.shows(/of 20\d[^]*confirm/);
    terminal.press("enter");
    await terminal.shows(/line 170 end[^]*Working/);
    held.release();
    await terminal.shows(new RegExp(`All said[^]*${IDLE}`));

    const history = terminal.history();
    expect(lines.filter((line) => occurrences(history, line) !== 1)).toEqual([]);
    expect(["from the shell", "row 3 end", "╭", "Working"].map((part) => occurrences(history, part))).toEqual([
      1, 1, 1, 0,
    ]);
    for (const clear of ["\x1b[2J", "\x1b[3J", "\x1bc"]) expect(terminal.raw()).not.toContain(clear);
  });

  test("details open on the alternate screen, and leave the scrollback as it was", async () => {
    const terminal = await openScripted(
      new Project(),
      [bash("seq 101 112"), reply("Counted.")],
      [...REGULAR, "--yolo"],
    );
    terminal.submit("go");
    await terminal.shows(new RegExp(`Counted[^]*${IDLE}`));
    const before = terminal.history();
    expect(before).not.toContain("106");
    terminal.press("ctrl+o");
    await terminal.shows("106");
    terminal.press("escape");
    await expect.poll(terminal.history).toBe(before);
  });
});

test.each(["fullscreen", "regular"])(
  "%s: resizing while a reply streams repeats nothing and keeps the draft",
  async (mode) => {
    const lines = numbered(6, "A paragraph that is long enough to be wrapped at forty columns, number");
    const held = heldReply(`${lines.join("\n\n")}\n\nAll said.`, 0.6);
    // The emulator is the one that this editor uses.
    const terminal = await openScripted(new Project(), [held.step], ["--tui-mode", mode], {
      columns: 120,
      rows: 40,
      env: { TERM_PROGRAM: "vscode" },
    });
    terminal.submit("go");
    await terminal.shows("2 end");
    terminal.type("my draft");
    await terminal.shows("my draft");
    terminal.resize(40, 40);
    await terminal.shows(/^╭─{38}╮$/m);
    terminal.resize(120, 40);
    await terminal.shows(/^╭─{118}╮$/m);
    held.release();
    await terminal.shows("All said.");
    await terminal.hides("Working");
    const parts = [...numbered(6, "number"), "my draft", "╭", "╰"];
    expect(parts.map((part) => occurrences(terminal.history(), part))).toEqual(parts.map(() => 1));
    expect(occurrences(terminal.history(), "A paragraph")).toBe(6);
  },
);

describe("the terminal is put back", () => {
  const start = (files = {}, args = [], env = {}) =>
    openScripted(new Project(files), [], args, { command: IN_SHELL, env, rows: 40 });

  test("after Ctrl+C during start-up, in Kitty's encoding too", async () => {
    const terminal = await start();
    await expect.poll(terminal.raw, { interval: 1 }).toContain("\x1b[>1u");
    terminal.type("\x1b[99;5u".repeat(3));
    await expectRestored(terminal);
    expect(terminal.history()).not.toContain("9;5u");
  });

  test("after a crash, which is reported where it can be read", async () => {
    const plugin = `import { SlashCommands } from "tenon/plugin-api/slash";
      export default (ctx) => { ctx.contribute(SlashCommands, "crash", { run() { setTimeout(() => { throw new Error("boom"); }); } }); };`;
    const terminal = await start({ "crash.ts": plugin }, ["-e", "./crash.ts"]);
    terminal.submit("/crash");
    await expectRestored(terminal);
    expect(terminal.history()).toMatch(/Uncaught error: boom[^]*code 1/);
  });

  test("after a session that cannot open", async () => {
    const terminal = await start({}, ["--session", "nonesuch"]);
    await expectRestored(terminal);
    expect(terminal.history()).toMatch(/nonesuch[^]*code 2/);
  });

  test("for an external editor, whose text becomes the draft", async () => {
    const terminal = await start({ "edit.sh": 'stty -a; echo Editing; read -r more; echo " $more" >> "$1"' }, [], {
      EDITOR: "sh edit.sh",
    });
    await terminal.shows(IDLE);
    terminal.type("before");
    terminal.press("ctrl+g");
    await terminal.shows(/\sicanon\s[^]*Editing/);
    expectModesReset(terminal);
    terminal.submit("after");
    await terminal.shows("❯ before after");
    terminal.press("ctrl+c", "ctrl+c");
    await expectRestored(terminal);
  });

  test("on Ctrl+Z, and taken again on fg", async () => {
    const terminal = openTerminal(new Project(), [], {
      command: ["/bin/bash", "--norc", "--noediting", "-i"],
      env: { PS1: "shell> " },
    });
    terminal.submit([process.execPath, TENON, ...compatibleModel((await startModel()).baseUrl)].join(" "));
    await terminal.shows(IDLE);
    terminal.type("kept");
    terminal.press("ctrl+z");
    await terminal.shows(/Stopped[^]*shell>/);
    expectModesReset(terminal);
    terminal.submit("fg");
    await terminal.shows("❯ kept");
    terminal.type(" too");
    await terminal.shows("❯ kept too");
    terminal.press("ctrl+c", "ctrl+c");
    await terminal.shows(/shell>\s*$/);
  });
});

test("escapes in a reply, a file name, a command and its output never reach the terminal", async () => {
  const evil = "A\x1b[2JB\x1b]52;c;ZXZpbA==\x07C\rD";
  const script = [
    callTool("write", { path: `${evil}.txt`, content: evil }),
    bash(`echo '${evil}' | tee out`),
    reply(`Said ${evil}.`),
  ];
  const terminal = await openScripted(new Project(), script, ["--permission-mode", "ask"], { rows: 40 });
  terminal.submit("go");
  await terminal.shows(/Allow write[^]*confirm/);
  expect(terminal.screen()).toContain("A␛[2JB␛]52;c;ZXZpbA==");
  terminal.press("enter");
  await terminal.shows(/Allow bash[^]*confirm/);
  expect(terminal.screen()).toContain("ZXZpbA==");
  terminal.press("enter");
  await terminal.shows("Said ABC\ufffdD.");
  for (const part of ["\x1b[2J", "\x1b]52", "C\rD"]) expect(terminal.raw()).not.toContain(part);
});

test("under NO_COLOR it works and writes no colours, and CI changes nothing", async () => {
  const env = { NO_COLOR: "1", COLORTERM: "truecolor", CI: "true", DEV: "true" };
  const terminal = await openScripted(new Project(), [reply("# Title\n\n```js\nconst a = 1;\n```")], [], {
    env,
    background: "#000000",
  });
  terminal.submit("go");
  await terminal.shows(new RegExp(`const a = 1;[^]*${IDLE}`));
  // oxlint-disable-next-line no-control-regex
  expect(terminal.raw()).not.toMatch(/\x1b\[(?:[349]\d|10\d)[;m]/);
});

test("a dumb terminal gets plain lines", async () => {
  const terminal = await openScripted(new Project(), [reply("Plain.")], [], { env: { TERM: "dumb" } });
  terminal.submit("go");
  await terminal.shows("Plain.");
  expect(terminal.raw()).not.toContain("\x1b");
});

test("a long run's end and a question ring the bell, unless the terminal has the focus", async () => {
  const script = [bash("touch a"), reply("First."), reply("Second.")];
  const terminal = await openScripted(new Project(), script, [
    "--permission-mode",
    "ask",
    "--set",
    "tui.notifyAfterMs=0",
  ]);
  let bells = 0;
  terminal.emulator.onBell(() => bells++);
  terminal.submit("go");
  await terminal.shows("confirm");
  await expect.poll(() => bells).toBe(1);
  terminal.press("enter");
  await terminal.shows(new RegExp(`First[^]*Worked for \\d[^]*${IDLE}`));
  await expect.poll(() => bells).toBe(2);
  terminal.submit("\x1b[Iagain");
  await terminal.shows(new RegExp(`Second[^]*${IDLE}`));
  expect(bells).toBe(2);
});

test("a headless run reads none of the UI's code", async () => {
  const spy = `const fs = require("fs"), read = fs.readFileSync;
    fs.readFileSync = (file, ...rest) => (process.stderr.write(file + "\\n"), read(file, ...rest));`;
  const project = new Project({ "spy.cjs": spy });
  const { stdout, stderr } = await runScripted(project, [reply("ok")], ["-p", "go"], {
    command: [process.execPath, "-r", "./spy.cjs", TENON],
  });
  expect(stdout).toBe("ok\n");
  expect(stderr).toContain("dist/main.js");
  expect(stderr).not.toMatch(/dist\/tui-|node_modules\/(ink|react)/);
  expect(project.read(TENON.replace("tenon.js", "main.js"))).not.toContain("ink-box");
});
