// Other plugins' slash commands, as they work out on this screen.
import { expect, test } from "vitest";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { heldReply, IDLE, openScripted } from "../../../fixtures/terminal.ts";

const thenIdle = (text) => new RegExp(`${text}[^]*${IDLE}`);

test("what a command shows is headed by it, and /fork, /resume and -r move between sessions", async () => {
  const project = new Project({ "a.txt": "old\n" });
  const script = [callTool("write", { path: "a.txt", content: "new\n" }), reply("Written."), reply("Other way.")];
  const terminal = await openScripted(project, script, [], { rows: 40 });
  terminal.submit("change it");
  await terminal.shows(thenIdle("Written"));
  terminal.submit("/diff");
  await terminal.shows(thenIdle("❯ /diff\n +a.txt\n +1 - old"));
  terminal.submit("/model other");
  await terminal.shows(thenIdle("Model: "));
  terminal.submit("/fork");
  await terminal.shows("which prompt?");
  terminal.press("enter");
  await terminal.shows(/❯ \/fork\n +This is a new session[^]*│ ❯ change it/);
  terminal.submit(" again");
  await terminal.shows(thenIdle("Other way"));
  expect(terminal.model.requests.at(-1).body.model).toBe("other");
  terminal.submit("/resume");
  await terminal.shows("Sessions of this project");
  terminal.press("down", "enter");
  await terminal.shows(thenIdle("Written"));
  expect(terminal.screen()).not.toContain("Other way.");
  terminal.press("ctrl+d");
  await terminal.done;

  const resumed = await openScripted(project, [], ["-r"]);
  await resumed.shows("Sessions of this project");
  resumed.submit("again");
  await resumed.shows(thenIdle("Other way"));
});

test("/reload keeps the chosen model and applies the UI's settings, and one that still waits ends with the chat", async () => {
  const held = heldReply("Partly said, and never ended.", 0.6);
  const terminal = await openScripted(new Project(), [held.step], ["--yolo"], { rows: 40 });
  async function run(line, answer) {
    terminal.submit(line);
    await terminal.shows(thenIdle(answer));
  }
  await run("/model other", "Model: openai-compatible/other");
  await run("/config tui.footer false", "Saved");
  await run("/reload", "Reloaded");
  await terminal.hides("% context");
  await run("/status", "Model +openai-compatible/other\n +Safety +yolo");
  terminal.submit("go");
  await terminal.shows("Partly said");
  terminal.submit("/reload");
  await terminal.shows("Reloading when the run ends.");
  terminal.submit("/exit");
  expect(await terminal.done).toMatchObject({ code: 0 });
  expect(terminal.history()).toMatch(/To continue: tenon --session \w+\s*$/);
  expect(terminal.model.requests).toMatchObject([{ body: { model: "other" } }]);
});

test("an approval that comes while a picker is open is announced, and follows it", async () => {
  let release;
  const held = new Promise((resolve) => (release = () => resolve(bash("touch made"))));
  const terminal = await openScripted(new Project(), [() => held], ["--permission-mode", "ask"]);
  terminal.submit("go");
  await expect.poll(() => terminal.model.requests.length).toBe(1);
  terminal.submit("/theme");
  await terminal.shows("Type to search");
  release();
  await terminal.shows("1 question waiting behind this");
  terminal.press("escape");
  await terminal.shows("Allow bash?");
  expect(terminal.screen()).not.toContain("waiting behind");
});
