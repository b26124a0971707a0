// One prompt through print mode, RPC and the SDK: in a new process, and in one that is running.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { instantModel } from "./instant-model.ts";

const ROUNDS = Number(process.argv[2] ?? 21);
const [TENON, SDK] = ["tenon.js", "sdk.js"].map((name) => join(import.meta.dirname, "../../dist", name));
const { createAgent, RpcClient } = createRequire(import.meta.url)(SDK);
const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));

const { server, args } = await instantModel();
const cwd = join(root, "project");
const env = { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, "home"), TENON_FIND_LOCAL_SERVERS: "0" };
mkdirSync(cwd);
const [host, extension] = [join(root, "host.cjs"), join(root, "extension.ts")];
writeFileSync(
  host,
  `require(${JSON.stringify(SDK)}).createAgent({ args: process.argv.slice(2) })
    .then((agent) => agent.prompt("Go.").then(({ text }) => console.log(text)).then(agent.close));`,
);
writeFileSync(extension, `export default (pi) => pi.on("turn_start", () => {});`);

async function node(...argv) {
  const running = promisify(execFile)(process.execPath, argv, { cwd, env });
  running.child.stdin.end();
  return (await running).stdout.trim();
}

const textOf = (answer) => answer.text ?? answer;
const askOnce = (opened) => opened.prompt("Go.").finally(() => opened.close());
await node(TENON, ...args, "-p", "Go.");
const [client, agent] = [new RpcClient({ cwd, env, args }), await createAgent({ cwd, env, args })];
const CASES = {
  "print, new process": () => node(TENON, ...args, "-p", "Go."),
  "print with a pi extension": () => node(TENON, ...args, "-e", extension, "-p", "Go."),
  "RPC, new process": () => askOnce(new RpcClient({ cwd, env, args })),
  "SDK, new process": () => node(host, ...args),
  "SDK, parser not optimised": () => node("--no-wasm-dynamic-tiering", "--no-wasm-tier-up", host, ...args),
  "SDK, new agent": async () => askOnce(await createAgent({ cwd, env, args })),
  "RPC, next prompt": () => client.prompt("Go."),
  "SDK, next prompt": () => agent.prompt("Go."),
};

const times = new Map(Object.keys(CASES).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, ask] of Object.entries(CASES)) {
    const start = performance.now();
    if (textOf(await ask()) !== "Done.") throw new Error(`${name} gave a wrong answer.`);
    times.get(name).push(performance.now() - start);
  }
}
for (const [name, all] of times)
  console.log(`${name.padEnd(28)}${all.toSorted((a, b) => a - b)[ROUNDS >> 1].toFixed(1)} ms`);
await Promise.all([client.close(), agent.close()]);
server.close().closeAllConnections();
rmSync(root, { recursive: true, force: true });
