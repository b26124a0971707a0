// What the built program spends on starting a script, and on a call from one. A plugin times both in the process.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { chatChunk } from "../../fixtures/model/wires/chat.ts";

const PLUGIN = `
import { Agent } from "tenon/plugin-api/agent";
import { Frontends, Terminal } from "tenon/plugin-api/cli";
import { Executor, Tools } from "tenon/plugin-api/tools";

const [CALLS, SERVED] = [500, 500];
const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];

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
      const report = (what, ms) => stdout.write(what.padEnd(44) + ms.toFixed(3) + " ms\\n");
      report("The first script", await timed("codemode", { code: "return 1" }));
      const warm = [];
      for (let round = 0; round < 201; round++) warm.push(await timed("codemode", { code: "return 1" }));
      report("A warm script, start to result", median(warm));

      const [direct, inner] = [[], []];
      for (let round = 0; round < 9; round++) {
        let total = 0;
        for (let count = 0; count < CALLS; count++) total += await timed("idle250", {}, "bench");
        direct.push(total / CALLS);
        inner.push((await timed("codemode", { code: "for (let i = 0; i < " + CALLS + "; i++) await tools.idle250()" })) / CALLS);
      }
      report("A call of an empty tool, without a script", median(direct));
      report("The same from a script", median(inner));
      report("Added by the script", median(inner) - median(direct));
    },
  });
};`;

const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const server = createServer((request, response) =>
  request.resume().on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${chatChunk({ content: "Done." }, "stop")}data: [DONE]\n\n`);
  }),
);
await once(server.listen(0, "127.0.0.1"), "listening");
writeFileSync(join(root, "bench.ts"), PLUGIN);
const model = ["--base-url", `http://127.0.0.1:${server.address().port}/v1`, "--model", "scripted"];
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
