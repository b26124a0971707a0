import { expect, test } from "vitest";
import { crew, doing } from "../../../fixtures/model/crew.ts";
import { committedProject, Project } from "../../../fixtures/project.ts";
import { IDLE, openScripted } from "../../../fixtures/terminal.ts";

test("tasks are in a pane that keys and a drag resize, and a search in /tasks sets off no action", async () => {
  const project = new Project({ "README.md": "A project.\n" });
  project.git("add", "-A");
  project.git("commit", "-qm", "Start");
  const tasks = ["parser", "drawings"].map((key) => ({
    key,
    title: key,
    currentState: "None.",
    goalState: `Good ${key}.`,
  }));
  const script = crew({
    main: (turn) => (turn.prompt.includes("Go.") ? doing(turn, ["replan", { reason: "Start", tasks }]) : undefined),
    worker: () => new Promise(() => {}),
  });
  const terminal = await openScripted(project, script, ["--tools", "+replan", "--yolo"], { columns: 120, rows: 30 });
  const dividerIsAt = (column) => terminal.shows(new RegExp(`^.{${column}}│ Tasks 0/2`, "m"));
  terminal.submit("Go.");
  await terminal.shows(new RegExp(`(worker at work[^]*){2}${IDLE}`));
  await dividerIsAt(84);

  terminal.press("ctrl+shift+left", "ctrl+shift+left");
  await dividerIsAt(76);
  terminal.drag([76, 5], [60, 9]);
  await dividerIsAt(60);
  terminal.drag([60, 5], [0, 5]);
  await dividerIsAt(41);
  terminal.press(...Array(30).fill("ctrl+shift+right"), "ctrl+shift+left");
  await dividerIsAt(92);
  terminal.drag([2, 1], [30, 1]);
  await expect.poll(terminal.raw).toContain("Copied");
  await dividerIsAt(92);

  terminal.press("shift+right");
  await terminal.shows("Press / to search");
  terminal.type("/drawings");
  await terminal.shows(/1\/1[^]*❯ t-\w+ drawings +running/);
  terminal.press("enter", "g");
  await terminal.shows("❯ Good drawings.");
  terminal.press("escape");
  await terminal.shows("Press / to search");
  terminal.press("s");
  await terminal.shows(/parser +running[^]*❯ t-\w+ drawings +stopped/);
  terminal.press("shift+left");
  await terminal.hides("Press / to search");
  expect(terminal.screen()).toMatch(/● parser/);
});

test("/tasks follows the graph while it is open, and keeps its selection", async () => {
  const tasks = ["one", "two"].map((key) => ({ key, title: key, currentState: "None.", goalState: "Good." }));
  let release;
  const released = new Promise<void>((resolve) => (release = resolve));
  const script = crew({
    main: (turn) => (turn.prompt.includes("Go.") ? doing(turn, ["replan", { reason: "Start", tasks }]) : undefined),
    worker: ({ title }) => (title === "one" ? released : new Promise(() => {})),
  });
  const terminal = await openScripted(committedProject({ a: "" }), script, ["--tools", "+replan", "--yolo"]);
  terminal.submit("Go.");
  await terminal.shows(new RegExp(`(worker at work[^]*){2}${IDLE}`));
  terminal.press("shift+right");
  await terminal.shows("Press / to search");
  terminal.press("down");
  await terminal.shows(/one +running[^]*❯ t-\w+ two +running/);

  release();

  await expect.poll(terminal.screen).toMatch(/t-\w+ one +completed[^]*❯ t-\w+ two +running/);
});
