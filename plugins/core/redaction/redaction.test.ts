import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, runScripted } from "../../../fixtures/cli.ts";
import { bash, callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { MARKER, Secrets } from "./secrets.ts";

const [GIVEN, IN_ENV, STORED, HEADER] = ["given-7Hq2Lm9x", "env-4Zp8/Wc1vB", "stored-5Ty3Nd6k", "header-8Rb2Jf7s"];
const env = { GROQ_API_KEY: IN_ENV, GATEWAY: HEADER };

/** Leaves out the keys' own file, and the checkpoints, which copy the workspace as it is. */
function filesIn(home: string): string {
  return readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "auth.json" && !entry.parentPath.includes("/checkpoints"))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");
}

test("a stream is redacted as its whole would be, however it is cut", () => {
  const keys = ["s1k2-s1k2-Xy9s", "s1k2-s1k2-Xy9s-longer7", "other/Key-42"];
  const secrets = new Secrets();
  for (const key of keys) secrets.add(key);
  const pieces = fc.array(fc.constantFrom(...keys, "s", "s1k2-", "é😀", "\n", "other/"), { maxLength: 12 });
  const property = fc.property(pieces, fc.array(fc.integer({ min: 1, max: 25 })), (parts, sizes) => {
    const [bytes, stream, out] = [Buffer.from(parts.join("")), secrets.stream(), []];
    let at = 0;
    for (const size of [...sizes, bytes.length]) out.push(stream.write(bytes.subarray(at, (at += size))));
    const text = Buffer.concat([...out, stream.end()]).toString();
    expect(text).toBe(secrets.redact(parts.join("")));
    for (const key of keys) expect(text).not.toContain(key);
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test.each(["ollama", "not-needed", "sk-no-key-required", "YOUR_API_KEY", "sk-xxxxxxxxxxxx"])(
  "%s is no secret",
  (value) => {
    const secrets = new Secrets();
    secrets.add(value);
    expect(secrets.redact(value)).toBe(value);
  },
);

test("no key reaches the disk, the output or the model", async () => {
  const project = new Project({
    ".env": `A=${GIVEN}\nB=${IN_ENV}\n`,
    "../home/auth.json": { openai: { type: "api_key", origin: "https://api.openai.com", key: STORED } },
    "../home/models.json": { providers: { xai: { headers: { "X-Api-Key": "${GATEWAY}" } } } },
  });
  const script = [
    bash('env; cat "$TENON_HOME/auth.json" .env; seq 20000'),
    bash("head -c 8 .env; sleep 0.3; tail -c +9 .env"),
    callTool("read", { path: ".env" }),
    callTool("edit", { path: ".env", edits: [{ oldText: "B=", newText: "C=" }] }),
    bash("env", { background: true }),
    ...Array.from({ length: 2 }, () => failWith(400, { error: { message: `Bad key ${GIVEN}` } }, { "x-echo": GIVEN })),
  ];
  const args = ["--api-key", GIVEN, "--yolo", "--debug", "--trace", "--mode", "json", `Mine is ${STORED}`];

  const { stdout, stderr, requests, model } = await runScripted(project, script, args, { env });

  expect(model.requests[0].headers.authorization).toBe(`Bearer ${GIVEN}`);
  expect(project.read(".env")).toBe(`A=${GIVEN}\nC=${IN_ENV}\n`);
  expect(stdout).toContain(`Bad key ${MARKER}`);
  for (const text of [filesIn(project.home), stdout, JSON.stringify(requests)]) {
    expect(text).toContain(`GROQ_API_KEY=${MARKER}`);
    for (const key of [GIVEN, IN_ENV, STORED, HEADER]) expect(text + stderr).not.toContain(key);
  }
});

test("output that a crash leaves behind holds no key", async () => {
  const project = new Project();
  const first = await launchScripted(
    project,
    [bash("echo key=$GROQ_API_KEY; sleep 60")],
    ["--yolo", "--mode", "json", "go"],
    { env },
  );
  await expect.poll(() => first.output.stdout).toContain("tool_execution_update");
  first.child.kill("SIGKILL");
  await first.done;
  expect(filesIn(project.home)).not.toContain(IN_ENV);

  const { requests } = await runScripted(project, [reply("ok")], ["-c", "-p", "again"]);

  expect(JSON.stringify(requests)).toContain(`key=${MARKER}`);
});

test.each([
  ["write", { path: ".env", content: `KEY=${MARKER}\nMORE=1\n` }],
  ["edit", { path: ".env", edits: [{ oldText: "KEY=", newText: `KEY=${MARKER}\n#` }] }],
  ["bash", { command: `echo 'KEY=${MARKER}' > .env` }],
])("%s cannot put the marker over a real key", async (tool, input) => {
  const { call, project } = await bootFixture({ files: { ".env": `KEY=${IN_ENV}\n` }, env, args: ["--yolo"] });
  expect((await call("read", { path: ".env" })).text).toContain(`KEY=${MARKER}`);

  expect((await call(tool, input)).details.refused.plugin).toBe("builtin:redaction");
  expect(project.read(".env")).toBe(`KEY=${IN_ENV}\n`);
});

test("a key in an instruction file reaches neither the model nor the log", async () => {
  const project = new Project({ "AGENTS.md": `Use ${IN_ENV}.`, "sub/AGENTS.md": `Also ${IN_ENV}.`, "sub/a": "a" });

  const { model } = await runScripted(project, [callTool("read", { path: "sub/a" }), reply("ok")], ["-p", "go"], {
    env,
  });

  expect(model.requests[1].raw.split(MARKER)).toHaveLength(3);
  expect(filesIn(project.home)).not.toContain(IN_ENV);
});
