import { upgradeWebSocket } from "@hono/node-server";
import type { Context } from "hono";
import { explain, Host, type Awaitable } from "tenon/plugin-api";
import { MAX_UNREAD_BYTES } from "tenon/plugin-api/kit/http-routes";
import type { RouteContext, Socket } from "tenon/plugin-api/serve";
import type { WebSocket } from "ws";
import type { Admission } from "./gate.ts";

type Connect = (socket: Socket, context: RouteContext) => Awaitable<void>;

function asSocket(raw: WebSocket): Socket {
  // What the client says before its route listens is not lost.
  raw.pause();
  return {
    send: (text) => (raw.bufferedAmount > MAX_UNREAD_BYTES ? raw.terminate() : raw.send(text)),
    onMessage(listener) {
      raw.on("message", (data: Buffer) => listener(data.toString()));
      raw.resume();
    },
    close: () => raw.close(),
  };
}

export function upgrade(
  c: Context,
  connect: Connect,
  scope: RouteContext["scope"],
  admission: Admission,
): Promise<Response> {
  async function open(raw: WebSocket): Promise<void> {
    const over = new AbortController();
    raw.once("close", () => over.abort());
    admission.keepChecking(over.signal, () => raw.terminate());
    try {
      await connect(asSocket(raw), { scope, params: {}, caller: admission.caller, signal: over.signal });
    } catch (error) {
      scope.use(Host).warn(`The socket ${c.req.path} failed: ${explain(error)}`, error);
      raw.close(1011);
    }
    raw.resume();
  }
  return upgradeWebSocket(c, { onOpen: (_, socket) => void open(socket.raw as WebSocket) });
}
