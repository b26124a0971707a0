import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import type { ScriptedReply } from "../../../fixtures/model/script.ts";
import { chatChunk, wire } from "../../../fixtures/model/wires/chat.ts";

/** The last word of every run. It has a chunk to itself, so that it shows whole in any stream. */
export const LAST_WORD = "FINISHED";

/** Plays replies that are encoded beforehand, and parses no request, so that it takes next to no time itself. */
export async function playModel(replies: readonly ScriptedReply[] = [], answer = "") {
  const last = wire.encode({ text: answer }, replies.length);
  last.splice(-3, 0, chatChunk({ content: `\n\n${LAST_WORD}` }));
  const bodies = [...replies.map((reply, serial) => wire.encode(reply, serial)), last].map((events) =>
    Buffer.from(events.join("")),
  );
  const seen = { count: 0, last: Buffer.alloc(0) };
  async function respond(request, response) {
    const body = await buffer(request);
    if (!wire.handles(request.url)) return response.end("{}");
    seen.last = body;
    response.writeHead(200, { "content-type": wire.contentType }).end(bodies[seen.count++] ?? bodies.at(-1));
  }
  const server = createServer({ noDelay: true }, (request, response) => void respond(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    seen,
    args: ["--base-url", url, "--model", "scripted", "--context-window", "100000000"],
    close: () => server.close().closeAllConnections(),
  };
}
