// The browser check: start the app, load one page in Chromium, and fail on an error status or a script error.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { get } from "node:http";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { excerptOf } from "tenon/plugin-api/kit/excerpt";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { runProgram } from "tenon/plugin-api/kit/program";
import { Processes } from "tenon/plugin-api/processes";

const WAIT_MS = 120_000;
/** The whole browser needs a Unix socket, which the sandbox forbids, so the headless shell comes first. */
const BROWSERS = [
  "chromium-headless-shell",
  "chrome-headless-shell",
  "chromium",
  "chromium-browser",
  "google-chrome",
  "chrome",
];
const FLAGS = [
  "--headless",
  // Checks run in tenon's sandbox, inside which Chromium cannot make its own.
  "--no-sandbox",
  "--disable-gpu",
  "--disable-background-networking",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
  "--enable-logging=stderr",
  "--virtual-time-budget=3000",
  "--dump-dom",
];

const failure = (message: string, remedy?: string): TenonError =>
  new TenonError(message, { code: "page_check_failed", remedy });

/** Whoever has the port is left alone: checking their page would prove nothing, and it is not ours to end. */
async function demandFree(port: number): Promise<void> {
  const probe = createServer().listen(port);
  await once(probe, "listening").catch(() => {
    throw failure(`Port ${port} is busy.`, "Stop what listens there, or pass another --port.");
  });
  await once(probe.close(), "close");
}

const statusOf = (url: string, signal: AbortSignal): Promise<number | undefined> =>
  new Promise((resolve) =>
    get(url, { signal }, (response) => resolve(response.resume().statusCode)).on("error", () => resolve(undefined)),
  );

async function load(scope: Scope, url: string, scratch: string, signal: AbortSignal): Promise<void> {
  const browser = BROWSERS.map((name) => findProgram(name, scope.use(Host).env)).find(Boolean);
  if (!browser) throw failure("The browser check needs chromium-headless-shell, which is not on the PATH.");
  const argv = [browser, ...FLAGS, `--user-data-dir=${scratch}`, url] as const;
  const { code, stdout, stderr } = await runProgram({
    argv,
    cwd: scratch,
    env: { HOME: scratch },
    owner: scope,
    signal,
  });
  if (code !== 0)
    throw failure(`Chromium failed: ${stderr.slice(-2000)}`, "In the sandbox, it takes chromium-headless-shell.");
  const errors = [...stderr.matchAll(/:CONSOLE\S*\] "(Uncaught .*)/g)].map(([, error]) => error);
  if (errors.length > 0) throw failure(`${url} has script errors:\n${errors.join("\n")}`);
  if (/<body[^>]*>\s*<\/body>/.test(stdout)) throw failure(`${url} is blank.`);
}

export async function checkPage(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const port = Number(args.string("port") ?? 3000);
  const url = `http://localhost:${port}/${args.string("path")?.replace(/^\//, "") ?? ""}`;
  await demandFree(port);
  const [scratch, done] = [mkdtempSync(join(tmpdir(), "tenon-page-")), new AbortController()];
  const signal = AbortSignal.any([done.signal, AbortSignal.timeout(WAIT_MS), scope.use(Terminal).signal]);
  const [outputFile, { cwd }] = [join(scratch, "app.log"), scope.use(Host)];
  const argv = ["sh", "-c", args.positionals[0] ?? ""] as const;
  const app = await (
    await scope.load(Processes)
  ).run({ argv, cwd, env: { PORT: String(port) }, owner: scope, signal, outputFile });
  const ended = app.exit.finally(() => done.abort());
  try {
    let status: number | undefined;
    while (!signal.aborted && (status = await statusOf(url, signal)) === undefined) await sleep(100);
    if (status === undefined || status >= 400)
      throw failure(`${url} answered ${status ?? "nothing"}. The app said:\n${excerptOf(outputFile)}`);
    await load(scope, url, scratch, signal);
    scope.use(Terminal).stdout.write(`${url} loads with no error.\n`);
  } finally {
    done.abort();
    await ended;
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
