// The route table as a hono app. Every request passes the same checks, whether or not it names a route.
import type { HttpBindings } from "@hono/node-server";
import { Hono, type Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import {
  codeOf,
  explain,
  Host,
  Settings,
  TenonError,
  UsageError,
  type Contribution,
  type Scope,
} from "tenon/plugin-api";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { Routes, SocketRoutes, type ListenOptions, type Route, type RouteData } from "tenon/plugin-api/serve";
import type { Gate } from "./gate.ts";
import { checkOrigins } from "./origins.ts";
import { ServeSettings } from "./settings.ts";
import { upgrade } from "./sockets.ts";

type Env = { Bindings: HttpBindings };

/** A route that wants more says so in its own response. */
const CAUTIOUS_HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

const HEADERS_OF_STATUS: Readonly<Record<number, Record<string, string>>> = {
  401: { "www-authenticate": "Bearer" },
  429: { "retry-after": "60" },
};

function failure(error: unknown, scope: Scope): Response {
  const status = error instanceof HttpError ? error.status : error instanceof UsageError ? 400 : 500;
  if (!(error instanceof TenonError)) scope.use(Host).warn(`A request failed: ${explain(error)}`, error);
  const body = { error: { message: redacted(scope, explain(error)), code: codeOf(error) ?? "internal" } };
  // OpenAI's clients would otherwise run the agent, and its commands, again.
  const headers = HEADERS_OF_STATUS[status] ?? { "x-should-retry": "false" };
  return Response.json(body, { status, headers });
}

function limitBody(c: Context, maxSize: number, next: () => Promise<void>): Promise<unknown> {
  const onError = (): never => {
    throw new HttpError(413, `The body is over ${maxSize} bytes.`, { code: "body_too_large" });
  };
  const { url, method, headers, body } = c.req.raw;
  const init = { method, headers, body, duplex: "half" as const };
  // hono copies a request of unknown length, which it cannot do with the adaptor's stand-in for one.
  if (body && !headers.has("content-length")) c.req.raw = new Request(url, init);
  return bodyLimit({ maxSize, onError })(c, next);
}

async function answer(
  c: Context<Env>,
  route: Contribution<Route, RouteData>,
  scope: Scope,
  gate: Gate,
): Promise<Response> {
  const over = new AbortController();
  c.env.outgoing?.once("close", () => over.abort());
  const { caller, keepChecking } = await gate.admit(c, route.name, route.data.page);
  if (!c.env.outgoing) throw new HttpError(400, "This route is no WebSocket.", { code: "bad_request" });
  keepChecking(over.signal, () => c.env.outgoing.destroy());
  await limitBody(c, route.data.maxBodyBytes ?? scope.use(Settings).get(ServeSettings).maxBodyBytes, async () => {});
  const context = { scope, params: c.req.param(), caller, signal: over.signal };
  const response = await (await route.load()).handle(c.req.raw, context);
  // This adds the gate's cookie.
  return c.newResponse(response.body, response);
}

/** Of two paths that match, the one that is more exact comes first. */
const vagueness = (name: string): number => (name.includes("*") ? 1000 - name.length : name.split(":").length);

export function buildApp(
  scope: Scope,
  gate: Gate,
  { offers = () => true, host = scope.use(Settings).get(ServeSettings).host, names = [] }: ListenOptions,
): Hono<Env> {
  const app = new Hono<Env>();
  app.use(async (c, next) => {
    const allowed = [...scope.use(Settings).get(ServeSettings).allowedHosts, ...names];
    checkOrigins(c.req.header("host") ?? "", c.req.header("origin"), allowed, host);
    await next();
    for (const [name, value] of Object.entries(CAUTIOUS_HEADERS))
      if (!c.res.headers.has(name)) c.res.headers.set(name, value);
  });
  for (const [path, socket] of scope.list(SocketRoutes)) {
    if (!offers(path)) continue;
    app.get(path, async (c, next) => {
      if (c.req.header("upgrade")?.toLowerCase() !== "websocket") return next();
      const admission = await gate.admit(c, path);
      return upgrade(c, await socket.load(), scope, admission);
    });
  }
  const routes = [...scope.list(Routes).values()].filter(({ name }) => offers(name));
  for (const route of routes.toSorted((a, b) => vagueness(a.name) - vagueness(b.name))) {
    const [method = "", path = ""] = route.name.split(" ");
    app.on(method, path, (c) => answer(c, route, scope, gate));
  }
  app.all("*", async (c) => {
    await gate.admit(c, "");
    throw new HttpError(404, `There is no route ${c.req.method} ${c.req.path}.`, { code: "not_found" });
  });
  return app.onError((error) => failure(error, scope));
}
