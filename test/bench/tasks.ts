// `npm run bench:tasks`: scheduling in a graph of 1,000, and the memory and idle processor time of 32 live threads.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { ROOT } from "../../cli/build/source-tree.ts";
import { placeOf, specOf } from "../../fixtures/board.ts";
import { advance } from "../../plugins/work/tasks/machine/index.ts";
import { MIGRATIONS } from "../../plugins/work/tasks/migrations.ts";
import { Store } from "../../plugins/work/tasks/store.ts";

const THREADS = 32;
const directory = mkdtempSync(join(tmpdir(), "tenon-bench-"));

/** From one task's end to the next one's start being stored. */
function scheduling(): void {
  const db = new Database(join(directory, "tasks.db"));
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; ${MIGRATIONS.join("")}`);
  const store = new Store(db, "/repo", "");
  let serial = 0;
  const moment = { now: Date.now(), actor: "main", isOpen: () => true, random: () => String(++serial) };
  const send = (event) => store.change(3, (graph) => advance(graph, event, moment)).transition;
  const policy = { worktrees: "separate", review: "end", delivery: "branch" };
  const earlier = (n: number): string[] => [n - 10, n - 17, n - 40].filter((m) => m >= 0).map((m) => `k${m}`);
  const tasks = Array.from({ length: 1000 }, (_, n) =>
    specOf(`Task ${n}`, { key: `k${n}`, policy, dependsOn: earlier(n) }),
  );
  const planned = performance.now();
  const queue = [...send({ type: "replan", plan: { reason: "", tasks } }).start];
  const [planning, times] = [performance.now() - planned, []];
  for (const task of queue) {
    if (task.kind !== "work") break;
    const result = { ended: "done", text: "", calls: {} };
    const outcome = {
      kind: task.step.kind,
      place: placeOf(task),
      result,
      results: [],
      snapshot: { uncommitted: [], missing: [] },
    };
    const began = performance.now();
    queue.push(...send({ type: "ended", id: task.id, attempt: task.job.attempt, outcome }).start);
    if (outcome.kind === "check") times.push(performance.now() - began);
  }
  const at = (share: number): string => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)].toFixed(1);
  console.log(
    `${times.length} tasks: planned in ${planning.toFixed(0)} ms; the next starts in ${at(0.5)} ms, p99 ${at(0.99)} ms`,
  );
}

const callOf = (name: string, input: object): object => ({
  delta: { tool_calls: [{ index: 0, id: "c", function: { name, arguments: JSON.stringify(input) } }] },
  finish_reason: "tool_calls",
});

function family(pid: number): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  return [pid, ...children.flatMap((child) => family(Number(child)))];
}

const sum = (pids: number[], read: (pid: number) => number): number => pids.reduce((all, pid) => all + read(pid), 0);
const megabytes = (field: string) => (pid: number) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) / 1024;
const cpuMs = (pid: number): number => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;

/** Each worker runs a command in its own sandbox, and then waits for a model that never answers. */
async function liveThreads(): Promise<void> {
  const cwd = join(directory, "project");
  mkdirSync(cwd);
  execFileSync("sh", ["-c", "git init -q; git -c user.name=a -c user.email=a@a commit -qm a --allow-empty"], { cwd });
  const tasks = Array.from({ length: THREADS }, (_, n) => ({
    key: `k${n}`,
    title: `T${n}`,
    currentState: "",
    goalState: "Done.",
  }));
  let waiting = 0;
  const answer = async (request, response): Promise<unknown> => {
    const body = await text(request);
    if (request.method !== "POST") return void response.writeHead(404).end();
    const [isWorker, hasCalled] = [body.includes("You are the worker"), body.includes('"role":"tool"')];
    if (isWorker && hasCalled) return waiting++;
    const first = isWorker
      ? callOf("bash", { command: "seq 5000" })
      : callOf("replan", { reason: "", tasks, maxConcurrentThreads: THREADS });
    const choice = hasCalled ? { delta: { content: "Started." }, finish_reason: "stop" } : first;
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  };
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const began = performance.now();
  const args = [join(ROOT, "dist/tenon.js"), "--base-url", url, "--model", "m", "--tools", "+replan", "-p", "go"];
  const env = { PATH: "/usr/bin:/bin", HOME: join(directory, "user"), TENON_HOME: join(directory, "home") };
  const child = spawn(process.execPath, args, { cwd, env, stdio: "ignore" });
  const isReady = (): boolean => waiting === THREADS || child.exitCode !== null;
  while (!isReady()) await sleep(50);
  console.log(`${THREADS} threads were at work after ${((performance.now() - began) / 1000).toFixed(1)} s`);
  const pids = family(child.pid);
  console.log(
    `tenon: ${megabytes("Rss")(child.pid).toFixed(0)} MiB; all ${pids.length} processes: ${sum(pids, megabytes("Pss")).toFixed(0)} MiB`,
  );
  await sleep(20_000);
  const before = sum(pids, cpuMs);
  await sleep(10_000);
  console.log(`10 s of waiting took ${(sum(pids, cpuMs) - before).toFixed(1)} ms of processor time`);
  child.kill();
  await once(child, "exit");
  server.close().closeAllConnections();
}

scheduling();
await liveThreads();
rmSync(directory, { recursive: true });
