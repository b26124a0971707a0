// What the built program spends on starting a script, and on a call from one. A plugin times both in the process.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { instantModel } from "./instant-model.ts";

const PLUGIN = `
import { readdirSync, readFileSync } from "node:fs";
import { Agent } from "tenon/plugin-api/agent";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Executor, Tools } from "tenon/plugin-api/tools";

const [CALLS, SERVED] = [500, 500];
const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];

// Of all threads of tenon and its workers. Unlike the time on the clock, it hardly grows on a busy machine. Needs Linux.
function cpuMs(pid = process.pid) {
  const task = "/proc/" + pid + "/task/";
  const children = readFileSync(task + pid + "/children", "utf8").split(" ").filter(Boolean).map((child) => cpuMs(child));
  const own = readdirSync(task).map((id) => parseInt(readFileSync(task + id + "/schedstat", "utf8")) / 1e6);
  return [...own, ...children].reduce((total, ms) => total + ms, 0);
}

async function perCall(work) {
  const [cpu, start] = [cpuMs(), performance.now()];
  await work();
  return [performance.now() - start, cpuMs() - cpu].map((ms) => ms / CALLS);
}

export default (ctx) => {
  const tool = { description: "Does nothing.", input: { type: "object" }, exposure: "codemode", effects: () => [], run: () => ({ text: "ok" }) };
  for (let index = 0; index < SERVED; index++) ctx.contribute(Tools, "idle" + index, tool);
  ctx.contribute(Frontends, "bench", {
    async run(root) {
      const session = await (await root.load(Agent)).open();
      // From its first prompt on, a session writes each call to disk.
      await session.prompt("Go.");
      const { scope } = session;
      const { signal, stdout } = root.use(Terminal);
      let id = 0;
      async function timed(name, input, parentCallId) {
        const start = performance.now();
        const call = { type: "toolCall", id: "c" + id++, name, arguments: input };
        const [result] = await scope.use(Executor).execute([call], { scope, signal, parentCallId });
        if (result.isError) throw new Error(result.content[0].text);
        return performance.now() - start;
      }
      const report = (what, ms, cpu) =>
        stdout.write(what.padEnd(44) + ms.toFixed(3) + " ms" + (cpu ? ", " + cpu.toFixed(3) + " ms of CPU" : "") + "\\n");
      report("The first script", await timed("codemode", { code: "return 1" }));
      const warm = [];
      for (let round = 0; round < 201; round++) warm.push(await timed("codemode", { code: "return 1" }));
      report("A warm script, start to result", median(warm));

      const [direct, inner] = [[], []];
      for (let round = 0; round < 9; round++) {
        direct.push(await perCall(async () => {
          for (let count = 0; count < CALLS; count++) await timed("idle250", {}, "bench");
        }));
        inner.push(await perCall(() => timed("codemode", { code: "for (let i = 0; i < " + CALLS + "; i++) await tools.idle250()" })));
      }
      const [alone, whole] = [direct, inner].map((rounds) => [0, 1].map((at) => median(rounds.map((round) => round[at]))));
      report("A script's call of an empty tool, in all", ...whole);
      report("  The executor's part", ...alone);
      report("  The script's part", whole[0] - alone[0], whole[1] - alone[1]);
    },
  });
};`;

const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const { server, args: model } = await instantModel();
writeFileSync(join(root, "bench.ts"), PLUGIN);
const args = [
  join(import.meta.dirname, "../../dist/tenon.js"),
  ...model,
  "-e",
  "./bench.ts",
  "--frontend",
  "bench",
  "--tools",
  "+codemode",
];
const env = { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, "home"), TENON_FIND_LOCAL_SERVERS: "0" };
try {
  console.log((await promisify(execFile)(process.execPath, args, { cwd: root, env })).stdout);
} finally {
  server.close();
  rmSync(root, { recursive: true });
}
