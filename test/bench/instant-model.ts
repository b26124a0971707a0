import { once } from "node:events";
import { createServer } from "node:http";
import { chatChunk } from "../../fixtures/model/wires/chat.ts";

/** Starts a model that answers "Done." without parsing the request. `args` point tenon at it. */
export async function instantModel() {
  const server = createServer((request, response) =>
    request.resume().on("end", () => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(`${chatChunk({ content: "Done." }, "stop")}data: [DONE]\n\n`);
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, args: ["--base-url", `http://127.0.0.1:${server.address().port}/v1`, "--model", "scripted"] };
}
