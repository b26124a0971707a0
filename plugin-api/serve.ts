// The HTTP server. It does the listening and all the checks; plugins bring the routes.
import type { Awaitable, Scope } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

/** Whoever holds a token. */
export interface Caller {
  /** `owner` for the server's own token. */
  readonly name: string;
  /** The names of the only routes that the token opens. */
  readonly routes?: readonly string[];
}

export interface RouteContext {
  /** The server's scope, which follows a reload. */
  readonly scope: Scope;
  readonly params: Readonly<Record<string, string>>;
  readonly caller: Caller;
  /** Aborts when the response is over: sent in full, or cut off as the client left, lost its token or the server stopped. */
  readonly signal: AbortSignal;
}

export interface RouteData {
  /**
   * A fixed file of a web page, which holds none of the user's data. A browser cannot send a header for one, so it
   * also opens to `?token=`, and then to a cookie that opens nothing else. Other ports of a host see its cookies.
   */
  readonly page?: boolean;
  /** In place of the `serve.maxBodyBytes` setting. */
  readonly maxBodyBytes?: number;
}

export interface Route extends RouteData {
  /** A `UsageError` becomes a 400, and an `HttpError` its status, as `{ error: { message, code } }`. */
  handle(request: Request, context: RouteContext): Awaitable<Response>;
}

/** Named by method and path: `GET /api/sessions/:id`, `GET /files/*`. Only requests with a token get here. */
export const Routes = definePoint<Route, RouteData>("routes");

export interface Socket {
  /** Never waits. A client that falls far behind is cut off. */
  send(text: string): void;
  onMessage(listener: (text: string) => void): void;
  close(): void;
}

/** WebSockets, named by their exact path. A browser gives its token as the subprotocols `tenon` and `token.<token>`. */
export const SocketRoutes = definePoint<(socket: Socket, context: RouteContext) => Awaitable<void>>("socketRoutes");

/** Asked about a token that is not the server's own, and again every few seconds while its request lasts. */
export const TokenIssuers = definePoint<(token: string, scope: Scope) => Awaitable<Caller | undefined>>("tokenIssuers");

export interface ListenOptions {
  /** The defaults are the `serve` settings, and so loopback. Port 0 is any free one. */
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  /** A Unix socket's path, in place of host and port. */
  readonly socket?: string | undefined;
  readonly tls?: { readonly key: string; readonly cert: string } | undefined;
  /** Names that may stand in Host and Origin, beside those of the `serve.allowedHosts` setting. */
  readonly names?: readonly string[] | undefined;
  /** Which routes and sockets to offer, by name. The default is all. */
  readonly offers?: ((route: string) => boolean) | undefined;
}

export interface Listening {
  /** With no slash at the end. */
  readonly url: string;
  /** Ends open connections too. */
  close(): Promise<void>;
}

export interface Server {
  /** `TENON_SERVE_TOKEN`, or else one that is made once and kept in tenon's home. */
  token(): Promise<string>;
  /** `scope` is the command's. The server ends with it at the latest. */
  listen(scope: Scope, options?: ListenOptions): Promise<Listening>;
}

export const Server = defineService<Server>("server");

/** Runs for as long as the daemon does. `signal` aborts at a stop, and at a reload, after which it is started again. */
export type DaemonJob = (scope: Scope, signal: AbortSignal) => Promise<void>;

export const DaemonJobs = definePoint<DaemonJob>("daemonJobs");

/** The project's daemon, as other processes reach it. */
export interface Daemon {
  /** Nothing if it is not running. */
  status(): Promise<{ readonly pid: number; readonly url: string; readonly startedAt: number } | undefined>;
  /** Starts it if need be. One that runs reloads if its settings have changed, and this rejects if it cannot. */
  start(): Promise<void>;
  /** Calls a route, such as `POST /api/agents`, over the local socket. Rejects unless it runs and the status is 2xx. */
  call(route: string, body?: unknown, signal?: AbortSignal): Promise<Response>;
}

export const Daemon = defineService<Daemon>("daemon");
