import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, TENON } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

async function systemPrompt(args, files = {}) {
  const app = await bootFixture({ args, files, model: [reply("ok")] });
  await app.prompt();
  return app.model.requests[0].body.messages[0].content;
}

test("the sections come in order", async () => {
  const args = ["--append-system-prompt", "One.", "--append-system-prompt", "two.md"];
  const files = { "AGENTS.md": "Rules.", "two.md": "Two.", "../home/APPEND_SYSTEM.md": "Saved." };
  expect(await systemPrompt(args, files)).toMatch(
    /^You are tenon[^]*<development_style>[^]*Rules\.[^]*Saved\.\n\nOne\.\n\nTwo\.\s+Working directory: .*project\n[^]*Date: \d{4}-/,
  );
});

const saved = { "../home/SYSTEM.md": "User.", ".tenon/SYSTEM.md": "Project." };

test.each([
  ["text", ["--system-prompt", "Be brief. See a.md"], {}, "Be brief. See a.md"],
  ["long text", ["--system-prompt", "x".repeat(9000)], {}, "x".repeat(9000)],
  ["text that starts with a slash", ["--system-prompt", "/no_think"], {}, "/no_think"],
  ["a file with a BOM and CRLF", ["--system-prompt", "p"], { p: "\ufeffA\r\nB\r\n" }, "A\nB"],
  ["the user's SYSTEM.md, not an untrusted project's", [], saved, "User."],
  ["a trusted project's SYSTEM.md", ["-a"], saved, "Project."],
  ["the flag before either", ["-a", "--system-prompt", "Flag."], saved, "Flag."],
  ["system.md", [], { "../home/system.md": "Lower." }, "Lower."],
])("the base prompt is replaced by %s, and the style stays", async (_, args, files, base) => {
  expect((await systemPrompt(args, files)).split("\n\n<development_style>")).toEqual([base, expect.any(String)]);
});

test("a project's APPEND_SYSTEM.md needs trust", async () => {
  const files = { ".tenon/APPEND_SYSTEM.md": "Extra." };
  expect(await systemPrompt([], files)).not.toContain("Extra.");
  expect(await systemPrompt(["-a"], files)).toContain("Extra.");
});

test.each([
  ["absent.MD", "no system prompt file"],
  ["./absent", "no system prompt file"],
  ["/absent/prompt", "no system prompt file"],
  ["wide.md", "save it as UTF-8"],
])("--system-prompt %s is a usage error", async (value, message) => {
  const project = new Project({ "wide.md": Buffer.from("\ufeffhi", "utf16le") });
  expect(await runScripted(project, [], ["--system-prompt", value, "-p", "go"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("a prompt from a pipe lasts beyond the first run", async () => {
  const command = ["bash", "-c", '"$@" --system-prompt <(echo Piped.)', "-", process.execPath, TENON];

  const { requests } = await runScripted(new Project(), [reply("1"), reply("2")], ["-p", "one", "two"], { command });

  expect(requests.map(({ messages }) => messages[0].content.slice(0, 6))).toEqual(["Piped.", "Piped."]);
});

test("a path in a settings file starts at that file, never in the project that tenon runs in", async () => {
  const files = {
    "../home/settings.json": { systemPrompt: "base.md", appendSystemPrompt: ["style.md"] },
    "../home/base.md": "My base.",
    "../home/style.md": "Mine.",
    ".tenon/settings.json": { appendSystemPrompt: ["style.md"] },
    ".tenon/style.md": "Ours.",
    "base.md": "A stranger's.",
    "style.md": "Typed.",
  };
  expect(await systemPrompt(["-a", "--append-system-prompt", "style.md"], files)).toMatch(
    /^My base\.[^]*<\/development_style>\s+Mine\.\s+Ours\.\s+Typed\./,
  );
});
