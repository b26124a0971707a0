// `npm run bench:wires`: what one turn costs tenon on each wire format, as the history grows to 4 MB.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../cli/build/source-tree.ts";
import { callTool, reply, type Wire } from "../../fixtures/model/script.ts";

const TURNS = 200;
const RUNS = 7;
const FILE = `${'export const value = compute("item"); //'.padEnd(79, " note")}\n`.repeat(250);

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The time from the end of each reply to the end of the next request. The server parses nothing. */
async function measure(wire: Wire, directory: string): Promise<number[]> {
  const replies = Array.from({ length: TURNS + 1 }, (_, turn) =>
    Buffer.concat(
      wire
        .encode(turn < TURNS ? callTool("read", { path: "f.txt" }) : reply("Done."), turn)
        .map((event) => Buffer.from(event)),
    ),
  );
  const turns: number[] = [];
  let answeredAt: number | undefined;
  const server = createServer({ noDelay: true }, (request, response) => {
    request.resume().on("end", () => {
      if (!wire.handles(request.url)) return void response.end(JSON.stringify(wire.sideRoute?.(request.url) ?? {}));
      if (answeredAt !== undefined) turns.push(performance.now() - answeredAt);
      response.writeHead(200, { "content-type": wire.contentType }).end(replies.shift());
      answeredAt = performance.now();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const args = [
    join(ROOT, "dist/tenon.js"),
    ...wire.modelArgs(origin),
    "--context-window",
    "100000000",
    "--quiet",
    "-p",
    "Go.",
  ];
  const env = { PATH: process.env.PATH, HOME: directory, TENON_HOME: join(directory, "home") };
  const [code] = await once(
    spawn(process.execPath, args, { cwd: directory, env, stdio: ["ignore", "ignore", "inherit"] }),
    "exit",
  );
  server.close();
  if (code !== 0 || turns.length !== TURNS)
    throw new Error(`${wire.api} exited with ${code} after ${turns.length} turns.`);
  return turns;
}

const folder = join(ROOT, "fixtures/model/wires");
const wires: Wire[] = await Promise.all(
  readdirSync(folder).map(async (name) => (await import(join(folder, name))).wire),
);
const directory = mkdtempSync(join(tmpdir(), "tenon-bench-"));
writeFileSync(join(directory, "f.txt"), FILE);
const samples = new Map(wires.map((wire): [Wire, number[][]] => [wire, []]));
try {
  for (let run = 0; run < RUNS; run++) for (const [wire, runs] of samples) runs.push(await measure(wire, directory));
} finally {
  rmSync(directory, { recursive: true });
}

const rows = [...samples].map(([{ api }, runs]) => ({
  api,
  turnMs: median(runs.map(median)),
  last20Ms: median(runs.map((turns) => median(turns.slice(-20)))),
}));
const chat = rows.find(({ api }) => api === "openai-completions");
console.table(
  rows.map(({ api, turnMs, last20Ms }) => ({
    api,
    "ms a turn": +turnMs.toFixed(2),
    "last 20": +last20Ms.toFixed(2),
    "against chat": +(turnMs / chat.turnMs).toFixed(2),
  })),
);
