import {
  request as plainRequest,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type RequestOptions,
  type ServerResponse,
} from "node:http";
import { request as secureRequest } from "node:https";
import { connect, type Socket } from "node:net";
import { pipeline, type Duplex } from "node:stream";
import { pinnedLookup } from "tenon/plugin-api/kit/pinned-lookup";
import type { Route } from "tenon/plugin-api/kit/routes";

const HOP_HEADERS = /^(proxy-.*|connection|keep-alive|upgrade|te)$/;

const bare = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");

function viaProxy(
  proxy: URL,
  options: Omit<RequestOptions, "headers"> & { headers: OutgoingHttpHeaders },
): ReturnType<typeof plainRequest> {
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const headers = {
    ...options.headers,
    ...(proxy.username && { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` }),
  };
  return (proxy.protocol === "https:" ? secureRequest : plainRequest)({
    ...options,
    headers,
    host: bare(proxy.hostname),
    port: proxy.port,
    agent: false,
  });
}

function openSocket(url: URL, route: Route, signal: AbortSignal): Promise<Socket> {
  const port = Number(url.port || 443);
  return new Promise((resolve, reject) => {
    if (!("proxy" in route)) {
      const socket = connect({
        host: bare(url.hostname),
        port,
        lookup: pinnedLookup(route.addresses),
        signal,
        allowHalfOpen: true,
      });
      socket.on("connect", () => resolve(socket)).on("error", reject);
      return;
    }
    const target = `${url.hostname}:${port}`;
    const request = viaProxy(route.proxy, { method: "CONNECT", path: target, headers: { host: target }, signal });
    request
      .on("error", reject)
      .end()
      .on("connect", ({ statusCode }, socket, early) => {
        socket.unshift(early);
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`the proxy answered ${statusCode}`));
      });
  });
}

/** Answers a CONNECT, and passes bytes both ways until either side ends. */
export async function tunnel(
  client: Duplex,
  early: Buffer,
  url: URL,
  route: Route,
  signal: AbortSignal,
): Promise<void> {
  const server = await openSocket(url, route, signal);
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  server.write(early);
  pipeline(client, server, () => {});
  pipeline(server, client, () => {});
}

/** Passes on a plain HTTP request. Its Host is the one that was allowed, whatever the client wrote. */
export function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  url: URL,
  route: Route,
  signal: AbortSignal,
): Promise<void> {
  const passed = Object.entries(incoming.headers).filter(([name]) => !HOP_HEADERS.test(name));
  const options = { method: incoming.method, headers: { ...Object.fromEntries(passed), host: url.host }, signal };
  const outgoing =
    "proxy" in route
      ? viaProxy(route.proxy, { ...options, path: url.href })
      : plainRequest(url, { ...options, lookup: pinnedLookup(route.addresses), agent: false });
  return new Promise((resolve, reject) => {
    incoming.pipe(outgoing.on("error", reject));
    outgoing.on("response", (answer) => {
      const headers = Object.entries(answer.headers).filter(([name]) => !HOP_HEADERS.test(name));
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, Object.fromEntries(headers)), () => {});
      resolve();
    });
  });
}
