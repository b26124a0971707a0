// What 100 installed but unused plugins, or 200 skills, add to `tenon -p`, from spawn to exit.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { instantModel } from "./instant-model.ts";

const [PLUGINS, ROUNDS] = [100, Number(process.argv[2] ?? 41)];
const TENON = join(import.meta.dirname, "../../dist/tenon.js");
const root = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const run = promisify(execFile);

const { server, args: model } = await instantModel();
const prompt = [...model, "-p", "Go."];

function tenon(home, args) {
  const env = { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, home), TENON_FIND_LOCAL_SERVERS: "0" };
  const running = run(process.execPath, [TENON, ...args], {
    cwd: join(root, home === "trusted" ? "skilled" : "project"),
    env,
  });
  running.child.stdin.end();
  return running;
}

function write(path, value) {
  mkdirSync(join(root, path, ".."), { recursive: true });
  writeFileSync(join(root, path), typeof value === "string" ? value : JSON.stringify(value, null, 2));
}

write("project/a.txt", "");
const packages = [];
for (let index = 0; index < PLUGINS; index++) {
  const id = `plugin-${index}`;
  const contributes = {
    commands: { [id]: { description: "Unused" } },
    slashCommands: { [id]: { description: "Unused" } },
  };
  write(`folder/plugins/${id}/plugin.json`, { id, apiVersion: 1, main: "index.ts", contributes });
  write(`folder/plugins/${id}/index.ts`, `export default () => { throw new Error("It was loaded."); };`);
  packages.push(join(root, `${id}.tgz`));
  await run("tar", ["-czf", packages.at(-1), id], { cwd: join(root, "folder/plugins") });
}
// Each home has a settings file, as reading the first one has a cost of its own.
write("none/settings.json", { packages: [] });
write("folder/settings.json", { packages: [] });
write("packages/settings.json", { packages });
await tenon("packages", ["install"]);

const about = "Does one job well. Use it when the user asks for that job, or names a file that needs it.";
const descriptions = [about, `"${about}"`, `>-\n  ${about}\n  ${about}`];
for (let index = 0; index < 200; index++) {
  const header = `name: skill-${index}\ndescription: ${descriptions[index % 3]}\nmetadata:\n  version: "1"`;
  for (const folder of ["skills/skills", "skilled/.claude/skills"])
    write(`${folder}/skill-${index}/SKILL.md`, `---\n${header}\n---\n${`${about}\n`.repeat(50)}`);
}
for (const home of ["skills", "trusted"]) write(`${home}/settings.json`, { packages: [] });
await tenon("trusted", ["trust"]);

/** The processor time of the children that have ended. Linux counts it in steps of 10 ms, so only a mean is of use. */
function childrenMs() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

const cpu = { none: 0, packages: 0, folder: 0, skills: 0, trusted: 0 };
const times = { none: [], packages: [], folder: [], skills: [], trusted: [] };
for (let round = -2; round < ROUNDS; round++) {
  for (const [home, samples] of Object.entries(times)) {
    const [start, before] = [performance.now(), childrenMs()];
    const { stderr } = await tenon(home, prompt);
    if (stderr.includes("warning")) throw new Error(stderr);
    if (round < 0) continue;
    samples.push(performance.now() - start);
    cpu[home] += (childrenMs() - before) / ROUNDS;
  }
}
const at = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)];
for (const [home, samples] of Object.entries(times)) {
  const cell = (share) =>
    `${at(samples, share).toFixed(1)} ms (+${(at(samples, share) - at(times.none, share)).toFixed(1)})`;
  console.log(
    `${home.padEnd(9)} fastest ${cell(0)}, median ${cell(0.5)}, mean CPU +${(cpu[home] - cpu.none).toFixed(1)} ms`,
  );
}
server.close();
rmSync(root, { recursive: true });
