// `npm run bench:sessions`: commands on a store of 10,000 sessions and 1,000,000 entries, against one of a single prompt.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { ROOT } from "../../cli/build/source-tree.ts";
import { answered, called, returned, said, storedSession } from "../../fixtures/entries.ts";
import { reply } from "../../fixtures/model/script.ts";
import { wire } from "../../fixtures/model/wires/chat.ts";
import { MIGRATIONS } from "../../plugins/core/sessions/migrations.ts";
import { Sql } from "../../plugins/core/sessions/sql.ts";
import { newSession, write } from "../../plugins/core/sessions/store.ts";

const RUNS = 7;
const [SESSIONS, ENTRIES] = [10_000, 100];

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tenon-bench-")));
const cwd = join(scratch, "project");

let state = 1;
const random = (): number => (state = (state * 48_271) % 0x7fffffff) / 0x7fffffff;

/** Zipf's law over 50,000 words: `w1` is in most entries, and `w40000` in a few dozen. */
const words = (count: number): string =>
  Array.from({ length: count }, () => `w${Math.floor(50_000 ** random())}`).join(" ");

const turns = (entries: number) =>
  Array.from({ length: entries / 4 }, (_, n) => [
    said(words(12)),
    called("bash", { command: words(5) }, `call${n}`),
    returned("bash", words(50), `call${n}`),
    answered(words(25)),
  ]).flat();

function makeStore(name: string, sessions: Iterable<ReturnType<typeof storedSession>>): string {
  const home = join(scratch, name);
  mkdirSync(join(home, "sessions"), { recursive: true });
  const sql = new Sql(new Sqlite(join(home, "sessions/sessions.db")));
  sql.db.exec(`${MIGRATIONS.join(";")}; PRAGMA user_version = ${MIGRATIONS.length}`);
  sql.transaction(() => {
    for (const { info, entries, headId } of sessions)
      write(sql, newSession({ id: info.id, project: info.project, cwd }), { entries, headId, time: info.updatedAt });
  });
  sql.db.close();
  return home;
}

/** Half are this project's. */
function* manySessions() {
  for (let n = 0; n < SESSIONS; n++) {
    const project = n % 2 ? cwd : `/projects/${n % 40}`;
    yield storedSession(project, `s${n}`, turns(ENTRIES), {}, Date.now() - (SESSIONS - n) * 3_000_000);
  }
}

function compacted(entries: number) {
  const compaction = { type: "compaction", summary: "s", firstKeptEntryId: `s.${entries - 100}`, carried: [] };
  return storedSession(cwd, "s", [...turns(entries), { ...compaction, tokensBefore: 1 }]);
}

const server = createServer({ noDelay: true }, (request, response) => {
  request.resume().on("end", () => {
    if (!wire.handles(request.url)) return void response.end("{}");
    response.writeHead(200, { "content-type": wire.contentType }).end(wire.encode(reply("ok"), 1).join(""));
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");
const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
const RESUME = ["--base-url", baseUrl, "--model", "scripted", "-c", "-p", "go on"];

async function time(home: string, args: readonly string[]): Promise<number> {
  const start = performance.now();
  const env = { PATH: process.env.PATH, HOME: scratch, TENON_HOME: home, TENON_FIND_LOCAL_SERVERS: "0" };
  const child = spawn(process.execPath, [join(ROOT, "dist/tenon.js"), ...args], { cwd, env, stdio: "ignore" });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`tenon ${args.join(" ")} exited with ${code}`);
  return performance.now() - start;
}

/** Medians, with the stores taking turns after one unmeasured run. */
async function compare(name: string, homes: readonly string[], args: readonly string[]): Promise<void> {
  const times = homes.map((): number[] => []);
  for (let run = 0; run <= RUNS; run++) {
    for (const [index, home] of homes.entries()) times[index].push(await time(home, args));
  }
  const [small, large] = times.map((list) => list.slice(1).toSorted((a, b) => a - b)[RUNS >> 1]);
  console.log(`${name.padEnd(44)} ${small.toFixed(0)} ms -> ${large.toFixed(0)} ms  ${(large / small).toFixed(2)}x`);
}

try {
  mkdirSync(cwd);
  const homes = [makeStore("small", [storedSession(cwd, "s", [said("w1")])]), makeStore("large", manySessions())];
  const first = await time(homes[1], ["sessions", "search", "w1"]);
  const megabytes = (file: string) => (statSync(join(homes[1], "sessions", file)).size / 1e6).toFixed(0);
  console.log(`Log ${megabytes("sessions.db")} MB, index ${megabytes("sessions-search-1.db")} MB.`);
  console.log(`The first search, which indexes everything: ${(first / 1000).toFixed(1)} s`);

  await compare("-c", homes, RESUME);
  for (const command of [
    "sessions list",
    "sessions list --all",
    "sessions search w40000",
    "sessions search w300 w20",
    "sessions search w1",
    'sessions search "w1 w2"',
    "sessions search w1 --order oldest --all",
    "sessions search w1 --thread s1",
    "sessions search w1 --tool read",
    "sessions search w1 --tool bash --kind tool_call",
    "sessions search w1 --until 300d",
    "stats",
  ])
    await compare(command, homes, command.split(" "));
  const logs = [100, 200_000].map((entries) => makeStore(`log-${entries}`, [compacted(entries)]));
  await compare("-c, 100 live entries of 100 and of 200,000", logs, RESUME);
} finally {
  server.close();
  rmSync(scratch, { recursive: true, force: true });
}
