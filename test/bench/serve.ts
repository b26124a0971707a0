// Many streaming sessions through `tenon serve`, beside clients that leave or stop reading. Needs Linux.
// Arguments: seconds (300), clients (200), and the turns after which a client starts a new session (10).
// The model and the clients share this process, and so its clock.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Agent, createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createHistogram } from "node:perf_hooks";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import { chatChunk } from "../../fixtures/model/wires/chat.ts";

const [SECONDS = 300, SESSIONS = 200, TURNS = 10] = process.argv.slice(2).map(Number);
const [CHUNKS, CHUNK_MS] = [150, 33];
const latency = { request: createHistogram(), chunk: createHistogram() };
const record = (histogram, since) => histogram.record(Math.max(1, Math.round((performance.now() - since) * 1000)));
const sentAt = new Map();
const faults = [];

/** Each prompt is `<session> <turn>`. The reply names both in each chunk, with the time. */
async function answer(incoming, response) {
  const raw = await text(incoming);
  const prompts = [...raw.matchAll(/"role":"user","content":"([^"]*)"/g)].map(([, prompt]) => prompt);
  const [session, turn] = prompts.at(-1).split(" ");
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (session !== "rude") {
    record(latency.request, sentAt.get(session));
    if (prompts.length !== Number(turn) + 1 || prompts.some((prompt, index) => prompt !== `${session} ${index}`))
      faults.push(`${session} was sent a wrong history at turn ${turn}`);
  }
  for (let index = 0; index < CHUNKS && !response.destroyed; index++) {
    const content =
      session === "rude" ? "x".repeat(2000) : `${session}:${turn}:${index}@${performance.now().toFixed(1)} `;
    response.write(chatChunk({ content }));
    await sleep(CHUNK_MS);
  }
  response.end(`${chatChunk({}, "stop")}data: [DONE]\n\n`);
}
const model = createServer((incoming, response) => void answer(incoming, response));
await once(model.listen(0, "127.0.0.1"), "listening");

const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));
mkdirSync(join(root, "project"));
const flags = [
  "--base-url",
  `http://127.0.0.1:${model.address().port}/v1`,
  "--model",
  "scripted",
  "--context-window",
  "1000000",
];
const program = [...(process.env.BENCH_NODE_FLAGS?.split(" ") ?? []), join(import.meta.dirname, "../../dist/tenon.js")];
const server = spawn(process.execPath, [...program, "serve", "--port", "0", "--json", ...flags], {
  cwd: join(root, "project"),
  env: { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, "home"), TENON_FIND_LOCAL_SERVERS: "0" },
  stdio: ["ignore", "pipe", "inherit"],
});
const { url, token } = JSON.parse(String((await once(server.stdout, "data"))[0]));
const agent = new Agent({ keepAlive: true });

async function post(content, headers = {}) {
  const sent = request(`${url}/v1/chat/completions`, {
    method: "POST",
    agent,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  return (await once(sent.end(JSON.stringify({ stream: true, messages: [{ role: "user", content }] })), "response"))[0];
}

const end = performance.now() + SECONDS * 1000;

async function ask(session, turn) {
  sentAt.set(session, performance.now());
  let index = 0;
  for await (const line of linesOf(await post(`${session} ${turn}`, { "x-session-id": session }))) {
    const [, name, time] = /"content":"(\S+)@([\d.]+) "/.exec(line) ?? [];
    if (!name) continue;
    record(latency.chunk, Number(time));
    if (name !== `${session}:${turn}:${index++}`) faults.push(`${session} got ${name}`);
  }
  if (index !== CHUNKS) faults.push(`${session} got ${index} chunks at turn ${turn}`);
}

async function converse(client, delay) {
  await sleep(delay);
  let count = 0;
  for (; performance.now() < end; count++) await ask(`${client}-${Math.floor(count / TURNS)}`, count % TURNS);
  return count;
}

async function misbehave(stayMs) {
  while (performance.now() < end) {
    const response = (await post("rude 0")).pause().on("error", () => {});
    await sleep(stayMs);
    response.destroy();
  }
}

const memory = [];
const sampler = setInterval(() => {
  memory.push(Math.round(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1] / 1024));
}, SECONDS * 100);
const [turns] = await Promise.all([
  Promise.all(
    Array.from({ length: SESSIONS }, (_, index) => converse(`s${index}`, (index * CHUNKS * CHUNK_MS) / SESSIONS)),
  ),
  ...[1000, 2000, 3000, 20_000, 30_000].map((stayMs) => misbehave(Math.min(stayMs, SECONDS * 200))),
]);
clearInterval(sampler);
const [user, system] = readFileSync(`/proc/${server.pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
server.kill();
await once(server, "exit");

const replies = turns.reduce((sum, count) => sum + count);
const db = new Database(join(root, "home/sessions/sessions.db"), { readonly: true });
const stored = db
  .prepare(`SELECT count(*) FROM entries WHERE body LIKE '%"role":"assistant"%:${CHUNKS - 1}@%'`)
  .pluck()
  .get();
if (stored !== replies) faults.push(`${Number(stored)} of ${replies} replies were stored`);
console.log(
  `${SESSIONS} sessions, ${replies} replies, ${latency.chunk.count} chunks, ${faults.length} faults`,
  faults.slice(0, 5),
);
for (const [name, histogram] of Object.entries(latency)) {
  const at = (share) => (histogram.percentile(share) / 1000).toFixed(1);
  console.log(`added to a ${name}: median ${at(50)} ms, p99 ${at(99)} ms, most ${at(100)} ms`);
}
console.log(
  `memory at each tenth, in MiB: ${memory.join(" ")}; CPU ${Math.round((user + system) / SECONDS)}% of a core`,
);
agent.destroy();
model.close().closeAllConnections();
rmSync(root, { recursive: true, force: true });
process.exitCode = faults.length > 0 ? 1 : 0;
