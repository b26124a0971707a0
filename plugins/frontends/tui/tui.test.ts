import { chmodSync } from "node:fs";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { bash, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { heldReply, IDLE, openScripted } from "../../../fixtures/terminal.ts";

const answered = (text) => new RegExp(`${text}[^]*${IDLE}`);
const lastPrompt = (terminal) =>
  terminal.model.requests.at(-1).body.messages.findLast(({ role }) => role === "user").content;
const clipboard = (terminal) =>
  Buffer.from([...terminal.raw().matchAll(/\]52;c;([\w+/=]*)/g)].at(-1)?.[1] ?? "", "base64").toString();

async function ready(script = [], args = [], options = {}, project = new Project()) {
  const terminal = await openScripted(project, script, args, options);
  await terminal.shows("% context");
  return terminal;
}

describe("the editor", () => {
  test("keeps what is typed during start-up", async () => {
    const terminal = await openScripted(new Project(), []);
    terminal.type("typed early");
    await terminal.shows(/❯ typed early[^]*% context/);
    expect(terminal.model.requests).toEqual([]);
  });

  test("a paste of 500 lines in several chunks is not sent, can be opened and edited, and is sent whole", async () => {
    const lines = Array.from({ length: 500 }, (_, n) => `\tline ${n}`);
    const terminal = await ready([reply("Got it."), reply("Again.")]);
    const bytes = `\x1b[200~${lines.join("\r")}\x1b[201~`;
    for (const chunk of bytes.match(/[^]{1,701}/g))
      await new Promise((resolve) => setImmediate(resolve, terminal.type(chunk)));
    await terminal.shows("[paste #1: 500 lines]");
    expect(terminal.model.requests).toEqual([]);
    terminal.press("tab", "backspace", "!");
    await terminal.shows("line 49!");
    terminal.press("enter");
    await terminal.shows(answered("Got it"));
    expect(lastPrompt(terminal)).toBe(lines.join("\n").replace(/9$/, "!"));
    terminal.type(`See ${bytes}\r`);
    await terminal.shows("Again.");
    expect(lastPrompt(terminal)).toBe(`See ${lines.join("\n")}`);
  });

  test("the real cursor is at the caret, widths are in cells, and editing is by grapheme", async () => {
    const terminal = await ready([reply("Sent.")], [], { columns: 40 });
    const { row } = terminal.cursor();
    terminal.type("한글にほ");
    await expect.poll(terminal.cursor).toEqual({ row, column: 12 });
    terminal.press("left");
    await expect.poll(terminal.cursor).toEqual({ row, column: 10 });
    expect(terminal.isCursorShown()).toBe(true);
    terminal.press("ctrl+e", "ctrl+u");
    terminal.type(`${"x".repeat(32)}漢e\u0301`);
    await terminal.shows(/^│ ❯ x{32} +│\n│ {3}漢e\u0301 +│$/m);
    await expect.poll(terminal.cursor).toEqual({ row, column: 7 });
    terminal.type("👨‍👩‍👧👨‍👩‍👧");
    terminal.press("backspace", "left", "backspace", "enter");
    await terminal.shows("Sent.");
    expect(lastPrompt(terminal)).toBe(`${"x".repeat(32)}漢👨‍👩‍👧`);
  });

  test("completes commands and files, runs shell lines, and remembers prompts for the workspace", async () => {
    const project = new Project({ "src/my notes.txt": "the secret word", "other.txt": "" });
    const first = await ready([reply("Read.")], [], {}, project);
    first.type("/keyb");
    await first.shows("❯ /keybindings  List the keys");
    first.press("enter");
    await first.shows("To change one");
    first.submit("!echo $((6 * 7))");
    await first.shows(answered("│ 42"));
    first.type("see @note");
    await first.shows("❯ src/my notes.txt");
    first.press("tab", "enter");
    await first.shows(answered("Read"));
    expect(first.model.requests[0].raw).toContain("the secret word");
    first.press("ctrl+d");
    expect(await first.done).toMatchObject({ code: 0 });
    expect(first.history()).toMatch(/Read\.[^]*To continue: tenon --session /);

    const second = await ready([], [], {}, project);
    second.press("up");
    await second.shows('❯ see @"src/my notes.txt"');
  });

  test("messages queue during a run, and Escape stops it and gives them back", async () => {
    const terminal = await ready([heldReply("Partly said, and never ended.", 0.6).step]);
    terminal.submit("go");
    await terminal.shows("Partly said");
    terminal.submit("steer this");
    terminal.type("later this");
    terminal.press("alt+enter");
    await terminal.shows(/next: steer this\s+then: later this/);
    terminal.press("escape");
    await terminal.shows(/Interrupted[^]*❯ steer this[^]*later this/);
    expect(terminal.screen()).not.toContain("next:");
  });

  test.runIf(process.platform === "linux")("Ctrl+V attaches the clipboard's image", async () => {
    const image = await sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    const models = { providers: { "openai-compatible": { models: [{ id: "scripted", input: ["text", "image"] }] } } };
    const project = new Project({
      "a.png": image,
      "bin/wl-paste": "#!/bin/sh\ncat a.png",
      "../home/models.json": models,
    });
    chmodSync(project.path("bin/wl-paste"), 0o755);
    const env = { WAYLAND_DISPLAY: "none", PATH: `${project.path("bin")}:${project.env.PATH}` };
    const terminal = await ready([reply("Seen.")], [], { env }, project);
    terminal.press("ctrl+v");
    await terminal.shows("[image #1]");
    terminal.press("enter");
    await terminal.shows("Seen.");
    expect(terminal.model.requests[0].raw).toContain("data:image/");
  });

  test("keybindings.json moves keys, and its mistakes are named", async () => {
    const bindings =
      '\ufeff{ "tui.input.submit": "Ctrl+S", "tui.input.newLine": ["enter"], "app.nope": [], "app.exit": "hyper+q" }';
    const terminal = await ready(
      [reply("Sent.")],
      [],
      { columns: 200 },
      new Project({ "../home/keybindings.json": bindings }),
    );
    await terminal.shows(/no action "app.nope"[^]*"hyper\+q" is not a key/);
    terminal.press("a", "enter", "b", "ctrl+s");
    await terminal.shows("Sent.");
    expect(lastPrompt(terminal)).toBe("a\nb");
  });
});

test("keys that are typed as an approval appears go to the draft, and do not answer it", async () => {
  const project = new Project();
  const terminal = await ready([bash("touch made"), reply("Done.")], ["--permission-mode", "ask"], {}, project);
  terminal.submit("go");
  await terminal.shows("Allow bash?");
  terminal.type("yes 1\r\r");
  terminal.press("down");
  await terminal.shows(/❯ 2\.[^]*confirm/);
  expect(project.exists("made")).toBe(false);
  terminal.press("up", "enter");
  await terminal.shows(/Done\.[^]*❯ yes 1/);
  expect(project.exists("made")).toBe(true);
});

test("a wrapped command is copied without breaks or indent, by /copy and by dragging", async () => {
  const command = `docker run ${Array.from({ length: 12 }, (_, n) => `--option-${n}=value`).join(" ")}`;
  const terminal = await ready([reply(`Run:\n\n\`\`\`sh\n${command}\n\`\`\``)], [], {
    env: { COLORTERM: "truecolor" },
    background: "#000000",
  });
  terminal.submit("go");
  await terminal.shows(answered("option-11"));
  const rows = terminal.screen().split("\n");
  const [first, last] = ["docker", "option-11"].map((part) => rows.findIndex((row) => row.includes(part)));
  expect(last).toBeGreaterThan(first);
  terminal.drag([0, first], [79, last]);
  await expect.poll(() => clipboard(terminal)).toBe(command);
  terminal.submit("/copy all");
  await expect.poll(() => clipboard(terminal)).toContain("Run:");
  terminal.press("ctrl+x");
  await terminal.shows("Code block 1");
  terminal.press("down", "enter");
  await expect.poll(() => clipboard(terminal)).toBe(command);
});

test("of 5,000 messages only those in sight are drawn, and all can be scrolled to and searched", async () => {
  const { project, session } = await bootFixture();
  const seeded = await session();
  for (let n = 0; n < 5000; n++) {
    seeded.append({
      type: "message",
      message: { role: "user", content: [{ type: "text", text: `Note ${n}.` }], timestamp: 0 },
    });
  }
  await seeded.close();
  const terminal = await ready([], ["-c"], {}, project);
  await terminal.shows("Note 4999.");
  expect(terminal.raw()).not.toContain("Note 4900.");
  terminal.press("pageup");
  await terminal.shows(/Note 4985\.[^]*More below/);
  terminal.press("ctrl+s");
  terminal.type("note 1234.");
  await terminal.shows("Note 1235.");
  terminal.press("escape");
  terminal.type("\x1b[1;5H");
  await terminal.shows("Note 0.");
  const written = terminal.raw().length;
  terminal.type("z");
  await terminal.shows("❯ z");
  expect(terminal.raw().slice(written)).not.toContain("Note");
});

test("a plugin's views, keys, dialogs and warnings are drawn, and its slots end with the session", async () => {
  const plugin = `import { SlashCommands } from "tenon/plugin-api/slash";
    import { Keys, Ui } from "tenon/plugin-api/ui";
    export default (ctx) => {
      ctx.contribute(Keys, "mine", { description: "Mine", keys: ["alt+k"], command: "/mine" });
      ctx.contribute(SlashCommands, "mine", { async run(_, { scope }) {
        const ui = scope.use(Ui);
        for (const slot of ["status", "above", "below", "pane"]) ui.place(slot, "mine", "in " + slot);
        console.log("stray print");
        ui.show({ type: "nonsense" });
        const choices = ["apple", "pear"].map((value) => ({ value, label: value }));
        const { value, action } = await ui.pick({ title: "Fruit", choices, actions: [{ id: "eat", key: "ctrl+e", label: "eat" }] });
        return { view: [action, value, (await ui.input({ title: "Password", kind: "secret" })).length].join(" ") };
      } });
    };`;
  const terminal = await ready([], ["-e", "./mine.ts"], { columns: 120, rows: 30 }, new Project({ "mine.ts": plugin }));
  terminal.press("alt+k");
  await terminal.shows("Fruit");
  terminal.press("p", "e", "ctrl+e");
  await terminal.shows("Password");
  terminal.submit("hunter2");
  await terminal.shows(
    / {20}│ in pane[^]*stray print[^]*cannot be drawn[^]*eat pear 7[^]*in above\n╭[^]*╯\n {2}in below\n.*in status/,
  );
  expect(terminal.raw()).not.toContain("hunter2");
  terminal.submit("/clear");
  await terminal.hides(/in (pane|above|below|status)|eat pear/);
});

test("a theme file is used, followed as it changes, and chosen for good with /theme", async () => {
  const theme = (accent) => ({ name: "mine", vars: { main: accent }, colors: { accent: "main" } });
  const project = new Project({ "mine.json": theme("#010203") });
  const terminal = await ready(
    [],
    ["--theme", "mine.json", "--use-theme", "mine/dark"],
    { env: { COLORTERM: "truecolor" }, background: "#ffffff" },
    project,
  );
  const accent = () => terminal.emulator.buffer.active.getLine(terminal.cursor().row).getCell(2).getFgColor();
  await expect.poll(accent).toBe(0x010203);
  project.write({ "mine.json": theme("okhsl(0 0% 100%)") });
  await expect.poll(accent).toBe(0xffffff);
  project.write({ "mine.json": theme("main") });
  await terminal.shows(/not\s+a\s+valid\s+theme/);
  terminal.submit("/theme light");
  await terminal.shows("The theme is now light.");
  expect(accent()).toBe(0xa4560c);
  expect(JSON.parse(project.read("../home/settings.json"))).toEqual({ theme: "light" });
});

test("a reload keeps the screen and the themes, and a rewind draws the conversation again", async () => {
  const terminal = await ready([reply("First answer."), reply("Second answer.")], [], {
    rows: 40,
    env: { COLORTERM: "truecolor" },
  });
  terminal.submit("one");
  await terminal.shows(answered("First answer"));
  terminal.submit("/reload");
  await terminal.shows(answered("First answer[^]*[Rr]eloaded"));
  terminal.submit("/theme dark");
  await expect.poll(terminal.raw).toContain("38;2;224;165;103");
  terminal.submit("two");
  await terminal.shows(answered("Second answer"));
  terminal.submit("/rewind");
  await terminal.shows("which prompt?");
  terminal.submit("two");
  await terminal.shows("confirm");
  terminal.press("enter");
  await terminal.shows("│ ❯ two");
  await terminal.hides("Second answer");
  expect(terminal.screen()).toMatch(/❯ one\s+First answer[^]*auto mode/);
});
