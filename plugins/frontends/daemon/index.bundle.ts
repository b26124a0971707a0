import { definePlugin, Host, UsageError, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { Args, Commands, type Run } from "tenon/plugin-api/cli";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { printReport } from "tenon/plugin-api/kit/report";
import { localTime } from "tenon/plugin-api/kit/time";
import { Daemon, Routes, Server, type Route } from "tenon/plugin-api/serve";
import { DaemonClient } from "./client.ts";
import { launchOf } from "./launch.ts";
import { placeOf } from "./place.ts";
import { answerQuestion, listQuestions } from "./questions.ts";
import { runDaemon, Running } from "./running.ts";
import { installService } from "./units.ts";

async function status(scope: Scope): Promise<number> {
  const [found, { root, log }] = [await new DaemonClient(scope).status(), placeOf(scope)];
  if (!found) {
    printReport(scope, { running: false, root, log }, `No daemon runs for ${root}.\n`);
    return 1;
  }
  const { pid, url, startedAt, launch } = found;
  const lines = [
    `The daemon of ${root} runs as process ${pid}, since ${localTime(startedAt)}.`,
    `Web UI: ${url}/?token=${await scope.use(Server).token()}`,
    ...(launch.flags.length > 0 ? [`Flags:  ${launch.flags.join(" ")}`] : []),
    `Log:    ${log}`,
  ];
  printReport(scope, { running: true, root, log, ...found }, `${lines.join("\n")}\n`);
  return 0;
}

const COMMANDS: Readonly<Record<string, Run>> = {
  status,
  async start(scope) {
    if (scope.use(Args).has("foreground")) return runDaemon(scope);
    const [client, launch] = [new DaemonClient(scope), launchOf(scope)];
    const running = await client.status();
    if (running && launch.flags.length > 0 && running.launch.flags.join() !== launch.flags.join()) {
      const remedy = "Run `tenon daemon stop` first.";
      throw new UsageError("The daemon is already running, with other flags.", { code: "daemon_running", remedy });
    }
    await client.start(launch);
    return status(scope);
  },
  async stop(scope) {
    const client = new DaemonClient(scope);
    const wasRunning = (await client.status()) !== undefined;
    if (wasRunning) await client.stop();
    printReport(scope, { stopped: wasRunning }, wasRunning ? "Stopped.\n" : "It was not running.\n");
  },
  async restart(scope) {
    const [client, given] = [new DaemonClient(scope), launchOf(scope)];
    const running = await client.status();
    if (running) await client.stop();
    await client.start(given.flags.length > 0 ? given : running?.launch);
    return status(scope);
  },
  async reload(scope) {
    await new DaemonClient(scope).call("POST /api/daemon/reload");
    printReport(
      scope,
      { reloaded: true },
      "Reloaded. Running agents keep their settings; runs in chat channels were stopped.\n",
    );
  },
  "install-service": installService,
};

const control = (act: (running: Running) => unknown): Route => ({
  async handle(_, { scope }) {
    if (!scope.has(Running)) throw new HttpError(404, "This server is no daemon.", { code: "not_found" });
    await act(scope.use(Running));
    return Response.json(scope.use(Running).status);
  },
});

export default definePlugin((ctx) => {
  ctx.provide(Daemon, new DaemonClient(ctx));
  for (const [name, run] of Object.entries(COMMANDS)) ctx.contribute(Commands, `daemon ${name}`, { run });
  const routes = {
    "GET /api/daemon": control(() => {}),
    "POST /api/daemon/stop": control((running) => running.stop()),
    "POST /api/daemon/reload": control((running) => running.reload()),
    "POST /api/daemon/refresh": control((running) => running.refresh()),
    "GET /api/questions": listQuestions,
    "POST /api/questions/:id": answerQuestion,
  };
  for (const [name, route] of Object.entries(routes)) ctx.contribute(Routes, name, route);
  ctx.contribute(DoctorChecks, "daemon", async ({ scope }) => {
    const running = await new DaemonClient(scope).status();
    if (running && running.version !== scope.use(Host).version)
      return [{ status: "warn", text: `It still runs version ${running.version}`, fix: "Run `tenon daemon restart`." }];
    return [{ status: "ok", text: running ? `Running at ${running.url}` : "Not running" }];
  });
});
