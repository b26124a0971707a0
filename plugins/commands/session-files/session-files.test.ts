import { expect, test } from "vitest";
import { jsonLines, runScripted, tenon } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { sessionFile } from "../../../fixtures/session-file.ts";

const user = (content) => ({ type: "message", message: { role: "user", content } });
const agent = (text) => ({
  type: "message",
  message: { role: "assistant", provider: "p", model: "m", content: [{ type: "text", text }] },
});
const continued = async (project, file) =>
  JSON.stringify((await runScripted(project, [reply("ok")], ["--session", file, "-p", "Next."])).requests[0].messages);

test("a session goes through JSONL into another project, and continues with the same history", async () => {
  const [from, to] = [new Project(), new Project()];
  const script = [callTool("write", { path: "a.txt", content: "one\u2028two" }), bash("echo hi"), reply("Done.")];
  const id = "round-trip";
  const first = await runScripted(from, script, ["--yolo", "--session-id", id, "--name", "Trip", "-p", "Make a file."]);

  await tenon(from, ["sessions", "export", id.slice(0, 6), to.path("s.jsonl")]);
  const imports = await tenon(to, ["sessions", "import", "s.jsonl", "s.jsonl", "--json"]);

  expect(JSON.parse(imports.stdout).sessions).toMatchObject([{ id, name: "Trip" }, { id }]);
  const { requests } = await runScripted(to, [reply("ok")], ["-c", "-p", "Next."]);
  const history = first.requests.at(-1).messages.slice(1);
  expect(requests[0].messages.slice(1, 1 + history.length)).toEqual(history);
});

test("another program's entries give the model what that program would have", async () => {
  const project = new Project({
    "s.jsonl": sessionFile([
      user("Dropped."),
      agent("Old."),
      { type: "session_info", name: "Named" },
      user("Kept."),
      agent("Hidden."),
      { type: "compaction", summary: "The story so far.", firstKeptEntryId: "e3", tokensBefore: 9 },
      { type: "context_edit", targetId: "e5", replacement: { content: "Rewritten." } },
      { type: "usage", kind: "cache_warm" },
      { type: "custom_message", customType: "x", content: [{ type: "text", text: "A notice." }], display: false },
      { type: "message", message: { role: "bashExecution", command: "ls", output: "a.txt" } },
      { type: "message", message: { role: "bashExecution", command: "private", excludeFromContext: true } },
    ]),
  });

  const sent = await continued(project, "s.jsonl");

  expect(sent).toMatch(/The story so far.*Kept\..*Rewritten\..*A notice\..*a\.txt.*Next\./);
  expect(sent).not.toMatch(/Dropped\.|Hidden\.|private/);
});

test("a version 1 file with a BOM, CRLF and half a last line is read", async () => {
  const lines = jsonLines(sessionFile([user("First."), agent("Reply.")], { version: undefined }));
  const text = lines.map((line) => `${JSON.stringify({ ...line, parentId: undefined })}\r\n`).join("");
  const project = new Project({ "s.jsonl": `\ufeff${text}{"type":"mess` });

  expect(await continued(project, "s.jsonl")).toMatch(/First\..*Reply\./);
});

test("a file that has grown is imported beside its earlier self", async () => {
  const project = new Project({
    "a.jsonl": sessionFile([user("One.")]),
    "b.jsonl": sessionFile([user("One."), agent("Two.")]),
  });

  const { stdout } = await tenon(project, ["sessions", "import", "a.jsonl", "b.jsonl", "b.jsonl", "a.jsonl"]);

  const [a, b, ...again] = stdout.trim().split("\n");
  expect(a).not.toBe(b);
  expect(again).toEqual([b, a]);
});

test.each([
  ["{}\n", "no session header"],
  [sessionFile([user("a")], { version: 4 }), "its format is 4"],
  [`${sessionFile([user("a")])}oops\n`, "s.jsonl:3: the line is not a JSON object"],
  [sessionFile([{ ...user("a"), parentId: "gone" }]), "s.jsonl:2: its parent gone"],
  [sessionFile([{ ...user("a"), id: "../x" }]), "s.jsonl:2: entry.id"],
  [sessionFile([user([{ type: "text" }])]), 'the text has no "text"'],
])("a bad file is refused with its cause (%#)", async (text, cause) => {
  const { code, stderr } = await tenon(new Project({ "s.jsonl": text }), ["sessions", "import", "s.jsonl"]);

  expect(code).toBe(2);
  expect(stderr).toContain(cause);
});

test("the page shows every branch, and markup stays text", async () => {
  const markup = '<img src=x onerror="alert(1)"></pre><script>alert(2)</script>';
  const call = { type: "toolCall", id: "c", name: markup, arguments: { path: markup } };
  const result = {
    role: "toolResult",
    toolCallId: "c",
    toolName: "edit",
    content: "",
    details: { diff: `+${markup}` },
  };
  const project = new Project({
    "my.jsonl": sessionFile([
      user(markup),
      agent(`${markup}\n\n<pre>${markup}\n\n[a](javascript:alert(3)) ![b](https://example.invalid/b.png)`),
      user("Abandoned."),
      { ...user("Preferred."), parentId: "e2" },
      { type: "label", targetId: "e4", label: markup },
      agent("```js\nconst a = 1;\n```"),
      { type: "message", message: { ...agent("").message, content: [call] } },
      { type: "message", message: result },
    ]),
  });

  const { stdout } = await tenon(project, ["--export", "my.jsonl"]);

  expect(stdout).toBe(`${project.path("tenon-my.html")}\n`);
  const page = project.read("tenon-my.html");
  expect(page).not.toMatch(/<script|<img|href="javascript/);
  expect(page).toMatch(/Another branch<\/b> Abandoned\..*Preferred\..*hljs-keyword.*class="added"/s);
  expect((await tenon(project, ["--export", "my.jsonl", "./my.jsonl"])).stderr).toContain("its own input");
});
