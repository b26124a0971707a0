// `npm run screenshots`: plays a scripted session and saves its screens, the README's among them.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../cli/build/source-tree.ts";
import { Project } from "../../fixtures/project.ts";
import { openScripted } from "../../fixtures/terminal.ts";
import { savePicture, SCHEMES } from "./picture.ts";
import { FILES, OUTPUT, SCRIPT } from "./story.ts";

async function play(name: string, columns: number, rows: number, theme: string) {
  const project = new Project(FILES);
  project.git("checkout", "-qb", "main");
  const scheme = SCHEMES[name];
  const env = { COLORTERM: "truecolor", HOME: project.dir };
  const terminal = await openScripted(project, SCRIPT, ["--use-theme", theme], {
    columns,
    rows,
    env,
    background: scheme.background,
  });
  terminal.submit("Carts with several of one item come out too cheap. Fix it.");
  await terminal.shows(/3 × 2.50[^]*Ask for anything/);
  return { terminal, save: (file: string) => savePicture(terminal, scheme, project.dir, file) };
}

test("the README's picture", async () => {
  const { terminal, save } = await play("dark", 88, 31, "dark");
  await save(join(ROOT, "docs/images/tui.png"));
  expect(terminal.screen()).toContain("ok: three at 2.50 cost 7.50");
});

test.each([
  ["dark", 80, 24, "system"],
  ["light", 80, 24, "light"],
  ["dark", 200, 50, "dark"],
  ["light", 200, 50, "system"],
])("%s at %ix%i, with the theme %s", async (name, columns, rows, theme) => {
  mkdirSync(OUTPUT, { recursive: true });
  const { terminal, save } = await play(name, columns, rows, theme);
  const fileOf = (scene: string) => join(OUTPUT, `${name}-${columns}x${rows}-${scene}.png`);
  terminal.submit("What next?");
  await terminal.shows(/stored format[^]*Ask for anything/);
  await save(fileOf("answer"));
  terminal.type("/mo");
  await terminal.shows("/mode");
  await save(fileOf("menu"));
  terminal.submit("de ask");
  await terminal.shows("· ask");
  terminal.submit("Drop the rounding.");
  await terminal.shows("confirm");
  await save(fileOf("approval"));
  expect(terminal.screen()).toContain("Allow edit?");
});
