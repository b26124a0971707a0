import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer as createPlainServer, type Server as NodeServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { isIPv6, type AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { codeOf, Host, messageOf, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { Routes, SocketRoutes, type Listening, type ListenOptions } from "tenon/plugin-api/serve";
import { WebSocketServer } from "ws";
import { buildApp } from "./app.ts";
import { Gate } from "./gate.ts";
import { ServeSettings } from "./settings.ts";

const MAX_MESSAGE_BYTES = 2 ** 20;
/** Longer than clients keep an unused connection, so that none sends a request into one that is closing. */
const KEEP_ALIVE_MS = 75_000;

/** The app is built again whenever the routes have changed. */
function handlerOf(scope: Scope, options: ListenOptions): Parameters<typeof createAdaptorServer>[0]["fetch"] {
  const gate = new Gate(scope);
  let built: { readonly lists: readonly unknown[]; readonly app: ReturnType<typeof buildApp> } | undefined;
  return (request, bindings) => {
    const lists = [scope.list(Routes), scope.list(SocketRoutes)];
    if (!built?.lists.every((list, index) => list === lists[index]))
      built = { lists, app: buildApp(scope, gate, options) };
    return built.app.fetch(request, bindings);
  };
}

function cannotListen(place: string, cause: unknown): TenonError {
  const isTaken = codeOf(cause) === "EADDRINUSE";
  return new TenonError(`Cannot listen on ${place}: ${isTaken ? "it is in use." : messageOf(cause)}`, {
    code: isTaken ? "address_in_use" : "cannot_listen",
    remedy: "Choose another with --host and --port.",
    cause,
  });
}

function urlOf({ address, port }: AddressInfo, isTls: boolean, scope: Scope): string {
  if (!isTls && !/^(127\.|::1$)/.test(address))
    scope.use(Host).warn(`Listening on ${address} without TLS: whoever is on that network can read the token.`);
  const host = /^(0\.0\.0\.0|::)$/.test(address) ? "localhost" : isIPv6(address) ? `[${address}]` : address;
  return `${isTls ? "https" : "http"}://${host}:${port}`;
}

export async function listen(scope: Scope, options: ListenOptions): Promise<Listening> {
  const settings = scope.use(Settings).get(ServeSettings);
  const { host = settings.host, port = settings.port, socket, tls } = options;
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_MESSAGE_BYTES,
    handleProtocols: () => "tenon",
  });
  const server = createAdaptorServer({
    fetch: handlerOf(scope, options),
    overrideGlobalObjects: false,
    websocket: { server: sockets },
    ...(tls ? { createServer: createTlsServer, serverOptions: tls } : { createServer: createPlainServer }),
  }) as NodeServer;
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  try {
    await once(server.listen(socket ? { path: socket } : { host, port }), "listening");
  } catch (cause) {
    throw cannotListen(socket ?? `${host}:${port}`, cause);
  }
  if (socket) chmodSync(socket, 0o600);

  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    for (const client of sockets.clients) client.terminate();
    await closed;
  }
  scope.onDispose(close);
  return { url: socket ? "http://localhost" : urlOf(server.address() as AddressInfo, tls !== undefined, scope), close };
}
