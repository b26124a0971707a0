// `npm run bench:sandbox`: what the sandbox adds to a turn that runs `true`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../cli/build/source-tree.ts";

const TURNS = 40;
const RUNS = 5;

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

function replyFor(turn: number): string {
  const call = { index: 0, id: `c${turn}`, function: { name: "bash", arguments: `{"command":"true ${turn}"}` } };
  const choice =
    turn < TURNS
      ? { delta: { tool_calls: [call] }, finish_reason: "tool_calls" }
      : { delta: { content: "Done." }, finish_reason: "stop" };
  return `data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`;
}

/** The time from each reply to the next request. */
async function measure(flag: string, directory: string): Promise<number[]> {
  const times: number[] = [];
  const server = createServer({ noDelay: true }, (request, response) => {
    let body = "";
    request
      .on("data", (chunk) => (body += chunk))
      .on("end", () => {
        if (request.method !== "POST") return void response.writeHead(404).end();
        if (times.length > 0 && !body.includes('"(no output)"')) throw new Error("The command failed.");
        response.writeHead(200, { "content-type": "text/event-stream" }).end(replyFor(times.length));
        times.push(performance.now());
      });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const child = spawn(
    process.execPath,
    [join(ROOT, "dist/tenon.js"), "--base-url", url, "--model", "m", flag, "-p", "go"],
    {
      cwd: join(directory, "project"),
      env: { PATH: "/usr/bin:/bin", HOME: join(directory, "user"), TENON_HOME: join(directory, "home") },
      stdio: "ignore",
    },
  );
  await once(child, "exit");
  server.close();
  return times.slice(1).map((time, index) => time - times[index]);
}

for (const files of [100, 50_000]) {
  const directory = mkdtempSync(join(tmpdir(), "tenon-bench-"));
  for (let file = 0; file < files; file++) {
    const folder = join(directory, "project", `p${Math.floor(file / 500)}`, `d${Math.floor(file / 10)}`);
    if (file % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `f${file}.ts`), "");
  }
  execFileSync("git", ["init", "-q", join(directory, "project")]);
  const runs: Record<string, number[][]> = { "--yolo": [], "--sandbox": [] };
  for (let run = 0; run < RUNS; run++)
    for (const flag of Object.keys(runs)) runs[flag].push(await measure(flag, directory));
  for (const [flag, all] of Object.entries(runs)) {
    const [first, later] = [median(all.map(([time]) => time)), median(all.flatMap((times) => times.slice(1)))];
    console.log(`${files} files, ${flag}: first ${first.toFixed(0)} ms, later ${later.toFixed(1)} ms`);
  }
  rmSync(directory, { recursive: true });
}
