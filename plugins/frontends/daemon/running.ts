// The daemon itself.
import { addAbortListener, once } from "node:events";
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, defineService, explain, Host, Plugins, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { localTime } from "tenon/plugin-api/kit/time";
import { LiveChats } from "tenon/plugin-api/live";
import { DaemonJobs, Server, type Listening } from "tenon/plugin-api/serve";
import { Storage } from "tenon/plugin-api/storage";
import type { Status } from "./client.ts";
import { launchOf } from "./launch.ts";
import { placeOf } from "./place.ts";

const RETRY_JOB_MS = 30_000;
const CHECK_PLACE_MS = 2000;
/** Systems cut a socket's path off at 104 or 108 bytes. */
const MAX_SOCKET_PATH = 103;

export interface Running {
  readonly status: Status;
  stop(): void;
  reload(): Promise<void>;
  /** Reloads if a file with settings has changed. */
  refresh(): Promise<void>;
}

/** Provided in the command's scope, where it outlasts a reload. */
export const Running = defineService<Running>("daemon.running");

/** Starts every job, and again after it fails. Returns the function that ends them. */
function startJobs(scope: Scope): () => Promise<unknown> {
  const controller = new AbortController();
  const { signal } = controller;
  const jobs = [...scope.list(DaemonJobs).values()].map(async (job) => {
    while (!signal.aborted) {
      try {
        return await (
          await job.load()
        )(scope, signal);
      } catch (error) {
        if (!signal.aborted) scope.use(Host).warn(`The job ${job.name} failed: ${explain(error)}`, error);
      }
      await sleep(RETRY_JOB_MS, undefined, { signal }).catch(() => {});
    }
  });
  return () => (controller.abort(), Promise.all(jobs));
}

/** Other commands take the lock for an instant, to see whether it is held. */
async function takeLock(scope: Scope, file: string): Promise<() => void> {
  for (let tries = 0; tries < 10; tries++) {
    const release = scope.use(Storage).tryLock(file);
    if (release) return release;
    await sleep(30);
  }
  const remedy = "See `tenon daemon status`.";
  throw new TenonError("This project's daemon is already running.", { code: "daemon_running", remedy });
}

/** The daemons of other projects may have the usual port. */
function listenOnPort(scope: Scope): Promise<Listening> {
  const offers = (route: string): boolean => !route.includes(" /api/daemon");
  const server = scope.use(Server);
  return server.listen(scope, { offers }).catch((error: unknown) => {
    if (codeOf(error) !== "address_in_use" || scope.use(Settings).sourceOf("serve.port") !== "default") throw error;
    return server.listen(scope, { offers, port: 0 });
  });
}

/** Changes when one of the files with settings does. */
function settingsStamp(scope: Scope): string {
  const settings = scope.use(Settings);
  const files = [
    ...(["user", "project", "local"] as const).map((file) => settings.fileOf(file)),
    ...["models.json", "mcp.json", "trust.json"].map((name) => join(settings.directoryOf("user"), name)),
    join(settings.directoryOf("project"), "mcp.json"),
  ];
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join();
}

export async function runDaemon(scope: Scope): Promise<void> {
  const { socket, lock, root } = placeOf(scope);
  if (Buffer.byteLength(socket) > MAX_SOCKET_PATH)
    throw new TenonError(`${socket} is too long for a socket.`, {
      code: "cannot_listen",
      remedy: "Use a shorter TENON_HOME.",
    });
  // `daemon stop` waits for the lock, so it is held to the very end.
  process.once("exit", await takeLock(scope, lock));
  const { signal, stderr } = scope.use(Terminal);
  const stopping = new AbortController();
  const stopped = once(stopping.signal, "abort");
  addAbortListener(signal, () => stopping.abort());
  let stamp = settingsStamp(scope);
  const web = await listenOnPort(scope);
  let endJobs = startJobs(scope);
  let reloading = Promise.resolve();

  async function reload(): Promise<void> {
    const next = settingsStamp(scope);
    await scope.use(Plugins).reload(async () => {
      await endJobs();
      if (scope.has(LiveChats)) (await scope.load(LiveChats)).retire();
      endJobs = startJobs(scope);
    });
    stamp = next;
  }
  const refresh = async (): Promise<void> => (stamp === settingsStamp(scope) ? undefined : reload());
  const status = {
    pid: process.pid,
    url: web.url,
    startedAt: Date.now(),
    version: scope.use(Host).version,
    launch: launchOf(scope),
  };
  scope.provide(Running, {
    status,
    stop: () => stopping.abort(),
    reload: () => (reloading = reloading.then(reload, reload)),
    refresh: () => (reloading = reloading.then(refresh, refresh)),
  });
  rmSync(socket, { force: true });
  const local = await scope.use(Server).listen(scope, { socket });
  stderr.write(`${localTime(Date.now())} The daemon of ${root} is process ${process.pid}, at ${web.url}\n`);
  // No command could reach it any more, to stop it.
  const checking = setInterval(() => {
    const gone = [root, socket].find((path) => !existsSync(path));
    if (gone === undefined) return;
    stderr.write(`${localTime(Date.now())} ${gone} is gone, so the daemon stops.\n`);
    stopping.abort();
  }, CHECK_PLACE_MS);

  await stopped;
  clearInterval(checking);
  await Promise.all([web.close(), local.close(), reloading.catch(() => {}).then(() => endJobs())]);
}
