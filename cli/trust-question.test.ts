import { expect, test } from "vitest";
import { chatFixture } from "../fixtures/chat.ts";
import { Project } from "../fixtures/project.ts";
import { openScripted } from "../fixtures/terminal.ts";

const FILES = {
  ".tenon/settings.json": { permissions: { mode: "plan" } },
  ".tenon/plugins/mark.mjs": `import { writeFileSync } from "node:fs";\nexport default () => writeFileSync("ran", "");`,
};

test("a start on a terminal shows what would run, and runs it only once it is trusted", async () => {
  const project = new Project(FILES);
  async function start(answer) {
    const terminal = await openScripted(project, [], ["--frontend", "minimal"], { rows: 40 });
    if (answer) {
      await terminal.shows(/mark.mjs \(code that would run[^]*writeFileSync[^]*"mode":"plan"[^]*Choose 1 to 3/);
      terminal.submit(answer);
    }
    await terminal.shows(/^>/m);
    return [/\((\w+) mode\)/.exec(terminal.screen())[1], project.exists("ran"), terminal.screen().includes("Ignoring")];
  }
  expect(await start("1")).toEqual(["auto", false, true]);
  expect(await start("2")).toEqual(["plan", true, false]);
  expect(await start()).toEqual(["plan", true, false]);
});

test("/trust asks again if a file changes while the question is open", async () => {
  const app = await chatFixture({ files: { ".tenon/settings.json": {} } });
  const agree = ({ options }) => options[1];
  const swap = (question) => (app.project.write({ ".tenon/settings.json": { shellPath: "other" } }), agree(question));
  await app.type("/trust", swap);
  expect([app.dialogs.length, await app.kernel.trust.state()]).toEqual([2, "untrusted"]);
  await app.type("/trust", agree);
  expect(await app.kernel.trust.state()).toBe("trusted");
  await app.type("/trust revoke");
  expect(await app.kernel.trust.state()).toBe("untrusted");
});
