// What the sweep times. A feature sets up a place, and says what is asked there and how to know a right answer.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, callTool, callTools, reply, type ScriptedReply } from "../../../fixtures/model/script.ts";
import { NEEDLE, repository, session, text } from "./corpus.ts";
import type { Place } from "./place.ts";

export interface Job {
  readonly args?: readonly string[];
  /** The id of a stored session to go on with. */
  readonly resume?: string;
  readonly prompt?: string;
  /** The same work as a command of the program. */
  readonly command?: readonly string[];
  /** What the model says before its last reply. */
  readonly replies?: readonly ScriptedReply[];
  /** The start of its last reply, which the interface must pass on whole. */
  readonly answer?: string;
  /** What the interface must show, if the job does not end with a reply. */
  readonly shows?: string;
  /** What the model's last request must hold. */
  readonly sends?: readonly string[];
  readonly holds?: () => boolean;
}

export interface Feature {
  /** The large input. The others are a tenth and a thousandth of it. */
  readonly large: readonly [count: number, unit: string];
  /** Without it, every interface that takes a prompt. */
  readonly through?: readonly string[];
  job(place: Place, count: number): Job | Promise<Job>;
}

const WITH_SLASH = ["print", "json", "rpc", "tui", "acp", "web"];
const MCP_SERVER = join(import.meta.dirname, "../../../fixtures/mcp/stdio.mjs");
const TREE = [1, "source tree"] as const;
const SESSION = [10_000, "entries"] as const;
const FILE = [100e6, "bytes"] as const;

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: Math.ceil(count) }, (_, index) => make(index));
const lastOf = (count: number): number => Math.ceil(count) - 1;
const lastTurn = (entries: number): string => `End of turn ${lastOf(entries / 4)}.`;
const withTool = (name: string, input: object) => ({ args: ["--tools", `+${name}`], replies: [callTool(name, input)] });

function bigFile(place: Place, bytes: number) {
  const content = `${text(bytes)}\n${NEEDLE} was here\n`;
  return { content, path: place.write("big.txt", content) };
}

function attach(place: Place, bytes: number): Job {
  bigFile(place, bytes);
  return { prompt: "Read @big.txt now", command: ["-p", "@big.txt", "Read it."], sends: [`${NEEDLE} was here`] };
}

/** A command that changes one file of the tree, which waits for the sandbox and for a checkpoint. */
function change(place: Place, share: number) {
  place.cwd = repository(share);
  const [path, content] = [join(place.cwd, "changed.txt"), `${Math.random()}`];
  writeFileSync(path, "before");
  const reads = (expected: string) => () => readFileSync(path, "utf8") === expected;
  return { replies: [bash(`printf ${content} >changed.txt`)], holds: reads(content), isUndone: reads("before") };
}

function inTree(place: Place, share: number, tool: string, input: object, found: string): Job {
  place.cwd = repository(share);
  return { ...withTool(tool, input), sends: [found] };
}

export const FEATURES: Record<string, Feature> = {
  prompt: { large: TREE, job: (place, share) => ((place.cwd = repository(share)), {}) },
  reply: { large: [1e6, "bytes"], job: (_, bytes) => ({ answer: text(bytes) }) },
  turns: {
    large: [500, "reads"],
    job(place, count) {
      const paths = times(count, (n) => place.write(`${n}.txt`, `${text(2000, n * 2000)}\n${NEEDLE}${n}`));
      return { replies: paths.map((path) => callTool("read", { path })), sends: [`${NEEDLE}${lastOf(count)}`] };
    },
  },
  read: {
    large: FILE,
    job(place, bytes) {
      const { path, content } = bigFile(place, bytes);
      const offset = content.split("\n").length - 1;
      return { replies: [callTool("read", { path, offset })], sends: [`${NEEDLE} was here`] };
    },
  },
  write: {
    large: [1e6, "bytes"],
    job(place, bytes) {
      const [path, content] = [place.write("new.txt", text(bytes, bytes)), text(bytes)];
      return { replies: [callTool("write", { path, content })], holds: () => readFileSync(path, "utf8") === content };
    },
  },
  edit: {
    large: FILE,
    job(place, bytes) {
      const { path, content } = bigFile(place, bytes);
      return {
        replies: [callTool("edit", { path, edits: [{ oldText: NEEDLE, newText: "An edit" }] })],
        holds: () => readFileSync(path, "utf8") === content.replace(NEEDLE, "An edit"),
      };
    },
  },
  grep: { large: TREE, job: (place, share) => inTree(place, share, "grep", { pattern: NEEDLE }, `${NEEDLE} was here`) },
  find: { large: TREE, job: (place, share) => inTree(place, share, "find", { pattern: "zq_*" }, `${NEEDLE}.txt`) },
  ls: {
    large: [50_000, "files"],
    job(place, count) {
      place.keep(`ls-${count}`, () => times(count, (n) => place.write(`file-${n}.txt`, "")));
      return { ...withTool("ls", {}), sends: ["file-0.txt"] };
    },
  },
  bash: {
    large: [100e6, "bytes"],
    job: (_, bytes) => ({
      replies: [bash(`yes 'a line of output' | head -c ${bytes}; echo end $((6 * 7))`)],
      sends: ["end 42"],
    }),
  },
  commands: {
    large: [100, "commands"],
    job: (_, count) => ({
      replies: times(count, (n) => bash(`echo out $((${n} + 1000))`)),
      sends: [`out ${lastOf(count) + 1000}`],
    }),
  },
  "@file": { large: [250_000, "bytes"], through: ["command", "tui", "web"], job: attach },
  "@file-huge": { large: [50e6, "bytes"], through: ["command"], job: attach },
  "first-checkpoint": {
    large: TREE,
    through: ["print"],
    job: (place, share) => (rmSync(join(place.home, "checkpoints")), change(place, share)),
  },
  checkpoint: { large: TREE, job: change },
  undo: {
    large: TREE,
    through: ["command"],
    async job(place, share) {
      const { replies, isUndone } = change(place, share);
      await place.prepare(["-p", "Go."], replies);
      return { command: ["sessions", "undo"], shows: "changed.txt", holds: isUndone };
    },
  },
  import: {
    large: SESSION,
    through: ["command"],
    job: (place, count) => ({
      command: ["sessions", "import", place.write("in.jsonl", session(count))],
      shows: "sample",
    }),
  },
  resume: {
    large: SESSION,
    job: async (place, count) => ({ resume: await place.session(count), sends: [NEEDLE, lastTurn(count)] }),
  },
  fork: {
    large: SESSION,
    through: ["print", "json", "rpc", "sdk", "tui"],
    job: async (place, count) => ({ args: ["--fork", await place.session(count)], sends: [NEEDLE, lastTurn(count)] }),
  },
  compaction: {
    large: SESSION,
    through: WITH_SLASH,
    job: async (place, count) => ({
      resume: await place.session(count),
      args: ["--set", "compaction.keepRecentTokens=500"],
      prompt: "/compact",
      shows: "Compacted",
      sends: [NEEDLE],
    }),
  },
  search: {
    large: SESSION,
    through: ["command", "print", "json", "rpc", "sdk", "tui", "acp", "http", "web"],
    async job(place, count) {
      await place.session(count);
      const found = `: ${text(100).split("\n")[0]}`.slice(0, 12);
      return place.through === "command"
        ? { command: ["sessions", "search", NEEDLE], shows: found }
        : { replies: [callTool("search_sessions", { query: NEEDLE })], sends: [found] };
    },
  },
  export: {
    large: SESSION,
    through: ["command", ...WITH_SLASH],
    async job(place, count) {
      const [resume, path] = [await place.session(count), join(place.cwd, "out.html")];
      const holds = () => existsSync(path) && readFileSync(path, "utf8").includes(lastTurn(count));
      return { resume, prompt: "/export out.html", command: ["--export", resume, path], shows: "/out.html", holds };
    },
  },
  skills: {
    large: [1000, "skills"],
    through: WITH_SLASH,
    job(place, count) {
      const skill = (n) => `---\ndescription: Does job ${n}.\n---\n${text(5000, n * 5000)}\n${NEEDLE}${n}`;
      times(count, (n) => place.write(join(place.home, `skills/job-${n}/SKILL.md`), skill(n)));
      return { prompt: `/job-${lastOf(count)} now`, sends: [`${NEEDLE}${lastOf(count)}`] };
    },
  },
  mcp: {
    large: [1000, "calls"],
    job(place, count) {
      const server = { command: process.execPath, args: [MCP_SERVER], exposure: "direct" };
      place.write(join(place.home, "mcp.json"), JSON.stringify({ mcpServers: { demo: server } }));
      return {
        args: ["--allow", "mcp__demo"],
        replies: [callTools(...times(count, (n): [string, object] => ["mcp__demo__echo", { text: `call ${n}` }]))],
        sends: [`echo {"text":"call ${lastOf(count)}"}`],
      };
    },
  },
  codemode: {
    large: [1000, "calls"],
    job(place, count) {
      place.write("one.txt", "1");
      const code = `let sum = 0; for (let n = 0; n < ${count}; n++) sum += +(await tools.read({ path: "one.txt" }));
        return "sum " + sum;`;
      return { ...withTool("codemode", { code }), sends: [`sum ${count}`] };
    },
  },
  subagent: {
    large: [100, "delegates"],
    job: (_, count) => ({
      args: ["--tools", "+delegate"],
      replies: times(count, (n) => [callTool("delegate", { task: `Task ${n}` }), reply(`Report ${n}.`)]).flat(),
      sends: ["Report 0.", `Report ${lastOf(count)}.`],
    }),
  },
};
