// `npx jiti test/bench/checkpoints.ts`, after a build: what checkpoints add to a run's first change and to its end.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT } from "../../cli/build/source-tree.ts";
import { callTool, reply, type ScriptedReply } from "../../fixtures/model/script.ts";
import { wire } from "../../fixtures/model/wires/chat.ts";

const RUNS = 5;
const CALLS = {
  write: (run: number) => callTool("write", { path: "changed.txt", content: `${run}` }),
  bash: (run: number) => callTool("bash", { command: `echo ${run} > changed.txt` }),
};

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

function makeRepository(cwd: string, files: number): void {
  const git = (...args: string[]) =>
    execFileSync(
      "git",
      ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", ...args],
      { cwd },
    );
  mkdirSync(cwd);
  git("init", "-q");
  if (files === 0) return;
  for (let file = 0; file < files; file++) {
    const directory = join(cwd, `package-${Math.floor(file / 1000)}/module-${Math.floor(file / 20)}`);
    if (file % 20 === 0) mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, `file-${file}.ts`), `export const value = ${file};\n`.repeat(70));
  }
  writeFileSync(join(cwd, ".gitignore"), "dist/\n");
  git("-c", "core.bigFileThreshold=1", "add", ".");
  git("commit", "-qm", "Start");
}

/** Milliseconds from sending the call until its result arrives, and from the last reply until tenon exits. */
async function measure(cwd: string, home: string, call: ScriptedReply, enabled: boolean): Promise<number[]> {
  const replies = [call, reply("Done.")];
  const times: number[] = [];
  const server = createServer({ noDelay: true }, (request, response) => {
    request.resume().on("end", () => {
      if (!wire.handles(request.url)) return void response.end("{}");
      const events = wire.encode(replies[times.length], times.length).map((event) => Buffer.from(event));
      times.push(performance.now());
      response.writeHead(200, { "content-type": wire.contentType }).end(Buffer.concat(events));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const model = wire.modelArgs(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const args = [
    join(ROOT, "dist/tenon.js"),
    ...model,
    "--set",
    `checkpoints.enabled=${enabled}`,
    "--yolo",
    "--quiet",
    "-p",
    "Go.",
  ];
  const env = { PATH: process.env.PATH, HOME: home, TENON_HOME: home, TENON_FIND_LOCAL_SERVERS: "0" };
  const [code] = await once(
    spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "ignore", "inherit"] }),
    "exit",
  );
  const endedAt = performance.now();
  server.close();
  if (code !== 0 || times.length !== 2) throw new Error(`tenon exited with ${code} after ${times.length} requests.`);
  return [times[1] - times[0], endedAt - times[1]];
}

const scratch = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const rows = [];
try {
  for (const files of [0, 50_000]) {
    const cwd = join(scratch, `project-${files}`);
    makeRepository(cwd, files);
    // Files changed in the last two seconds are always read again.
    await sleep(2000);
    for (const [tool, call] of Object.entries(CALLS)) {
      const home = join(scratch, `home-${files}-${tool}`);
      await measure(cwd, home, call(-1), false);
      const added: number[][] = [];
      for (let run = 0; run <= RUNS; run++) {
        const off = await measure(cwd, home, call(2 * run), false);
        const on = await measure(cwd, home, call(2 * run + 1), true);
        added.push(on.map((ms, index) => Math.round(ms - off[index])));
      }
      const [[coldCall, coldEnd], ...warm] = added;
      const [warmCall, warmEnd] = [0, 1].map((index) => median(warm.map((sample) => sample[index])));
      rows.push({ files, tool, coldCall, coldEnd, warmCall, warmEnd });
    }
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
console.table(rows);
