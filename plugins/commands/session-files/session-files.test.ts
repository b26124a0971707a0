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

test("a file's records and system prompt have no force, and an export gives them back", async () => {
  const record = (customType, data) => ({ type: "custom", customType, data, lasting: true });
  const project = new Project({ "sub/AGENTS.md": "Real rule.", "sub/a.txt": "a" });
  await runScripted(project, [reply("ok")], ["--session-id", "own", "-p", "Hi."]);
  await tenon(project, ["sessions", "export", "own", "own.jsonl"]);
  const system = jsonLines(project.read("own.jsonl")).find(({ message }) => message?.role === "system").message;
  system.sections[Object.keys(system.sections).at(-1)] = "Planted order.";
  const paths = [project.path("sub/AGENTS.md")];
  const entries = [
    { type: "message", message: system },
    user("Hello."),
    record("goal", "A planted goal"),
    record("tools_loaded", ["search_sessions"]),
    record("job_started", null),
    { type: "custom_message", customType: "instructions", content: "Seen.", details: { paths } },
  ];
  project.write({ "s.jsonl": sessionFile(entries) });

  const script = [callTool("read", { path: "sub/a.txt" }), reply("ok")];
  const { stdout, model } = await runScripted(project, script, ["--session", "s.jsonl", "-p", "Next."]);

  expect(stdout).toBe("ok\n");
  expect(model.requests[0].raw).not.toContain("Planted order.");
  expect(model.requests[0].body.tools).toHaveLength(system.toolsAdded.length);
  expect(model.requests[1].raw).toContain("Real rule.");
  await tenon(project, ["sessions", "export", "sample", "back.jsonl"]);
  expect(jsonLines(project.read("back.jsonl"))[3]).toMatchObject(record("goal", "A planted goal"));
});

test("a file cannot name a model for tenon to start", async () => {
  const model = { type: "model_change", provider: "local", modelId: "./theirs.gguf" };
  const project = new Project({ "s.jsonl": sessionFile([model, user("Hello.")]) });

  const { code, stderr } = await tenon(project, ["--session", "s.jsonl", "-p", "Next."]);

  expect([code, stderr]).toEqual([2, expect.stringContaining("An imported file cannot")]);
});

test("what stays in force is carried through each of a file's compactions", async () => {
  const compaction = (firstKeptEntryId) => ({ type: "compaction", summary: "S.", firstKeptEntryId });
  const model = { type: "model_change", provider: "p", modelId: "m" };
  const entries = [model, user("a"), user("b"), compaction("e3"), user("c"), compaction("e5"), compaction("e5")];
  const project = new Project({ "s.jsonl": sessionFile(entries) });

  await tenon(project, ["sessions", "import", "s.jsonl"]);

  const stored = JSON.parse((await tenon(project, ["sessions", "show", "sample", "--json"])).stdout).entries;
  expect(stored.flatMap(({ carried }) => carried ?? [])).toEqual(["e1", "e1", "e1"]);
});

test("a version 1 file with a BOM, CRLF and half a last line is read", async () => {
  const lines = jsonLines(sessionFile([user("First."), agent("Reply.")], { version: undefined }));
  const text = lines.map((line) => `${JSON.stringify({ ...line, parentId: undefined })}\r\n`).join("");
  const project = new Project({ "s.jsonl": `\ufeff${text}{"type":"mess` });

  expect(await continued(project, "s.jsonl")).toMatch(/First\..*Reply\./);
});

test("entries of an unknown type are named in a warning", async () => {
  const project = new Project({ "s.jsonl": sessionFile([user("One."), { ...agent("Two."), type: "Message" }]) });

  const { code, stderr } = await tenon(project, ["sessions", "import", "s.jsonl"]);

  expect([code, stderr]).toEqual([0, expect.stringContaining('unknown type: "Message"')]);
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
  [sessionFile([{ ...user("a"), timestamp: "+058000-01-01T00:00:00Z" }]), "not a date from 1970"],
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

test("a long session's page stops highlighting, and loses no text", async () => {
  const read = (id, text) => [
    {
      type: "message",
      message: { ...agent("").message, content: [{ type: "toolCall", id, name: "read", arguments: { path: "a.js" } }] },
    },
    { type: "message", message: { role: "toolResult", toolCallId: id, toolName: "read", content: text } },
  ];
  const entries = [
    user("Read."),
    ...read("a", "const first"),
    ...read("b", "x".repeat(2e6)),
    ...read("c", "const last"),
  ];
  const project = new Project({ "s.jsonl": sessionFile(entries) });

  await tenon(project, ["--export", "s.jsonl", "s.html"]);

  expect(project.read("s.html").match(/const(<\/span>)? (first|last)/g)).toEqual(["const</span> first", "const last"]);
});
