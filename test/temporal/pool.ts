// A real Temporal server and real worker processes, each with a home, a clone and a key of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { expect, onTestFinished } from "vitest";
import { launch } from "../../fixtures/cli.ts";
import { pricedModel } from "../../fixtures/executor-contract.ts";
import { Project } from "../../fixtures/project.ts";

export const PATIENTLY = { timeout: 300_000, interval: 100 };

/** The first worker installs Temporal's libraries here, and later homes and runs share them. */
const LIBRARIES = join(tmpdir(), "tenon-temporal-libraries");

export function shareLibraries({ home, env }: Project): void {
  if (process.env.NODE_EXTRA_CA_CERTS) env.NODE_EXTRA_CA_CERTS = process.env.NODE_EXTRA_CA_CERTS;
  for (const directory of [LIBRARIES, join(home, "data")]) mkdirSync(directory, { recursive: true });
  symlinkSync(LIBRARIES, join(home, "data/temporal"));
}

async function freePorts(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => String((server.address() as AddressInfo).port));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Its state is on disk, so it can be killed and started again. */
export async function startServer(namespace = "default") {
  const [{ dir, env }, [port, http, metrics]] = [new Project(), await freePorts(3)];
  const address = `127.0.0.1:${port}`;
  const ports = ["--ip", "127.0.0.1", "--port", port, "--http-port", http, "--metrics-port", metrics];
  const args = ["server", "start-dev", "--headless", ...ports, "-n", namespace, "--db-filename", join(dir, "state.db")];
  let child;
  async function start() {
    child = spawn(process.env.TEMPORAL_CLI ?? "temporal", args, { env: { ...env, PATH: process.env.PATH } });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    await once(child, "spawn").catch((cause) => {
      throw new Error("Put conda-forge's temporalio-cli on the PATH, or name it in TEMPORAL_CLI.", { cause });
    });
    await expect.poll(() => output, { timeout: 60_000 }).toContain(address.replace("127.0.0.1", ""));
  }
  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "close");
  }
  onTestFinished(kill);
  await start();

  /** Every workflow's history, as the server stores it. */
  async function histories() {
    const connection = await Connection.connect({ address });
    const { workflow } = new Client({ connection, namespace });
    const all = [];
    for await (const { workflowId, runId } of workflow.list())
      all.push(await workflow.getHandle(workflowId, runId).fetchHistory());
    await connection.close();
    return all;
  }
  return { address, start, kill, histories };
}

/** Stands before the server at `target`, lets in only clients that `tls.ca` vouches for, and keeps their headers. */
export async function startTlsProxy(target: string, tls) {
  const [upstream, seen] = [connect(`http://${target}`).on("error", () => {}), []];
  const proxy = createSecureServer({ ...tls, requestCert: true }).on("stream", (stream, headers) => {
    seen.push(headers);
    const onward = upstream.request({ ...headers, ":scheme": "http" });
    let trailers = {};
    stream.on("wantTrailers", () => stream.sendTrailers(trailers)).on("close", () => onward.close());
    onward.on("trailers", (given) => (trailers = given));
    onward.on("response", (answer) => {
      if (stream.destroyed) return;
      stream.respond(answer, "grpc-status" in answer ? { endStream: true } : { waitForTrailers: true });
      onward.pipe(stream);
    });
    for (const each of [stream, onward]) each.on("error", () => {});
    stream.pipe(onward);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    upstream.destroy();
  });
  return { address: `127.0.0.1:${(proxy.address() as AddressInfo).port}`, seen };
}

/** Gives the project an `origin`, and returns its path. */
export function addRemote(project: Project): string {
  const remote = join(project.dir, "remote.git");
  project.git("clone", "--quiet", "--bare", ".", remote);
  project.git("remote", "add", "origin", remote);
  return remote;
}

let workers = 0;

export async function startWorker(address: string, remote: string, baseUrl: string, { args = [], env = {} } = {}) {
  const [project, key] = [new Project(), `sk-worker-${++workers}-5f0c9a71d3`];
  rmSync(project.path(".git"), { recursive: true });
  project.git("clone", "--quiet", remote, ".");
  project.write(pricedModel(baseUrl, key));
  shareLibraries(project);
  const worker = {
    project,
    key,
    process: undefined as ReturnType<typeof launch>,
    async start() {
      const flags = ["--temporal", address, "--model", "p/m", "--slots", "1", ...args];
      worker.process = launch(project, ["worker", ...flags], { env });
      await expect
        .poll(
          () => worker.process.child.exitCode !== null || worker.process.output.stderr.includes("Taking jobs"),
          PATIENTLY,
        )
        .toBe(true);
      expect(worker.process.output.stderr).toContain("Taking jobs");
    },
  };
  await worker.start();
  return worker;
}

export const coordinatorFlags = (address: string) => ["--executor", "temporal", "--set", `temporal.address=${address}`];
