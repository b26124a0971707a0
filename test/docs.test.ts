import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { marked } from "marked";
import sharp from "sharp";
import { manualPages } from "tenon/plugin-api/kit/plugin-paths";
import { parse } from "unbash";
import { expect, test } from "vitest";
import { ROOT } from "../cli/build/source-tree.ts";
import { CommandLine } from "../cli/command-line.ts";
import { bootFixture } from "../fixtures/boot.ts";
import { samplePlugin, tenon, withTenonOnPath } from "../fixtures/cli.ts";
import { withDaemon } from "../fixtures/daemon.ts";
import { crew, doing } from "../fixtures/model/crew.ts";
import { committedProject, Project } from "../fixtures/project.ts";

const commandsIn = (script) => parse(script).commands.map(({ pos, end }) => script.slice(pos, end));

const PAGES = [join(ROOT, "README.md"), ...manualPages().values()].map((file) => {
  const [text, tokens] = [readFileSync(file, "utf8"), []];
  void marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token));
  const of = (type) => tokens.filter((token) => token.type === type);
  const scripts = of("code").filter(({ lang }) => lang === "sh");
  const commands = scripts.flatMap(({ text }) => commandsIn(text.replace("export <id> ", "export first ")));
  return { name: relative(ROOT, file), file, text, of, commands };
});

/** These are only parsed. The features' own suites run their like. */
const NOT_RUN = {
  "it has a placeholder, or the id of earlier work":
    /<\w|t-3fa9c1|run-3fa9c1d2|tenon-recovered|HEAD_SHA|some-pi-package/,
  "it needs a terminal, or runs until it is stopped": /^tenon( serve| onboard channel| gateway run| remote on)?$/,
  "it needs another machine or program":
    /npm:|github[:.]|example\.com|\bnpx\b|tenon mcp (login|list)|local\/|temporal|:8377/i,
  "npm run test:install runs it": /^(npm|cd) /,
};

const STEP = {
  id: "mend",
  kind: "implement",
  instruction: "Mend it.",
  expected_paths: ["answer"],
  verify: ["test -s answer"],
};
const PLAYERS = {
  main: (turn) =>
    doing(turn, ["bash", { command: turn.prompt.includes("rate limiting") ? "ls" : "echo more >> notes.md" }]),
  planner: (turn) => doing(turn, ["submit_plan", { steps: [STEP] }]),
  worker: (turn) => doing(turn, ["bash", { command: "echo 42 > answer" }]),
};

async function sampleProject() {
  const project = committedProject({
    "package.json": { scripts: { test: "test -s answer" } },
    "notes.md": "Notes.\n",
    "docs/style.md": "Be plain.\n",
    "review.ts": readFileSync(samplePlugin("review.ts")),
    "permission-gate.ts": 'export default (pi) => pi.on("tool_call", () => {});',
    "screenshot.png": await sharp({ create: { width: 1, height: 1, channels: 3, background: "red" } })
      .png()
      .toBuffer(),
  });
  const { model, json } = await withDaemon(crew(PLAYERS), withTenonOnPath(project));
  const models = ["sonnet", "opus"].map((id) => ({ id, input: ["text", "image"] }));
  project.write({
    "../home/models.json": {
      providers: { mine: { baseUrl: model.baseUrl, api: "openai-completions", apiKey: "none", models } },
    },
    "../home/settings.json": { defaultProvider: "mine", defaultModel: "sonnet" },
  });
  return { project, json };
}

const runnable = PAGES.filter(({ name }) => name !== "docs/tutorial.md")
  .map(({ name, commands }) => [
    name,
    commands.filter((command) => !Object.values(NOT_RUN).some((why) => why.test(command))),
  ])
  .filter(([, commands]) => commands.length > 0);

test.each(runnable)("the commands of %s work", async (name, commands) => {
  const { project, json } = await sampleProject();
  const script = commands.join("\n");
  if (/tenon sessions/.test(script)) await tenon(project, ["--session-id", "first", "-p", "The parser had a timeout."]);
  // The usual port may be somebody else's.
  const url = script.includes(":9099") ? (await json("daemon", "start")).url : "";
  for (const command of commands) {
    const own = command.replace(/^curl http:\/\/127\.0\.0\.1:9099/, `curl -sS --fail-with-body ${url}`);
    const { code, stdout, stderr } = await tenon(project, [], { command: ["bash", "-eo", "pipefail", "-c", own] });
    expect(code === 0 || `${command}\n${stdout}${stderr}`).toBe(true);
  }
});

test("every command line in the docs has commands and flags that exist", async () => {
  const { scope } = await bootFixture();
  const lines = PAGES.flatMap(({ name, commands, of }) =>
    [...commands, ...of("codespan").map(({ text }) => text)]
      .filter((line) => line.startsWith("tenon "))
      .map((line) => [name, line]),
  );
  const faults = lines.flatMap(([name, line]) => {
    const words = line
      .replace(/[<[].*|\s[|>].*|\.\.\.$/s, "")
      .match(/"[^"]*"|'[^']*'|\S+/g)
      .slice(1);
    const { args, command, group } = new CommandLine(words, scope).reading;
    const isWord = /^[a-z]+$/.test(words[0] ?? "-") && !command && (group.length === 0 || args.positionals.length > 1);
    return args.unknown.length > 0 || isWord ? [`${name}: ${line}`] : [];
  });
  expect([lines.length > 150, faults]).toEqual([true, []]);
});

test("every link leads somewhere, and the README lists every page", () => {
  const slug = ({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = PAGES.flatMap(({ name, file, of }) =>
    [...of("link"), ...of("image")].flatMap(({ href }) => {
      if (/^\w+:/.test(href)) return [];
      const [path, anchor] = href.split("#");
      const target = path ? resolve(dirname(file), path) : file;
      const headings = PAGES.find((page) => page.file === target)
        ?.of("heading")
        .map(slug);
      return existsSync(target) && (!anchor || headings?.includes(anchor)) ? [] : [`${name}: ${String(href)}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).flatMap(({ name }) => (PAGES[0].text.includes(`](${name})`) ? [] : [name]))).toEqual([]);
});

test("docs/reference.md is what `npm run docs` makes", async () => {
  expect(readFileSync(join(ROOT, "docs/reference.md"), "utf8")).toBe(
    (await tenon(new Project(), ["man", "--markdown"])).stdout,
  );
});
