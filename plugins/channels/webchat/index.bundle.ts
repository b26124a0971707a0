import { definePlugin, defineSetting, Settings } from "tenon/plugin-api";
import { Channels, OWNER, type ChannelLink } from "tenon/plugin-api/channels";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { listenFor, whileLinked } from "tenon/plugin-api/kit/channel-links";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { Routes, Server, SocketRoutes, type Socket } from "tenon/plugin-api/serve";
import { page } from "./page.ts";

const WebChat = defineSetting<{ readonly port: number }>("webchat");

const KEPT_LINES = 200;
const BAD_FRAME = JSON.stringify({ from: "error", text: 'Send {"id": "<unique>", "text": "<message>"}.' });

/** One conversation, which each client sees from its last lines on. */
class Room {
  readonly #link: ChannelLink;
  readonly #clients = new Set<Socket>();
  readonly #lines: { readonly from: string; readonly text: string; readonly id?: string }[] = [];

  constructor(link: ChannelLink) {
    this.#link = link;
  }

  join(socket: Socket, left: AbortSignal): void {
    this.#clients.add(socket);
    left.addEventListener("abort", () => this.#clients.delete(socket));
    for (const line of this.#lines) socket.send(JSON.stringify(line));
    socket.onMessage((data) => {
      const frame = tryParseJson(data);
      const { id, text } = isRecord(frame) ? frame : {};
      if (typeof id !== "string" || typeof text !== "string") return socket.send(BAD_FRAME);
      if (!this.#lines.some((line) => line.id === id)) this.show("you", text, id);
      this.#link.receive({ id, conversation: OWNER, sender: OWNER, text });
    });
  }

  show(from: "you" | "agent", text: string, id?: string): void {
    if (this.#lines.push({ from, text, id }) > KEPT_LINES) this.#lines.shift();
    for (const client of this.#clients) client.send(JSON.stringify({ from, text, id }));
  }
}

async function run(link: ChannelLink): Promise<void> {
  const [{ scope }, room] = [link, new Room(link)];
  scope.contribute(Routes, "GET /chat", { page: true, handle: page });
  scope.contribute(SocketRoutes, "/chat/socket", (socket, { signal }) => room.join(socket, signal));
  const port = { number: scope.use(Settings).get(WebChat).port, setting: "webchat.port" };
  const url = `${await listenFor(link, "webchat", port)}/chat`;
  link.ready({ label: url, send: async (_, text) => room.show("agent", text) });
  // Only for someone who has just asked: the daemon's output is a log.
  if (scope.use(Args).has("webchat"))
    scope.use(Terminal).stdout.write(`${url}?token=${await scope.use(Server).token()}\n`);
  else link.log("To open it, add ?token= and what `tenon serve token` prints.");
  await whileLinked(link);
}

export default definePlugin((ctx) => void ctx.contribute(Channels, "webchat", { run }));
