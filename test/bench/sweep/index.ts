// `npm run bench -- [feature|interface|size]... [--runs n]`. docs/performance.md has the method. Needs Linux.
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { demand } from "../../../fixtures/model/script.ts";
import { DRAWN, DRIVERS } from "./drivers.ts";
import { FEATURES, type Feature } from "./features.ts";
import { LAST_WORD, playModel } from "./model.ts";
import { Place } from "./place.ts";

const SIZES = { small: 0.001, middle: 0.1, large: 1 };
const TIMEOUT_MS = 120_000;
/** Runs its arguments, and writes the CPU time of them and their children to the file `$0`. */
const TIMED = 'trap : TERM; "$@"; code=$?; times >"$0"; exit $code';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { runs: { type: "string" } } });
const tables = [FEATURES, DRIVERS, SIZES].map((table) => Object.keys(table));
for (const word of positionals) demand(tables.flat().includes(word), `Choose from: ${tables.flat().join(" ")}`);
const [features, interfaces, sizes] = tables.map((names) =>
  names.some((name) => positionals.includes(name)) ? names.filter((name) => positionals.includes(name)) : names,
);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tenon-bench-")));
const timesFile = join(scratch, "times");
const node = ["bash", "-c", TIMED, timesFile, process.execPath, ...(process.env.BENCH_NODE_FLAGS?.split(" ") ?? [])];

function cpuMs(): number {
  const children = [...readFileSync(timesFile, "utf8").matchAll(/(\d+)m([\d.]+)s/g)].slice(2);
  return children.reduce((sum, [, minutes, seconds]) => sum + 60_000 * +minutes + 1000 * +seconds, 0);
}

/** One new process, from its start to its exit. */
async function measure(feature: Feature, through: string, size: string) {
  const place = new Place(scratch, through);
  const job = await feature.job(place, feature.large[0] * SIZES[size]);
  const model = await playModel(job.replies, job.answer);
  const until = job.shows ?? LAST_WORD;
  let group: number;
  const stop = () => process.kill(-group, "SIGKILL");
  const timer = setTimeout(stop, TIMEOUT_MS);
  const run = { prompt: "Go.", ...job, args: [...model.args, ...(job.args ?? [])], cwd: place.cwd, env: place.env };
  const startedAt = performance.now();
  try {
    const shown = await DRIVERS[through]({ ...run, node, until, started: (pid) => (group = pid) });
    const wall = performance.now() - startedAt;
    demand(shown.includes(until), `"${until}" was not shown, but ${JSON.stringify(shown.slice(-300))}`);
    demand(DRAWN.has(through) || shown.includes(job.answer ?? ""), "the answer is not whole");
    demand(job.shows || model.seen.count === (job.replies?.length ?? 0) + 1, `${model.seen.count} requests were made`);
    const sent = model.seen.last;
    for (const text of job.sends ?? [])
      demand(sent.includes(JSON.stringify(text).slice(1, -1)), `"${text}" was not sent`);
    demand(job.holds?.() ?? true, "the files are wrong");
    return { wall, cpu: cpuMs() };
  } catch (error) {
    await Promise.resolve()
      .then(stop)
      .catch(() => {});
    throw error;
  } finally {
    clearTimeout(timer);
    model.close();
  }
}

async function medians(feature: Feature, through: string, size: string) {
  const runs = [];
  while (runs.length < Number(values.runs ?? 1)) runs.push(await measure(feature, through, size));
  const median = (key: string) => runs.map((run) => run[key]).toSorted((a, b) => a - b)[runs.length >> 1];
  return { wall: median("wall"), cpu: median("cpu") };
}

/** What a unit of input costs from middle to large, against from small to middle. Over 1 is faster than the job. */
function growth([small, middle, large]: number[]): string {
  // A smaller difference than this is noise.
  const first = Math.max(middle - small, 0.2 * small) / (SIZES.middle - SIZES.small);
  const ratio = Math.max(0, large - middle) / (SIZES.large - SIZES.middle) / first;
  return `${ratio.toFixed(1).padStart(8)}${ratio > 1.5 ? " !" : ""}`;
}

async function sweep(name: string, feature: Feature): Promise<void> {
  const offered = interfaces.filter((through) => feature.through?.includes(through) ?? through !== "command");
  for (const through of offered) {
    const label = `${name.padEnd(17)}${feature.large.join(" ").padEnd(17)}${through.padEnd(8)}`;
    try {
      // An unmeasured run leaves the code caches, and the checkpoints of a tree, as a user's second run finds them.
      for (const size of name === "checkpoint" && through === offered[0] ? sizes : ["small"])
        if (through === offered[0] || name === features[0]) await measure(feature, through, size);
      const cells = [];
      for (const size of sizes) cells.push(await medians(feature, through, size));
      const figures = cells.map(({ wall, cpu }) => `${wall.toFixed(0)} / ${cpu.toFixed(0)}`.padStart(16));
      console.log(label + figures.join("") + (cells.length === 3 ? growth(cells.map(({ cpu }) => cpu)) : ""));
    } catch (error) {
      console.log(`${label}FAILED: ${error.message}`);
      process.exitCode = 1;
    }
  }
}

console.log(
  `${"wall / CPU ms".padEnd(17)}${"large is".padEnd(25)}${sizes.map((s) => s.padStart(16)).join("")}  growth`,
);
try {
  for (const name of features) await sweep(name, FEATURES[name]);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
console.log(`${process.uptime().toFixed(0)} s in all, on Node ${process.versions.node}.`);
