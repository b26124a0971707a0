// What 10 MCP servers with 500 tools add to the first request of `tenon -p`: its time from spawn, and its size.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { chatChunk } from "../../fixtures/model/wires/chat.ts";

const ROUNDS = Number(process.argv[2] ?? 41);
const [TENON, SERVER] = ["dist/tenon.js", "fixtures/mcp/stdio.mjs"].map((path) =>
  join(import.meta.dirname, "../..", path),
);
const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));

let arrival;
async function answer(request, response) {
  arrival = { at: performance.now(), bytes: (await buffer(request)).length };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`${chatChunk({ content: "Done." }, "stop")}data: [DONE]\n\n`);
}
const model = createServer((request, response) => void answer(request, response));
await once(model.listen(0, "127.0.0.1"), "listening");
const prompt = ["--base-url", `http://127.0.0.1:${model.address().port}/v1`, "--model", "scripted", "-p", "Go."];

function tenon(home, args) {
  const env = { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, home), TENON_FIND_LOCAL_SERVERS: "0" };
  const running = promisify(execFile)(process.execPath, [TENON, ...args], { cwd: join(root, "project"), env });
  running.child.stdin.end();
  return running;
}

const instructions = "Searches, reads and changes the records of one service. ".repeat(20);
const entry = { command: process.execPath, args: [SERVER, JSON.stringify({ count: 50, instructions })] };
// Both ways of finding tools are on, which is the larger request.
const mcpServers = Object.fromEntries(
  Array.from({ length: 10 }, (_, index) => [
    `server-${index}`,
    { ...entry, exposure: index % 2 ? "deferred" : "codemode" },
  ]),
);
// The servers of `new` have never run; those of `cached` have.
const samples = { none: [], new: [], cached: [] };
for (const directory of ["project", ...Object.keys(samples)]) mkdirSync(join(root, directory));
for (const home of ["new", "cached"]) writeFileSync(join(root, home, "mcp.json"), JSON.stringify({ mcpServers }));
const { servers } = JSON.parse((await tenon("cached", ["mcp", "list", "--json"])).stdout);
console.log(`${servers.length} servers, ${servers.flatMap(({ tools }) => tools).length} tools`);

for (let round = -3; round < ROUNDS; round++) {
  for (const [home, runs] of Object.entries(samples)) {
    const start = performance.now();
    const { stderr } = await tenon(home, prompt);
    if (round === 0 && stderr.includes("warning")) console.log(stderr.trim());
    if (round >= 0) runs.push({ ms: arrival.at - start, bytes: arrival.bytes });
  }
}
const at = (runs, share) => runs.map(({ ms }) => ms).toSorted((a, b) => a - b)[Math.floor(runs.length * share)];
for (const [home, runs] of Object.entries(samples)) {
  const cell = (share) =>
    `${at(runs, share).toFixed(1)} ms (${(at(runs, share) / at(samples.none, share)).toFixed(2)}x)`;
  console.log(
    `${home.padEnd(7)} fastest ${cell(0)}, median ${cell(0.5)}, +${runs[0].bytes - samples.none[0].bytes} bytes`,
  );
}
model.close();
rmSync(root, { recursive: true });
