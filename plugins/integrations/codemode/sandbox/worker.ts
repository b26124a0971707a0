import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import type { Diagnosis } from "tenon/plugin-api/doctor";
import { runProgram } from "tenon/plugin-api/kit/program";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Processes, type Piped } from "tenon/plugin-api/processes";
import { guestAgents } from "./guest-agents.ts";
import { guest } from "./guest.ts";
import {
  asLine,
  LIMITS,
  type Call,
  type End,
  type FromWorker,
  type Output,
  type Reply,
  type Start,
} from "./protocol.ts";
import { workerMain } from "./worker-main.ts";

/** The worker gets no other variable, so it holds no key. */
const KEPT_VARIABLES = /^(TZ|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|TENON_HOME)$/;

const REINSTALL = "Install a C++ compiler, then install tenon again.";

/** No one version of isolated-vm runs on every Node that tenon does, and npm drops one that it cannot build. */
function addonPath(): string {
  const name = Number.parseInt(process.versions.node) >= 22 ? "isolated-vm" : "isolated-vm-node20";
  try {
    return createRequire(import.meta.filename).resolve(name);
  } catch (cause) {
    throw new TenonError(`Scripts need isolated-vm, which is not installed for Node ${process.versions.node}.`, {
      code: "no_isolated_vm",
      remedy: REINSTALL,
      cause,
    });
  }
}

export async function checkEngine(owner: Scope): Promise<Diagnosis[]> {
  try {
    const argv = [process.execPath, "--no-node-snapshot", "--require", addonPath(), "--eval", "0"] as const;
    if ((await runProgram({ argv, cwd: "/", owner })).code === 0) return [{ status: "ok", text: "isolated-vm loads" }];
  } catch {
    // It is missing, which has the same cure.
  }
  return [
    {
      status: "warn",
      text: `isolated-vm does not load on Node ${process.versions.node}, so scripts cannot run`,
      fix: REINSTALL,
    },
  ];
}

function program(): string {
  const limits = JSON.stringify(LIMITS);
  const prelude = `"use strict"; return (${String(guest)})($0, $1, ${limits}, ${String(guestAgents)});`;
  const libraries = [addonPath(), "node:readline"].map((name) => `require(${JSON.stringify(name)})`);
  return `(${String(workerMain)})(${libraries.join()}, ${String(asLine)}, ${limits}, ${JSON.stringify(prelude)})`;
}

/** A process that runs scripts. V8 can abort on a script's account, so that is never done in tenon's own. */
export class Worker {
  readonly #process: Piped;
  #listener: ((message: Output | Call | End) => void) | undefined;
  /** Held until the worker is idle or dead, so that the next script finds it warm. */
  #end: End | undefined;
  #hasExited = false;
  #stderr = "";

  static async start(owner: Scope, onIdle: (worker: Worker) => void): Promise<Worker> {
    const dropped = Object.keys(owner.use(Host).env).filter((name) => !KEPT_VARIABLES.test(name));
    const piped = await owner.use(Processes).spawn({
      argv: [process.execPath, "--no-node-snapshot", "--input-type=commonjs", "--eval", program()],
      cwd: "/",
      env: Object.fromEntries(dropped.map((name) => [name, undefined])),
      owner,
    });
    return new Worker(piped, onIdle);
  }

  private constructor(piped: Piped, onIdle: (worker: Worker) => void) {
    this.#process = piped;
    piped.stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (this.#stderr = (this.#stderr + text).slice(0, 8000)));
    const lines = createInterface({ input: piped.stdout }).on("line", (line) => {
      const parsed = tryParseJson(line);
      if (!isRecord(parsed)) return;
      const message = parsed as unknown as FromWorker;
      if (message.type === "end") this.#end = message;
      else if (message.type !== "idle") this.#listener?.(message);
      else {
        this.#report();
        onIdle(this);
      }
    });
    void piped.exit.then(() => (this.#hasExited = true));
    void Promise.allSettled([piped.exit, once(lines, "close"), once(piped.stderr, "close")]).then(() => this.#report());
  }

  get isAlive(): boolean {
    return !this.#hasExited;
  }

  /** Resolves when the script ends or the process dies. An abort kills the process. */
  run(start: Start, onMessage: (message: Output | Call) => void, signal: AbortSignal): Promise<End> {
    return new Promise((resolve) => {
      const finish = (end: End): void => {
        signal.removeEventListener("abort", abort);
        this.#listener = undefined;
        resolve(end);
      };
      const abort = (): void => {
        this.kill();
        finish({ type: "end", error: "It was interrupted." });
      };
      if (signal.aborted) return abort();
      signal.addEventListener("abort", abort);
      this.#listener = (message) => (message.type === "end" ? finish(message) : onMessage(message));
      this.send(start);
    });
  }

  send(message: Start | Reply): void {
    this.#process.stdin.write(asLine(JSON.stringify(message)));
  }

  kill(): void {
    if (this.isAlive) process.kill(this.#process.pid, "SIGKILL");
    this.#hasExited = true;
  }

  #report(): void {
    this.#listener?.(this.#end ?? { type: "end", error: this.#causeOfDeath() });
    this.#end = undefined;
  }

  #causeOfDeath(): string {
    if (/out of memory|is_heap_oom|invalid (size|array length|table size)/i.test(this.#stderr))
      return `It ran out of memory (${LIMITS.memoryMb} MB).`;
    if (/ERR_DLOPEN_FAILED|MODULE_NOT_FOUND|No native build/.test(this.#stderr))
      return `isolated-vm is not built for Node ${process.versions.node}. ${REINSTALL}`;
    return `Its process died. ${oneLine(this.#stderr, 300)}`.trim();
  }
}
