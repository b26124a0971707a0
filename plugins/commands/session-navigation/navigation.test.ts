import { Chats } from "tenon/plugin-api/chat";
import { textOf } from "tenon/plugin-api/kit/text";
import { viewText } from "tenon/plugin-api/kit/view-text";
import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { said, storedSession } from "../../../fixtures/entries.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";

/** `answers` holds, for each dialog in turn, some of a choice's text or `[that, action]`. */
async function setUp({ args = [], stored = [], answers = [] } = {}) {
  const app = await bootFixture({ args, files: { "a.txt": "zero\n" } });
  const library = await app.scope.load(SessionLibrary);
  for (const [index, [id, project = app.project.cwd]] of stored.entries())
    await library.add(storedSession(project, id, [said(`about ${String(id)}`)], {}, index + 1));
  const seen = { lists: [], questions: [], shown: [], draft: undefined };
  const ui = {
    async pick({ choices }) {
      seen.lists.push(choices.map(({ label, depth = 0 }) => " ".repeat(depth) + label));
      const [text, action] = [answers.shift()].flat();
      return text && { value: choices.find(({ label }) => label.includes(text)).value, action };
    },
    async select({ options, view }) {
      seen.questions.push(viewText(view ?? ""));
      const text = answers.shift();
      return options.find((option) => option.includes(text));
    },
    input: async () => answers.shift(),
    show: (view) => void seen.shown.push(viewText(view)),
    setDraft: (text) => void (seen.draft = text),
    place() {},
    setTitle() {},
  };
  const chat = await (await app.scope.load(Chats)).start(app.scope, { ui });
  const say = (text, ...steps) => {
    app.model.steps.push(...steps, reply(`re ${text}`));
    return chat.session.prompt(text);
  };
  const type = (line, ...more) => {
    answers.push(...more);
    return chat.submit(line);
  };
  const heard = () =>
    chat.session.conversation.messages.filter(({ role }) => role === "user").map(({ content }) => textOf(content));
  return { ...app, library, chat, seen, say, type, heard };
}

const write = (path, content) => callTool("write", { path, content });
const read = callTool("read", { path: "a.txt" });

test("-r lists, renames, filters, sorts and deletes before it opens", async () => {
  const answers = [
    ["one", "rename"],
    "zed",
    ["zed", "named"],
    ["zed", "named"],
    ["zed", "sort"],
    ["two", "delete"],
    "Delete",
    "zed",
  ];
  const { seen, heard, library } = await setUp({ args: ["-r"], stored: [["two"], ["one"], ["far", "/"]], answers });

  expect(seen.lists.map(String)).toEqual([
    "about one,about two",
    "zed,about two",
    "zed",
    "zed,about two",
    "about two,zed",
    "zed",
  ]);
  expect(heard()).toEqual(["about one"]);
  expect(await library.list()).toMatchObject([{ id: "far" }, { id: "one", name: "zed" }]);
});

test("/resume and /search switch sessions, and another project's is offered as a copy", async () => {
  const { type, chat, heard, library } = await setUp({ stored: [["one"], ["two"], ["far", "/"]] });

  await type("/resume on");
  expect(chat.session.log.id).toBe("one");
  await type("/search two", "about two");
  expect(chat.session.log.id).toBe("two");
  await type("/resume", ["one", "all"], "far", "Cancel");
  expect(chat.session.log.id).toBe("two");
  await type("/resume far", "copy");

  expect([heard(), chat.session.log.id === "far"]).toEqual([["about far"], false]);
  expect(await library.list({ limit: 1 })).toMatchObject([{ id: chat.session.log.id, parentId: "far" }]);
});

test("/branch and /fork copy, and /rename names", async () => {
  const { type, say, heard, seen, library, chat } = await setUp();
  await say("one");
  await say("two");
  const { id } = chat.session.log;
  await type("/rename First");

  await type("/branch Second");
  expect(heard()).toEqual(["one", "two"]);
  expect(await library.list()).toMatchObject([{ name: "Second", parentId: id }, { name: "First" }]);
  await type("/fork", "two");

  expect([heard(), seen.draft]).toEqual([["one"], "two"]);
});

test("/tree branches, labels, filters and folds, and can take a summary along", async () => {
  const { type, say, heard, seen, model } = await setUp();
  await say("one", read);
  await say("two");
  await type("/tree", "user: two", "without");
  expect([heard(), seen.draft]).toEqual([["one"], "two"]);
  await say("three");

  await type("/tree", ["re two", "label"], "good", ["three", "fold"], ["one", "filter"], ["one", "filter"], undefined);
  const rows = ["user: one", "assistant: re one", " ↳ user: two", " [good] assistant: re two"];
  expect(seen.lists.slice(-4)).toEqual([
    [...rows, " ↳ user: three", " assistant: re three"],
    [...rows, " ↳ (+) user: three"],
    ["user: one", rows[2], rows[3], " ↳ (+) user: three"],
    ["[good] assistant: re two"],
  ]);

  model.steps.push(reply("Three was tried."));
  await type("/tree", "[good]", "summary along");
  expect(heard()).toEqual(["one", "two", expect.stringContaining("Three was tried.")]);
});

test("/tree lands after a call's result, never between the two", async () => {
  const { type, say, chat } = await setUp();
  await say("one", read);

  await type("/tree", ["one", "filter"], ["one", "filter"], "tool_call read", "without");

  expect(chat.session.log.entries.at(-1).message).toMatchObject({ role: "toolResult", isError: false });
});

test("/rewind previews, takes back files, conversation or both, spares the index, and can be reversed", async () => {
  const { type, say, heard, seen, project } = await setUp({ args: ["--yolo"] });
  project.git("add", "a.txt");
  await say("one", read, write("a.txt", "one\n"));
  await say("two", callTool("bash", { command: "echo two > a.txt; echo new > b.txt" }));
  project.write({ "mine.txt": "mine" });
  const index = project.git("ls-files", "--stage");
  const state = () => [project.read("a.txt"), project.exists("b.txt"), heard().filter((text) => text.length === 3)];

  await type("/rewind", "one", "and files");
  expect(seen.questions.at(-1)).toMatch(/change +a.txt\ndelete +b.txt\n[^]*-two\n\+zero/);
  expect([state(), seen.draft]).toEqual([["zero\n", false, []], "one"]);
  await type("/rewind redo");
  expect(state()).toEqual(["two\n", true, ["one", "two"]]);

  project.write({ "a.txt": "edited\n" });
  await type("/rewind", "two", "and files", "Cancel");
  expect(seen.questions.at(-2)).toContain("edited since");
  expect(state()).toEqual(["edited\n", true, ["one", "two"]]);
  await type("/rewind", "two", "Files only", "Overwrite");
  expect(state()).toEqual(["one\n", false, ["one", "two"]]);
  await type("/rewind", "one", "Conversation only");
  expect(state()).toEqual(["one\n", false, []]);
  expect([project.read("mine.txt"), project.git("ls-files", "--stage")]).toEqual(["mine", index]);
});
