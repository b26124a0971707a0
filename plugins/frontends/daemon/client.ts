// The daemon, as other processes start, call and stop it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Server, type Daemon } from "tenon/plugin-api/serve";
import { Storage } from "tenon/plugin-api/storage";
import { argvOf, type Launch } from "./launch.ts";
import { placeOf, type Place } from "./place.ts";

const PATIENCE_MS = 30_000;
const POLL_MS = 20;
const MAX_LOG_BYTES = 5 * 2 ** 20;

const notRunning = (cause?: unknown): TenonError =>
  new TenonError("This project's daemon is not running.", {
    code: "daemon_not_running",
    remedy: "Start it with `tenon daemon start`.",
    cause,
  });

export interface Status {
  readonly pid: number;
  readonly url: string;
  readonly startedAt: number;
  readonly version: string;
  readonly launch: Launch;
}

export class DaemonClient implements Daemon {
  readonly #scope: Scope;
  readonly #place: Place;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#place = placeOf(scope);
  }

  async status(): Promise<Status | undefined> {
    try {
      return (await (await this.call("GET /api/daemon", undefined, AbortSignal.timeout(PATIENCE_MS))).json()) as Status;
    } catch (error) {
      if (codeOf(error) === "daemon_not_running") return undefined;
      throw codeOf(error) === "ABORT_ERR" ? this.#stuck("answer") : error;
    }
  }

  /** On demand it gets no flags, so that what one command allows does not become the rule for all later work. */
  async start(launch: Launch = { cwd: this.#place.root, flags: [] }): Promise<void> {
    const running = await this.status();
    if (running) return this.#refresh(running);
    const [program, ...args] = argvOf(launch);
    const { fd, start } = this.#openLog();
    const { env, home } = this.#scope.use(Host);
    const child = spawn(program, args, {
      cwd: launch.cwd,
      env: { ...env, TENON_HOME: home },
      detached: true,
      stdio: ["ignore", fd, fd],
    });
    closeSync(fd);
    await once(child, "spawn");
    child.unref();
    await this.#waitTo("start", async () => {
      // It also ends if another command has just started one.
      const hasFailed = (child.exitCode ?? child.signalCode) !== null && !this.#isLocked();
      if (!hasFailed) return (await this.status()) !== undefined;
      const said = readFileSync(this.#place.log).subarray(start).toString().trim();
      throw new TenonError(`The daemon did not start.\n${said}`, { code: "daemon_failed" });
    });
  }

  async stop(): Promise<void> {
    // The answer may be cut off by the stop itself.
    await this.call("POST /api/daemon/stop").catch((error: unknown) => {
      if (codeOf(error) !== "daemon_not_running") throw error;
    });
    await this.#waitTo("stop", () => !this.#isLocked());
  }

  async call(route: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
    const [method, path] = route.split(" ");
    if (!existsSync(this.#place.socket)) throw notRunning();
    const headers = { authorization: `Bearer ${await this.#scope.use(Server).token()}` };
    const sent = request({ socketPath: this.#place.socket, method, path, headers, signal, agent: false });
    const [answer] = (await once(sent.end(JSON.stringify(body)), "response").catch((cause: unknown) => {
      if (!["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"].includes(codeOf(cause) ?? "")) throw cause;
      throw notRunning(cause);
    })) as [IncomingMessage];
    if (answer.statusCode === 200) return new Response(Readable.toWeb(answer) as ReadableStream);
    const { message, code } = ((await json(answer)) as { error: { message: string; code: string } }).error;
    if (answer.statusCode !== 401) throw new (answer.statusCode === 400 ? UsageError : TenonError)(message, { code });
    const remedy = "Set TENON_SERVE_TOKEN as it was when the daemon started.";
    throw new TenonError("The daemon has another token.", { code, remedy });
  }

  async #refresh({ version }: Status): Promise<void> {
    const host = this.#scope.use(Host);
    if (version !== host.version) host.warn(`The daemon still runs version ${version}. Run \`tenon daemon restart\`.`);
    await this.call("POST /api/daemon/refresh");
  }

  #isLocked(): boolean {
    const release = this.#scope.use(Storage).tryLock(this.#place.lock);
    release?.();
    return !release;
  }

  #openLog(): { fd: number; start: number } {
    const { directory, log } = this.#place;
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const size = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
    if (size > MAX_LOG_BYTES) renameSync(log, `${log}.1`);
    return { fd: openSync(log, "a", 0o600), start: size > MAX_LOG_BYTES ? 0 : size };
  }

  async #waitTo(verb: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
    for (const end = Date.now() + PATIENCE_MS; !(await isDone()); await sleep(POLL_MS))
      if (Date.now() > end) throw this.#stuck(verb);
  }

  #stuck(verb: string): TenonError {
    return new TenonError(`The daemon did not ${verb} within ${PATIENCE_MS / 1000} s.`, {
      code: "daemon_stuck",
      remedy: `${this.#place.log} has its process id.`,
    });
  }
}
