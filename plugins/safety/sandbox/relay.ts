import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, type NetConnectOpts, type Socket } from "node:net";
import { ready } from "./namespaces.ts";

const RELAY = `
const net = require("node:net"), [from, to] = JSON.parse(process.argv[1]);
net.createServer({ allowHalfOpen: true }, (near) => {
  const far = net.connect({ ...to, allowHalfOpen: true });
  near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
}).listen(from, () => process.stdout.write("ready"));
process.stdin.on("close", () => process.reallyExit(0)).resume();`;

/**
 * Passes connections from one address to another, in a process that is on the sandbox's network but out of its
 * commands' sight. It ends with tenon, or when the returned function is called.
 */
export async function relayInside(
  nsenter: string,
  enter: readonly string[],
  from: NetConnectOpts,
  to: NetConnectOpts,
): Promise<() => void> {
  const args = [...enter, process.execPath, "-e", RELAY, JSON.stringify([from, to])];
  const helper = spawn(nsenter, args, { cwd: "/", env: {}, detached: true });
  await ready(helper);
  return () => void helper.stdin.end();
}

/** Passes connections from a port of the machine's loopback to a Unix socket. */
export async function relayOutside(port: number, path: string): Promise<() => void> {
  const open = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ path, allowHalfOpen: true }).on("error", () => near.destroy());
    open.add(near.on("error", () => far.destroy()).on("close", () => open.delete(near)));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return () => {
    server.close();
    for (const socket of open) socket.destroy();
  };
}
