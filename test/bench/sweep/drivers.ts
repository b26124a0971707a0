// One driver for each interface. It starts tenon, has it do the job, ends it, and returns what a user was shown.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { spawn as spawnOnTerminal } from "@lydell/node-pty";
import { linesOf } from "tenon/plugin-api/kit/json-lines";
import { DIST, TENON } from "./place.ts";

export interface Run {
  /** Starts Node, under whatever measures it. */
  readonly node: readonly string[];
  readonly cwd: string;
  readonly env: Record<string, string>;
  readonly args: readonly string[];
  readonly resume?: string;
  readonly prompt: string;
  readonly command?: readonly string[];
  /** The text whose showing ends the job. */
  readonly until: string;
  /** Takes the process group, to end it if the run fails. */
  readonly started: (pid: number) => void;
}

const flagsOf = ({ args, resume }: Run): string[] => [...args, ...(resume ? ["--session", resume] : [])];

function start({ node: [program, ...before], cwd, env, started }: Run, argv: readonly string[]) {
  const child = spawn(program, [...before, ...argv], { cwd, env, detached: true });
  started(child.pid);
  const closed = Promise.all([once(child, "close"), text(child.stderr)]);
  async function end() {
    child.stdin.end();
    const [[code], errors] = await closed;
    if (code !== 0 && code !== 143) throw new Error(`exit code ${code}: ${errors.slice(-300)}`);
  }
  return { child, end, send: (record: object) => child.stdin.write(`${JSON.stringify(record)}\n`) };
}

async function outputOf(run: Run, argv: readonly string[]): Promise<string> {
  const { child, end } = start(run, argv);
  return (await Promise.all([text(child.stdout), end()]))[0];
}

/** The text of a reply's delta, or the whole of a record that may hold a slash command's result. */
const shownBy = (record): string =>
  record.type === "message_update"
    ? record.assistantMessageEvent.type === "text_delta"
      ? record.assistantMessageEvent.delta
      : ""
    : JSON.stringify(record);

async function json(run: Run): Promise<string> {
  const { child, end } = start(run, [TENON, ...flagsOf(run), "--mode", "json", "--summary-json", run.prompt]);
  child.stdin.end();
  let shown = "";
  for await (const line of linesOf(child.stdout)) shown += shownBy(JSON.parse(line));
  await end();
  return shown;
}

async function rpc(run: Run): Promise<string> {
  const { child, send, end } = start(run, [TENON, ...flagsOf(run), "--mode", "rpc"]);
  send({ type: "prompt", message: run.prompt });
  let shown = "";
  for await (const line of linesOf(child.stdout)) {
    const record = JSON.parse(line);
    shown += shownBy(record);
    const isOver =
      record.type === "response" ? record.data?.disposition !== "started" : record.type === "agent_settled";
    if (isOver) child.stdin.end();
  }
  await end();
  return shown;
}

async function acp(run: Run): Promise<string> {
  const { child, send, end } = start(run, [TENON, "acp", ...run.args]);
  const ask = (method: string, params: object) => send({ jsonrpc: "2.0", id: method, method, params });
  let [sessionId, shown] = [run.resume, ""];
  ask("initialize", { protocolVersion: 1, clientCapabilities: {} });
  for await (const line of linesOf(child.stdout)) {
    const { id, result, error, params } = JSON.parse(line);
    if (error) throw new Error(error.message);
    if (params?.update?.sessionUpdate === "agent_message_chunk") shown += params.update.content.text;
    if (id === "initialize")
      ask(sessionId ? "session/load" : "session/new", { sessionId, cwd: run.cwd, mcpServers: [] });
    else if (id === "session/prompt") child.stdin.end();
    else if (result) {
      sessionId ??= result.sessionId;
      ask("session/prompt", { sessionId, prompt: [{ type: "text", text: run.prompt }] });
    }
  }
  await end();
  return shown;
}

async function tui(run: Run): Promise<string> {
  const [program, ...before] = run.node;
  const options = { cwd: run.cwd, env: { ...run.env, TERM: "xterm-256color" }, cols: 120, rows: 40 };
  const child = spawnOnTerminal(program, [...before, TENON, ...flagsOf(run)], options);
  run.started(child.pid);
  const steps = [
    ["% context", `\x1b[200~${run.prompt} \x1b[201~\r`],
    [run.until, ""],
    ["Ask for anything", "\x04"],
  ];
  let shown = "";
  child.onData((data) => {
    // A terminal says what it is when asked, and tenon waits for that before it leaves.
    if (data.includes("\x1b[c")) child.write("\x1b[?62c");
    shown = shown.slice(-5000) + data;
    while (steps.length > 0 && shown.includes(steps[0][0])) child.write(steps.shift()[1]);
  });
  const { exitCode } = await new Promise<{ exitCode: number }>((resolve) => child.onExit(resolve));
  if (exitCode !== 0 || steps.length > 0) throw new Error(`the screen ended with ${JSON.stringify(shown.slice(-900))}`);
  return run.until;
}

type Call = (path: string, body?: object, headers?: object) => Promise<Response>;

const served = (client: (call: Call, run: Run) => Promise<string>) => async (run: Run) => {
  const { child, end } = start(run, [TENON, "serve", "--port", "0", "--json", ...run.args]);
  const { url, token } = JSON.parse(String((await once(child.stdout, "data"))[0]));
  const shown = await client(async (path, body, headers) => {
    const response = await fetch(url + path, {
      headers: { authorization: `Bearer ${token}`, ...headers },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }, run);
  process.kill(-Number(child.pid));
  await end();
  return shown;
};

const http = served(async (call, { prompt, resume }) => {
  const request = { stream: true, messages: [{ role: "user", content: prompt }] };
  const response = await call("/v1/chat/completions", request, resume ? { "x-session-id": resume } : {});
  let shown = "";
  for await (const line of linesOf(response.body))
    if (line.startsWith("data: {")) shown += JSON.parse(line.slice(6)).choices?.[0]?.delta.content ?? "";
  return shown;
});

const web = served(async (call, { prompt, resume, until }) => {
  const session = `/api/sessions/${resume ?? (await (await call("/api/sessions", {})).json()).id}`;
  const events = await call(`${session}/events`);
  const sent = call(`${session}/input`, { text: prompt });
  for await (const line of linesOf(events.body)) if (line.includes(until)) return sent.then(() => until);
  return "";
});

export const DRIVERS: Record<string, (run: Run) => Promise<string>> = {
  command: (run) => outputOf(run, [TENON, ...run.args, ...run.command]),
  print: (run) => outputOf(run, [TENON, ...flagsOf(run), "-p", run.prompt]),
  json,
  rpc,
  sdk: (run) =>
    outputOf(run, [join(import.meta.dirname, "sdk-host.cjs"), join(DIST, "sdk.js"), run.prompt, ...flagsOf(run)]),
  tui,
  acp,
  http,
  web,
};

/** These draw a reply and may scroll, so only its end is looked for. */
export const DRAWN = new Set(["tui", "web"]);
