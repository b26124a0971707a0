import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer as createListener, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { Host, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { createServer } from "./server.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

const streamable =
  (scope: Scope): Handler =>
  async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const [server, transport] = [createServer(scope), new StreamableHTTPServerTransport()];
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  };

function serverSentEvents(scope: Scope): Handler {
  const open = new Map<string, SSEServerTransport>();
  return async (request, response) => {
    if (request.method === "GET") {
      const transport = new SSEServerTransport("/mcp", response);
      open.set(transport.sessionId, transport);
      response.on("close", () => open.delete(transport.sessionId));
      return createServer(scope).connect(transport);
    }
    const transport = open.get(new URL(request.url ?? "", "http://localhost").searchParams.get("sessionId") ?? "");
    return transport ? transport.handlePostMessage(request, response) : void response.writeHead(404).end();
  };
}

/** Other users and web pages can reach a loopback port too, so each request needs the token. */
export async function listen(transport: string, scope: Scope): Promise<void> {
  const [{ stderr, signal }, given] = [scope.use(Terminal), scope.use(Host).env["MCP_SERVE_TOKEN"]];
  const token = given || randomBytes(24).toString("base64url");
  const handle = transport === "sse" ? serverSentEvents(scope) : streamable(scope);
  const listener = createListener((request, response) => {
    if (timingSafeEqual(digest(request.headers.authorization ?? ""), digest(`Bearer ${token}`)))
      handle(request, response).catch(() => response.destroy());
    else response.writeHead(401).end("Send the token that `tenon mcp serve` printed.");
  });
  try {
    await once(listener.listen(Number(scope.use(Args).string("port") ?? 0), "127.0.0.1"), "listening");
    stderr.write(`Serving http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp\n`);
    stderr.write(`Authorization: Bearer ${given ? "$MCP_SERVE_TOKEN" : token}\n`);
    await once(listener, "close", { signal });
  } finally {
    listener.close().closeAllConnections();
  }
}
