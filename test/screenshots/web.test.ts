// `npm run screenshots`: the web UI at a desk and on a phone, and the picture in its page of the docs.
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { ROOT } from "../../cli/build/source-tree.ts";
import { openUi, PHONE } from "../../fixtures/browser.ts";
import { tenon } from "../../fixtures/cli.ts";
import { answered, said } from "../../fixtures/entries.ts";
import { commitFile, crew, doing } from "../../fixtures/model/crew.ts";
import { callTool, reply } from "../../fixtures/model/script.ts";
import { never, task } from "../../fixtures/orchestrate.ts";
import { committedProject } from "../../fixtures/project.ts";
import { launchServer } from "../../fixtures/serve.ts";
import { sessionFile } from "../../fixtures/session-file.ts";
import { FILES, OUTPUT, SCRIPT } from "./story.ts";

const DESK = { viewport: { width: 1280, height: 780 } };
const EARLIER = [
  "Why is the checkout test flaky?",
  "Add a coupon field to the order form",
  "Move to Node 24",
  "Explain the tax rules",
];
const REPORT = `<body style="font-family: sans-serif; margin: 2em"><h1>Cart totals</h1><p>All 12 sample carts now add up.</p>`;
const TASKS = [
  ["cents", "Store prices in cents", []],
  ["cart", "Add up carts in cents", ["cents"]],
  ["tax", "Round tax once", ["cents"]],
  ["form", "Show prices on the order form", ["cart", "tax"]],
];

async function shop() {
  const project = committedProject({ ...FILES, "report.html": REPORT });
  for (const [at, title] of EARLIER.entries()) {
    const timestamp = new Date(Date.now() - at ** 2 * 86_400_000).toISOString();
    const entries = [said(title), ...Array(2 + ((at * 3) % 5)).fill(answered("Done."))].map((entry) => ({
      ...entry,
      timestamp,
    }));
    project.write({ "../old.jsonl": sessionFile(entries, { id: `earlier-${at}`, timestamp }) });
    expect((await tenon(project, ["sessions", "import", "../old.jsonl"])).stderr).toBe("");
  }
  return project;
}

const fileOf = (name: string) => join(OUTPUT, `web-${name}.png`);

test.each([
  ["desk-light", { ...DESK, colorScheme: "light" }],
  ["phone-dark", { ...PHONE, colorScheme: "dark" }],
  ["desk-dark", { ...DESK, colorScheme: "dark" }],
  ["phone-light", { ...PHONE, colorScheme: "light" }],
])("the web UI: %s", async (name, options) => {
  const tasks = TASKS.map(([key, title, dependsOn]) => ({
    key,
    ...task(title, { dependsOn, checks: [{ command: "node check.js" }] }),
  }));
  const script = [
    ...SCRIPT,
    callTool("publish_artifact", { path: "report.html" }),
    reply("The report is published."),
    ...crew({
      main: (turn) =>
        turn.prompt.includes("Split") ? doing(turn, ["replan", { reason: "Move to cents", tasks }]) : undefined,
      worker: (turn) => (turn.title === TASKS[0][1] ? doing(turn, commitFile("cents.txt", "done")) : never()),
    }),
  ];
  const ui = await openUi(await launchServer(await shop(), script, ["--tools", "+replan"]), options);
  const save = (scene: string) => ui.page.screenshot({ path: fileOf(`${name}-${scene}`), animations: "disabled" });
  async function scene(title: string, text: string | RegExp) {
    await ui.shows(text);
    await save(title);
  }
  await scene("new", "What shall we work on?");
  await ui.send("Carts with several of one item come out too cheap. Fix it.");
  await scene("answer", "3 × 2.50");
  await ui.send("What next?");
  await scene("next", "stored format");
  await ui.draft.fill("/mo");
  await scene("menu", "/mode");
  await ui.draft.fill("");
  await ui.button("auto mode").click();
  await scene("picker", "Asks before each edit");
  await ui.page.getByRole("option", { name: /^ask/ }).click();
  await ui.shows("ask mode");
  await ui.send("Drop the rounding.");
  await scene("approval", "Allow edit?");
  await ui.button(/once/).click();
  await ui.shows("The report is published.");
  await ui.send("/mode auto");
  await ui.shows("auto mode");
  await ui.send("Split the rest into tasks.");
  await scene("pane", "Tasks 1/4");
  for (const [place, text] of [
    ["tasks", "1 of 4 done"],
    ["usage", "By model"],
    ["artifacts", "report.html"],
  ]) {
    await ui.page.evaluate((hash) => (location.hash = hash), `#/${place}`);
    await scene(place, text);
  }
  await ui.link("report.html").click();
  await ui.page.frameLocator("iframe").getByText("Cart totals").waitFor();
  await save("artifact");
  if (options.isMobile)
    await ui
      .button("Sessions")
      .click()
      .then(() => save("sessions"));
  expect(ui.problems).toEqual([]);
});

test("the docs' picture", async () => {
  const layers = [
    { input: fileOf("desk-light-answer"), left: 20, top: 20 },
    { input: fileOf("phone-dark-tasks"), left: 1320, top: 20 },
  ];
  const canvas = sharp({ create: { width: 1730, height: 820, channels: 3, background: "#d9d3c8" } });
  const { size } = await canvas
    .composite(layers)
    .png({ palette: true, dither: 0 })
    .toFile(join(ROOT, "docs/images/web-ui.png"));
  expect(size).toBeLessThan(200_000);
});
