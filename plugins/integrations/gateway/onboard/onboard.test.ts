import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { runScripted, tenon } from "../../../../fixtures/cli.ts";
import { eventually, fakeTelegram, TELEGRAM_TOKEN } from "../../../../fixtures/gateway.ts";
import { reply } from "../../../../fixtures/model/script.ts";
import { Project } from "../../../../fixtures/project.ts";
import { openTerminal } from "../../../../fixtures/terminal.ts";

async function walk(project, args, steps) {
  const terminal = openTerminal(project, args, { rows: 90, columns: 200 });
  for (const [question, answer] of steps) {
    await terminal.shows(question);
    if (answer !== undefined) terminal.submit(answer);
  }
  return terminal;
}

test("a channel is checked, saved and paired; autonomy starts with a cap; the recap shows both", async () => {
  const [project, telegram] = [new Project(), await fakeTelegram()];
  const choose = (token) => [
    ["to cancel:", "telegram"],
    [/1\. telegram[^]*to cancel:/, "1"],
    ["Bot token:", token],
  ];
  const args = [...telegram.args, "onboard", "channel"];
  await walk(project, args, [...choose("1:wrong-0123456789"), ["Telegram refused"]]);
  expect(project.exists("../home/gateway/credentials.json")).toBe(false);

  const terminal = await walk(project, args, [...choose(TELEGRAM_TOKEN), ["To pair your account"]]);
  telegram.write(1, "hi");
  await terminal.shows(/the code \w{8},/);
  telegram.write(1, /the code (\w{8}),/.exec(terminal.raw())[1]);
  await terminal.shows("Saved.");
  await eventually(() => telegram.textsTo(1).at(-1)).toContain("You are paired");
  expect(terminal.raw()).not.toContain(TELEGRAM_TOKEN);
  expect(statSync(project.path("../home/gateway/credentials.json")).mode & 0o777).toBe(0o600);

  await walk(
    project,
    ["onboard", "autonomy"],
    [
      ["in dollars", "$2.50"],
      [/Turn on heartbeat[^]*Choose/, "1"],
      [/User 1 on telegram[^]*to cancel:/, "1"],
      [/Turn on hooks[^]*Choose/, "1"],
      [/Bearer \w{48}[^]*Saved\./],
    ],
  );
  expect(JSON.parse(project.read("../home/settings.json"))).toEqual({
    budget: { dailyUsd: 2.5 },
    gateway: { channels: ["heartbeat"], project: project.cwd },
    heartbeat: { deliver: "telegram:1" },
  });
  expect(project.read("HEARTBEAT.md")).toMatch(/^# Heartbeat/);
  expect((await tenon(project, ["onboard", "recap"])).stdout).toMatch(
    /Budget +dailyUsd 2.5\nChannels +heartbeat \(stopped\), telegram \(stopped, 1 paired\), hooks \(stopped\)\n/,
  );
});

test("without a cap, autonomy turns nothing on", async () => {
  const project = new Project();
  await walk(project, ["onboard", "autonomy"], [["in dollars", ""], ["nothing was turned on"]]);
  expect(project.exists("../home/settings.json")).toBe(false);
});

test("an identity replaces the one before, keeps the user's own text, and reaches the model", async () => {
  const project = new Project({ "../home/APPEND_SYSTEM.md": "Mine.\n<identity>\nYour name is Old.\n</identity>\n" });
  await walk(
    project,
    ["onboard", "identity"],
    [["agent's name", "Mortise"], ["call you", ""], ["manner", "dry"], ["Saved in"]],
  );
  const { requests } = await runScripted(project, [reply("Hi.")], ["-p", "hi"]);
  expect(requests[0].messages[0].content).toContain(
    "<identity>\nYour name is Mortise.\nYour manner: dry\n</identity>\n\nMine.",
  );
  expect(requests[0].messages[0].content).not.toContain("Old.");
});
