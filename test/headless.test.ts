import { describe, expect, test } from "vitest";
import { compatibleModel } from "../fixtures/boot.ts";
import { jsonLines, launch, launchScripted, processesOf, runScripted, tenon, TENON } from "../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../fixtures/model/script.ts";
import { startModel } from "../fixtures/model/server.ts";
import { Project } from "../fixtures/project.ts";

const OK = [reply("ok")];
const WRITE = callTool("write", { path: "out.txt", content: "x" });
const OPEN = { stdin: { open: true } };
const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

const run = (script, args, options, files) => runScripted(new Project(files), script, args, options);
const promptOf = ({ body }) => body.messages.at(-1).content;
const has = (text) => expect.stringContaining(text);

describe("input", () => {
  test.each([
    ["in front of the prompt", ["go"], "\ufeffdiff\r\nmore\r\n", "diff\nmore\n\ngo"],
    ["as the whole prompt", [], "question", "question"],
    ["empty", ["go"], "", "go"],
  ])("piped, %s", async (_, args, stdin, expected) => {
    const { stderr, model } = await run(OK, ["-p", ...args], { stdin });

    expect([promptOf(model.requests[0]), stderr]).toEqual([expected, ""]);
  });

  test("an idle open pipe is ignored after a short wait, with a warning", async () => {
    expect(await run(OK, ["--set", "headless.stdinWaitMs=20", "-p", "go"], OPEN)).toMatchObject({
      code: 0,
      stdout: "ok\n",
      stderr: has("Add -"),
    });
  });

  test.each([
    ["that has begun", ["--set", "headless.stdinWaitMs=400"], "early "],
    ["named by -", ["--set", "headless.stdinWaitMs=0", "-"], ""],
  ])("a slow pipe %s is read to its end", async (_, args, early) => {
    const project = new Project();
    const { child, model, done } = await launchScripted(project, OK, ["-p", ...args, "go"], OPEN);
    child.stdin.write(early);
    await expect.poll(() => project.exists("../home/sessions/locks")).toBe(true);
    await new Promise((resolve) => setTimeout(resolve, 600));
    child.stdin.end("late");
    await done;

    expect(promptOf(model.requests[0])).toBe(`${early}late\ngo`);
  });

  test("@file attaches text and images, and a BOM and CRLF change nothing", async () => {
    const project = new Project({ "a b.txt": "\ufeffone\r\ntwo\r\n", "dot.png": PNG });
    const { model } = await runScripted(project, OK, ["-p", "@a b.txt", "@team asked", "@dot.png"]);

    expect(promptOf(model.requests[0])).toMatchObject([
      { text: `<file path="${project.path("a b.txt")}">\none\ntwo\n</file>` },
      { text: has("dot.png") },
      { image_url: { url: has("data:image/png;base64,") } },
      { text: "@team asked" },
    ]);
  });

  test.each([
    [["@missing", "go"], "no such file"],
    [["@.", "go"], "a directory"],
    [["@binary", "go"], "not UTF-8"],
    [[" "], "no prompt"],
    [["--timeout", "soon", "go"], "--timeout"],
    [["--timeout", "0", "go"], "--timeout"],
    [["--output-schema", "missing", "go"], "There is no file"],
    [["--output-schema", "bad.json", "go"], "--output-schema"],
  ])("%j is exit 2", async (args, reason) => {
    const files = { binary: Buffer.from([1, 0, 2]), "bad.json": { type: "nothing" } };

    expect(await run([], ["-p", ...args], {}, files)).toMatchObject({ code: 2, stdout: "", stderr: has(reason) });
  });

  test("several prompts run in turn, until one fails", async () => {
    const both = await run([reply("a"), reply("b")], ["-p", "one", "two"]);
    const stopped = await run([reply("a"), failWith(400, "No")], ["-p", "one", "two", "three"]);

    expect([both.stdout, both.model.requests.map(promptOf)]).toEqual(["b\n", ["one", "two"]]);
    expect([stopped.code, stopped.stdout, stopped.requests.length]).toEqual([1, "", 2]);
  });
});

describe("JSON events", () => {
  test("come in order with their fields, after the header", async () => {
    const project = new Project();
    const script = [{ ...WRITE, thinking: "Hm" }, reply("a\u2028b")];
    const { code, stdout, stderr } = await runScripted(project, script, ["--mode", "json", "--session-id", "s", "go"]);

    expect([code, stderr]).toEqual([0, ""]);
    const [header, ...events] = jsonLines(stdout);
    expect(header).toEqual({
      type: "session",
      version: 3,
      id: "s",
      cwd: project.cwd,
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
    });
    const label = ({ type, message, assistantMessageEvent: step }) =>
      step?.type ?? (type.startsWith("message") ? `${type}:${message.role}` : type);
    expect(events.map(label).filter((name, at, all) => name !== all[at - 1])).toEqual(
      `agent_start turn_start entry_appended message_start:system message_end:system message_start:user message_end:user
       message_start:assistant thinking_start thinking_delta thinking_end toolcall_start toolcall_delta toolcall_end message_end:assistant
       tool_execution_start tool_execution_end message_start:toolResult message_end:toolResult turn_end
       turn_start message_start:assistant text_start text_delta text_end message_end:assistant turn_end agent_end agent_settled`.split(
        /\s+/,
      ),
    );
    const call = { toolCallId: "call_0_0", toolName: "write" };
    const usage = { input: 60, output: 10, cacheRead: 40, cacheWrite: 0, totalTokens: 110, cost: { total: 0 } };
    expect(Object.fromEntries(events.map((event) => [label(event), event]))).toMatchObject({
      toolcall_start: {
        type: "message_update",
        usage: {},
        assistantMessageEvent: { contentIndex: 1, id: "call_0_0", toolName: "write" },
      },
      text_end: { assistantMessageEvent: { contentIndex: 0, content: "a\u2028b" } },
      tool_execution_start: { ...call, args: { path: "out.txt" } },
      tool_execution_end: { ...call, isError: false, result: { content: [{ type: "text" }], details: {} } },
      turn_end: {
        toolResults: [],
        message: { model: "scripted", stopReason: "stop", usage, timestamp: expect.any(Number) },
      },
      agent_end: { willRetry: false, messages: { length: 5 } },
      agent_settled: { aborted: false },
    });
  });

  test("are all that stdout holds, though a plugin prints", async () => {
    const files = {
      "noisy.ts": `export default () => { console.log("noise 1"); process.stdout.write("noise 2\\n"); };`,
    };
    const { stdout, stderr } = await run(OK, ["-e", "./noisy.ts", "--mode", "json", "go"], {}, files);

    expect([jsonLines(stdout).at(-1).type, stderr]).toEqual(["agent_settled", "noise 1\nnoise 2\n"]);
  });
});

describe("progress and the summary", () => {
  test("calls and their failures go to stderr, unless --quiet", async () => {
    const script = [bash("echo hi; exit 3"), ...OK];

    expect(await run(script, ["--yolo", "-p", "go"])).toMatchObject({
      code: 0,
      stdout: "ok\n",
      stderr: "> bash echo hi; exit 3\n! bash: Exit code 3.\n",
    });
    expect(await run(script, ["--yolo", "--quiet", "-p", "go"])).toMatchObject({ stdout: "ok\n", stderr: "" });
  });

  test("--display ndjson sends notifications to stderr", async () => {
    const { stdout, stderr } = await run([WRITE, ...OK], ["--display", "ndjson", "--session-id", "s", "-p", "go"]);

    expect(stdout).toBe("ok\n");
    const notes = jsonLines(stderr);
    expect(notes.map(({ method }) => method).join(" ")).toBe(
      "tool/started tool/completed usage result/delta usage result/final",
    );
    expect(notes.at(-1)).toEqual({
      jsonrpc: "2.0",
      method: "result/final",
      params: { sessionId: "s", turnId: "turn-1", text: "ok" },
    });
  });

  test("--summary-json is the only thing on stdout, even when the run never starts", async () => {
    const done = await run([WRITE, ...OK], ["--summary-json", "-p", "go"]);
    const failed = await run([], ["--summary-json", "-p", "@missing"]);

    expect(JSON.parse(done.stdout)).toMatchObject({
      status: "done",
      reply: "ok",
      changedFiles: ["out.txt"],
      usage: { totalTokens: 220 },
      turns: 2,
      error: null,
    });
    expect(JSON.parse(failed.stdout)).toMatchObject({
      status: "failed",
      sessionId: null,
      error: { code: "bad_attachment" },
    });
  });

  test.each([
    ["answer_cut_off", [{ text: "Half", stop: "length" }], []],
    ["call_refused", [bash("touch x"), ...OK], ["--permission-mode", "ask"]],
    ["timeout", [() => {}], ["--timeout", "300ms"]],
    ["job_timeout", [bash("sleep 300", { background: true }), ...OK], ["--yes", "--set", "headless.jobWaitMs=20"]],
  ])("%s is exit 1, and leaves no process", async (code, script, args) => {
    const project = new Project();
    const result = await runScripted(project, script, [...args, "--mode", "json", "--summary-json", "go"]);

    expect([result.code, jsonLines(result.stdout).at(-1)]).toMatchObject([1, { status: "failed", error: { code } }]);
    await expect.poll(() => processesOf(project)).toEqual([]);
  });

  test("--timeout also ends the wait for input", async () => {
    expect(await run([], ["--timeout", "0.2", "-p", "-"], OPEN)).toMatchObject({ code: 1, stderr: has("--timeout") });
  });

  test("Ctrl+C is exit 130, and the summary says so", async () => {
    const { child, model, done } = await launchScripted(new Project(), [() => {}], ["--summary-json", "-p", "go"]);
    await expect.poll(() => model.requests).toHaveLength(1);
    child.kill("SIGINT");

    const { code, stdout } = await done;
    expect([code, JSON.parse(stdout).status]).toEqual([130, "interrupted"]);
  });
});

describe("--output-schema", () => {
  const files = { "s.json": '\ufeff{"type":"object",\r\n"required":["n"],"properties":{"n":{"type":"integer"}}}' };
  const ask = (...texts) => run(texts.map(reply), ["--output-schema", "s.json", "-p", "go"], {}, files);

  test("has the model correct its answer, and prints one line of JSON", async () => {
    const { code, stdout, requests, model } = await ask(
      '{"n":"1"}',
      'Here:\n```json\n{\n  "n": 12345678901234567890\n}\n```',
    );

    expect([code, stdout]).toEqual([0, '{"n": 12345678901234567890}\n']);
    expect(requests[0].messages[0].content).toContain('"required":["n"]');
    expect(promptOf(model.requests[1])).toContain("integer");
  });

  test("prints nothing if the third answer does not fit either", async () => {
    expect(await ask("no", "{}", "[]")).toMatchObject({ code: 1, stdout: "", stderr: has("does not fit") });
  });
});

describe("stdout", () => {
  const long = "0123456789".repeat(30_000);

  test.each(["text", "json"])("that is closed ends the run quietly with 141 (%s)", async (mode) => {
    const { child, done } = await launchScripted(new Project(), OK, ["--mode", mode, "-p", "go"]);
    child.stdout.destroy();

    expect(await done).toMatchObject({ code: 141, stderr: "" });
  });

  test("that is slow holds up the next request, and loses nothing", async () => {
    const project = new Project();
    const model = await startModel([{ ...WRITE, text: long }, ...OK]);
    const { child, done } = launch(project, [...compatibleModel(model.baseUrl), "--mode", "json", "go"]);
    child.stdout.pause();
    await expect.poll(() => project.exists("out.txt")).toBe(true);
    await new Promise((resolve) => setTimeout(resolve, 300));
    expect(model.requests).toHaveLength(1);
    child.stdout.resume();

    const events = jsonLines((await done).stdout);
    expect(
      events.map(({ assistantMessageEvent: step }) => (step?.type === "text_delta" ? step.delta : "")).join(""),
    ).toBe(`${long}ok`);
  });

  const hostile = "a\u001b[2J\u001b]52;c;aGk=\u0007b\rc\u009b2Jd";

  test("that is a pipe gets the answer as it is", async () => {
    expect((await run([reply(hostile + long)], ["-p", "go"])).stdout).toBe(`${hostile}${long}\n`);
  });

  test.each(["-p", "--mode json", "-p --summary-json", "-p --display ndjson"])(
    "that is a terminal gets no control characters (%s)",
    async (flags) => {
      const model = await startModel([callTool("read", { path: hostile }), reply(`${hostile} THE END`)]);
      const line = [process.execPath, TENON, ...compatibleModel(model.baseUrl), flags, "go"].join(" ");

      const { code, stdout } = await tenon(new Project(), ["-qec", line, "/dev/null"], { command: ["script"] });

      expect([code, stdout]).toEqual([0, has("THE END")]);
      expect(stdout.replaceAll("\r\n", "").match(/\p{Cc}/gu)).toBeNull();
    },
  );
});
