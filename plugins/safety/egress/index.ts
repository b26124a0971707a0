import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { definePlugin, messageOf } from "tenon/plugin-api";
import { EgressProxy } from "tenon/plugin-api/sandbox";
import { Gate, Refused } from "./gate.ts";
import { forward, tunnel } from "./relay.ts";

export default definePlugin((ctx) => {
  ctx.provide(EgressProxy, {
    async listen(scope, address, judge) {
      const gate = new Gate(scope, judge);
      const server = createProxy(gate);
      const clients = new Set<Socket>();
      server.on("connection", (socket) => clients.add(socket.on("close", () => clients.delete(socket))));
      scope.onDispose(() => {
        server.close();
        for (const socket of clients) socket.destroy();
      });
      await once(server.listen("path" in address ? address : { ...address, host: "127.0.0.1" }), "listening");
      const port = "port" in address ? (server.address() as AddressInfo).port : undefined;
      return { takeRefusals: () => gate.takeRefusals(), port };
    },
  });
});

const statusOf = (error: unknown): number => (error instanceof Refused ? 403 : 502);

/** A question about a connection is withdrawn when its client gives up. */
function whileOpen(stream: NodeJS.EventEmitter): AbortSignal {
  const controller = new AbortController();
  stream.on("close", () => controller.abort());
  return controller.signal;
}

function createProxy(gate: Gate): Server {
  // The user may take any time to answer, and an upload any time to finish.
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    const signal = whileOpen(response);
    const relay = async (): Promise<void> => {
      const url = new URL(incoming.url ?? "");
      if (url.protocol !== "http:") throw new Error("Only http:// is forwarded. Use CONNECT for anything else.");
      await forward(incoming, response, url, await gate.routeTo(url, signal), signal);
    };
    relay().catch((error: unknown) =>
      response.writeHead(statusOf(error), { "content-type": "text/plain" }).end(`${messageOf(error)}\n`),
    );
  });
  return server.on("connect", (incoming, client, early) => {
    const signal = whileOpen(client.on("error", () => {}));
    const relay = async (): Promise<void> => {
      const url = new URL(`https://${incoming.url}`);
      await tunnel(client, early, url, await gate.routeTo(url, signal), signal);
    };
    relay().catch((error: unknown) =>
      client.end(`HTTP/1.1 ${statusOf(error)} Not connected\r\nconnection: close\r\n\r\n${messageOf(error)}\n`),
    );
  });
}
