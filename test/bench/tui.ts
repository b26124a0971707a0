// The terminal UI on a pseudo-terminal, with 5,000 messages loaded: the time from a key to its echo while an
// answer streams, and the CPU time used while idle. Needs Linux.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { spawn } from "@lydell/node-pty";
import { ROOT } from "../../cli/build/source-tree.ts";

const [MESSAGES, KEYS, KEY_GAP_MS, IDLE_MS] = [5000, 200, 37, 10_000];
const section = (n: number) =>
  `## Part ${n}\n\nThe **reader** takes \`chunk-${n}\` from the queue, checks it against the index, and hands it on — ${"so that nothing is read twice, ".repeat(4)}as planned.\n\n- one\n- two\n\n\`\`\`python\ndef part_${n}(rows):\n    return [r for r in rows if r.size > ${n}]\n\`\`\`\n\n| key | value |\n| - | - |\n| k | ${n} |\n\n`;

const SEEDER = `import { Agent } from "tenon/plugin-api/agent";
import { Frontends } from "tenon/plugin-api/cli";
import { NO_USAGE as usage } from "tenon/plugin-api/kit/usage";
export default (ctx) => void ctx.contribute(Frontends, "seed", { async run(scope) {
  const session = await (await scope.load(Agent)).open();
  const reply = { role: "assistant", api: "openai-chat", provider: "p", model: "m", usage, stopReason: "stop" };
  for (let n = 0; n < ${MESSAGES}; n++) {
    const content = [{ type: "text", text: n % 2 ? ${JSON.stringify(section(0))} : "Question " + n }];
    session.append({ type: "message", message: { ...(n % 2 ? reply : { role: "user" }), content, timestamp: 0 } });
  }
  await session.close();
} });`;

// With the argument "code", the answer is one code block that never ends.
const partOf = (n: number) =>
  process.argv[2] === "code"
    ? `${n === 1 ? "```ts\n" : ""}${`export const part${n} = (rows: Row[]) => rows.filter((row) => row.size > ${n}); // Part ${n}\n`.repeat(4)}`
    : section(n);

let isStreaming = false;
const server = createServer((request, response) => void request.resume().on("end", () => void stream(response)));
async function stream(response) {
  const send = (delta, finish_reason = null) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  isStreaming = true;
  for (let n = 1; isStreaming; n++) {
    for (const content of partOf(n).match(/[^]{1,10}/g)) await sleep(4, send({ content }));
  }
  send({ content: "Finished" }, "stop");
  response.end("data: [DONE]\n\n");
}
await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));

const cwd = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const env = {
  PATH: process.env.PATH,
  HOME: cwd,
  TENON_HOME: join(cwd, "home"),
  TENON_FIND_LOCAL_SERVERS: "0",
  TERM: "xterm-256color",
  COLORTERM: "truecolor",
};
const tenon = [
  join(ROOT, "dist/tenon.js"),
  "--base-url",
  `http://127.0.0.1:${server.address().port}/v1`,
  "--model",
  "m",
  "--context-window",
  "100000000",
  "--yolo",
];
writeFileSync(join(cwd, "seed.ts"), SEEDER);
spawnSync(process.execPath, [...tenon, "-e", "./seed.ts", "--frontend", "seed"], { cwd, env, stdio: "inherit" });

const cpuMs = (pid: number) => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;

async function measure(mode: string, cols: number, rows: number, idleSpells = 0) {
  const child = spawn(process.execPath, [...tenon, "-c", "--tui-mode", mode], { cwd, env, cols, rows });
  let output = "";
  let onOutput = () => {};
  child.onData((data) => ((output += data), onOutput()));
  async function answerTo(keys: string, expected: string) {
    output = "";
    const sentAt = performance.now();
    child.write(keys);
    await new Promise<void>((resolve) => (onOutput = () => output.includes(expected) && resolve()));
    return performance.now() - sentAt;
  }
  const loadMs = await answerTo("", "% context");
  await sleep(1000);
  await answerTo("go", " go ");
  await answerTo("\r", "steers");
  // The first request of a session encodes all of its messages.
  let sendingMs = 0;
  for (let typed = "z"; typed.length <= 10; typed += "z")
    sendingMs = Math.max(sendingMs, await answerTo("z", ` ${typed} `));
  await answerTo("\x15", "Part ");
  const times: number[] = [];
  for (let typed = ""; times.length < KEYS; await sleep(KEY_GAP_MS)) {
    const isFull = typed.length === 40;
    typed = isFull ? "q" : `${typed}q`;
    times.push(await answerTo(isFull ? "\x15q" : "q", ` ${typed} `));
  }
  isStreaming = false;
  await answerTo("\x15", "Finished");
  await sleep(1000);
  output = "";
  // The first spells hold one-off work: the search index, and V8's collections after it.
  const spells: number[] = [];
  while (spells.length < idleSpells) {
    const before = cpuMs(child.pid);
    await sleep(IDLE_MS);
    spells.push(+(cpuMs(child.pid) - before).toFixed(1));
  }
  const idle = idleSpells > 0 && { "idle CPU ms, each 10 s": spells.join(" "), "idle bytes": output.length };
  await new Promise((resolve) => (child.onExit(resolve), child.write("\x04")));
  const at = (share: number) => +times.toSorted((a, b) => a - b)[Math.ceil(share * KEYS) - 1].toFixed(1);
  return {
    mode,
    size: `${cols}x${rows}`,
    "load ms": Math.round(loadMs),
    "worst while sending": +sendingMs.toFixed(1),
    "echo median": at(0.5),
    p95: at(0.95),
    p99: at(0.99),
    worst: at(1),
    ...idle,
  };
}

console.table([
  await measure("fullscreen", 80, 24),
  await measure("fullscreen", 200, 50, 6),
  await measure("regular", 120, 40),
]);
server.close();
rmSync(cwd, { recursive: true });
