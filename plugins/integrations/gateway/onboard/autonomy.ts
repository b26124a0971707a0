import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Settings, type Scope } from "tenon/plugin-api";
import { capsInForce } from "tenon/plugin-api/kit/caps";
import { confirm, setUpUi } from "tenon/plugin-api/kit/set-up";
import type { Ui } from "tenon/plugin-api/ui";
import { knownChannels, projectOf } from "../configuration.ts";
import { Store } from "../store.ts";
import { connect, finish } from "./channel.ts";

const STARTER = `# Heartbeat

<!-- What the agent should check at each tick. While there is nothing here but headings and comments, ticks are skipped.
- If the tests fail, say which.
-->
`;

async function askForCap(scope: Scope, ui: Ui): Promise<boolean> {
  const current = new Map(capsInForce(scope)).get("dailyUsd");
  const title = "The most to spend in a day, in dollars, on all of your runs";
  for (;;) {
    const typed = await ui.input({ title: current === undefined ? title : `${title} (now ${current})` });
    if (!typed?.trim()) return typed !== undefined && current !== undefined;
    const dollars = Number(typed.trim().replace(/^\$/, ""));
    if (dollars > 0 && Number.isFinite(dollars)) {
      await scope.use(Settings).save("user", "budget.dailyUsd", () => dollars);
      return true;
    }
    ui.show("Type a number above 0, such as 5 or 2.50.");
  }
}

async function prepareHeartbeat(scope: Scope, ui: Ui): Promise<void> {
  const file = join(projectOf(scope), "HEARTBEAT.md");
  if (!existsSync(file)) writeFileSync(file, STARTER, { flag: "wx" });
  ui.show(`Write what it should check in ${file}.`);
  const reachable = (await Store.open(scope)).peers.all().filter(({ conversation }) => conversation);
  if (reachable.length === 0) return ui.show("Nobody is paired, so its replies go to the gateway's log.");
  const choices = reachable.map(({ channel, sender, name }) => ({
    value: `${channel}:${sender}`,
    label: `${name ?? sender} on ${channel}`,
  }));
  const picked = await ui.pick({ title: "Who should get its replies?", choices });
  if (picked) await scope.use(Settings).save("user", "heartbeat.deliver", () => picked.value);
}

/** The cap comes first, and nothing is turned on without it. */
export async function setUpAutonomy(scope: Scope): Promise<number> {
  const ui = setUpUi(scope, "In a script, set budget.dailyUsd and gateway.channels with `tenon config set`.");
  if (!(await askForCap(scope, ui))) {
    ui.show("There is no cap, so nothing was turned on.");
    return 1;
  }
  for (const channel of knownChannels(scope).filter(({ kind }) => kind === "trigger")) {
    if (!(await confirm(ui, `Turn on ${channel.name}?`, channel.entry.data.description))) continue;
    await connect(channel, scope, ui);
    if (channel.name === "heartbeat") await prepareHeartbeat(scope, ui);
  }
  await finish(scope, ui);
  ui.show("For work at set times, see `tenon cron add --help`.");
  return 0;
}
