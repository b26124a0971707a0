// `npm run bench:verdicts`: what a verdict costs, through the real guard and with its look-ups on disk.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../cli/build/source-tree.ts";

const RULES = [
  "--allow",
  "bash:verify",
  "--allow",
  "bash(git *)",
  "--allow",
  "net(npm)",
  "--deny",
  "bash(rm -rf *)",
  "--deny",
  "read(./private/**)",
];

/** Runs inside the built program. Nothing that it has judged is run or contacted. */
const PLUGIN = `
import { Agent } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { ToolGuard } from "tenon/plugin-api/tools";
import { Host } from "tenon/plugin-api";
export default (ctx) => void ctx.contribute(Commands, "verdicts", { async run(root) {
  const session = await (await root.load(Agent)).open({ target: { kind: "memory" } });
  const path = root.use(Host).cwd + "/src/a.ts";
  const run = (command) => ["bash", { kind: "run", shell: "bash", command }];
  const cases = {
    read: ["read", { kind: "read", path }],
    write: ["write", { kind: "write", path }],
    host: ["bash", { kind: "net", host: "a.test" }],
    command: run("git status"),
    compound: run("cd src && grep -n x a.ts | head -20; CI=1 npm test -- a 2>&1 | tail -5"),
  };
  for (const [label, [name, effect]] of Object.entries(cases)) {
    const call = { id: "", name, input: {}, effects: [effect], signal: new AbortController().signal };
    const times = [];
    for (let round = 0; round < 2000; round++) {
      const start = performance.now();
      await session.scope.guard(ToolGuard, call);
      times.push(performance.now() - start);
    }
    console.log(label.padEnd(10), "first", times[0].toFixed(2), "ms, median", times.sort((a, b) => a - b)[1000].toFixed(3), "ms");
  }
  await session.close();
} });`;

const directory = realpathSync(mkdtempSync(join(tmpdir(), "tenon-bench-")));
const cwd = join(directory, "project");
mkdirSync(join(cwd, "src"), { recursive: true });
writeFileSync(join(cwd, "src/a.ts"), "");
writeFileSync(join(directory, "verdicts.ts"), PLUGIN);
const env = {
  PATH: process.env["PATH"],
  HOME: directory,
  TENON_HOME: join(directory, "home"),
  TENON_FIND_LOCAL_SERVERS: "0",
};
execFileSync("git", ["init", "--quiet"], { cwd, env });
const model = ["--base-url", "http://model.invalid/v1", "--model", "unused"];
for (const [title, args] of [
  ["default", []],
  ["ask mode, with rules", ["--permission-mode", "ask", ...RULES]],
  [
    "ask mode, with rules, without checkpoints",
    ["--set", "checkpoints.enabled=false", "--permission-mode", "ask", ...RULES],
  ],
  ["--yolo", ["--yolo"]],
] as const) {
  console.log(`\n${title}`);
  execFileSync(process.execPath, [join(ROOT, "dist/tenon.js"), "verdicts", "-e", "../verdicts.ts", ...model, ...args], {
    cwd,
    env,
    stdio: ["ignore", 1, 1],
  });
}
rmSync(directory, { recursive: true });
