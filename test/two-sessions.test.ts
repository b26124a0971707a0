import { Files } from "tenon/plugin-api/files";
import { textOf } from "tenon/plugin-api/kit/text";
import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../fixtures/boot.ts";
import { processesOf } from "../fixtures/cli.ts";
import { bash, callTools, reply } from "../fixtures/model/script.ts";
import { startModel } from "../fixtures/model/server.ts";
import { Project } from "../fixtures/project.ts";

/** Files that exist only in memory, as an editor's unsaved buffers do. */
function buffers(contents) {
  return {
    resolve: async (path, cwd) => new URL(path, `file://${cwd}/`).pathname,
    stat: async (path) => contents.has(path) && { kind: "file", size: contents.get(path).length, version: "1" },
    read: async (path) => Buffer.from(contents.get(path)),
    async update(path, change) {
      contents.set(path, change(undefined).toString());
      return "1";
    },
  };
}

test("two sessions run at once with their own directories, files and ui, and do not mix", async () => {
  const app = await bootFixture({ args: ["--set", "permissions.ask=bash"] });
  let arrived = 0;
  let release;
  const bothAsked = new Promise((resolve) => (release = resolve));

  async function start(name, answer) {
    const project = new Project({ "AGENTS.md": `Rules of ${name}.`, "note.txt": "on disk" });
    const contents = new Map([[project.path("note.txt"), `buffer of ${name}`]]);
    const questions = [];
    const calls = callTools(
      ["read", { path: "note.txt" }],
      ["write", { path: "out.txt", content: name }],
      ["bash", { command: `echo ${name} in $PWD` }],
    );
    const model = await startModel([calls, reply(`${name} is done`)]);
    // Neither question is answered until both sessions have asked theirs.
    const select = async ({ detail }) => {
      questions.push(detail);
      if (++arrived === 2) release();
      return bothAsked.then(() => answer);
    };
    const session = await app.open({
      cwd: project.cwd,
      model: { baseUrl: model.baseUrl, model: name },
      setUp(scope) {
        scope.provide(Files, buffers(contents));
        scope.provide(Ui, { select });
      },
    });
    const events = [];
    session.subscribe((event) => events.push(event));
    const result = await session.prompt(`prompt for ${name}`);
    const results = model.requests[1].body.messages.slice(3).map(({ content }) => content);
    return {
      project,
      contents,
      questions,
      results,
      answer: textOf(result.reply.content),
      all: JSON.stringify([events, session.log.entries, model.requests[1].raw]),
    };
  }

  const [ruby, cobalt] = await Promise.all([start("ruby", "Allow once"), start("cobalt", "Refuse")]);

  expect(ruby.results).toEqual(["buffer of ruby", "Wrote out.txt.", `ruby in ${ruby.project.cwd}`]);
  expect(cobalt.results).toEqual(["buffer of cobalt", "Wrote out.txt.", expect.stringContaining("did not allow")]);
  expect([ruby.answer, cobalt.answer]).toEqual(["ruby is done", "cobalt is done"]);
  expect([ruby.questions, cobalt.questions]).toEqual([
    [expect.stringContaining("echo ruby")],
    [expect.stringContaining("echo cobalt")],
  ]);
  expect(ruby.contents.get(ruby.project.path("out.txt"))).toBe("ruby");
  expect(cobalt.contents.get(cobalt.project.path("out.txt"))).toBe("cobalt");
  expect([ruby, cobalt].map(({ project }) => project.exists("out.txt"))).toEqual([false, false]);
  expect(ruby.all).toContain("Rules of ruby.");
  expect(ruby.all).not.toMatch(new RegExp(`cobalt|${cobalt.project.cwd}`));
  expect(cobalt.all).not.toMatch(new RegExp(`ruby|${ruby.project.cwd}`));
  expect(app.scope.has(Ui)).toBe(false);
});

test("closing one session ends its commands and leaves the other's running", async () => {
  const model = [bash("sleep 301 & setsid sleep 302 &"), reply("ok"), bash("sleep 303 &"), reply("ok")];
  const app = await bootFixture({ model, args: ["--yes"] });
  const [first, second] = [await app.open(), await app.open()];
  await first.prompt("go");
  await second.prompt("go");
  await expect.poll(() => processesOf(app.project).toSorted()).toEqual(["sleep 301", "sleep 302", "sleep 303"]);

  await first.close();

  await expect.poll(() => processesOf(app.project)).toEqual(["sleep 303"]);
});
