import { codeOf, explain, Host, TenonError, type Scope, type Undo } from "tenon/plugin-api";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { shortHash } from "tenon/plugin-api/kit/wire-names";
import type { McpServer } from "tenon/plugin-api/mcp";
import type { Workspace } from "tenon/plugin-api/workspace";
import type { Caller, Link, Params, Target } from "./client/contract.ts";
import { ListingCache, type Listing } from "./listing.ts";

export type State = "idle" | "connecting" | "connected" | "needs sign-in" | "failed";

/** All that decides what is connected to. Sessions whose targets are equal share a connection. */
export function targetOf(name: string, entry: McpServer, { cwd, root }: Pick<Workspace, "cwd" | "root">): Target {
  const { type, command, args, env, url, headers, oauth, timeout, literal } = entry;
  const server = { type, command, args, env, cwd: entry.cwd, url, headers, oauth, timeout, literal };
  return { name, server, cwd, root };
}

/** One server, through all its starts and failures. It runs nothing until it is asked to. */
export class Connection {
  readonly target: Target;
  readonly cache: ListingCache;
  state: State = "idle";
  error: TenonError | undefined;
  readonly #scope: Scope;
  readonly #watchers = new Set<() => void>();
  #listing: { readonly value: Listing | undefined } | undefined;
  #current: { readonly link: Promise<Link>; readonly stop: AbortController } | undefined;

  /** `scope` must outlive every session that uses the connection. */
  constructor(target: Target, scope: Scope) {
    this.target = target;
    this.#scope = scope;
    this.cache = new ListingCache(scope.use(Host).home, `${target.name}-${shortHash(JSON.stringify(target))}`);
  }

  /** The server's last word, in this run or an earlier one. */
  get listing(): Listing | undefined {
    return (this.#listing ??= { value: this.cache.read() }).value;
  }

  /** Hears of each change of state or listing. */
  watch(watcher: () => void): Undo {
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  /** Connects, unless it has or is doing so. Never rejects: `state` tells. */
  async start(): Promise<void> {
    await this.#link().catch(() => {});
  }

  /** Like `start`, but rejects with the cause. */
  async reach(signal: AbortSignal): Promise<void> {
    await orAbort(this.#link(), signal).catch((error: unknown) => {
      throw signal.aborted ? error : this.#named(error);
    });
  }

  /** A request is sent again only if the server turned it away unread. */
  async request(method: string, params: Params, caller: Caller): Promise<Params> {
    const send = async (): Promise<Params> =>
      (await orAbort(this.#link(), caller.signal)).request(method, params, caller);
    try {
      return await send().catch((error: unknown) => {
        const isSafe = method.startsWith("resources/") && codeOf(error) === "mcp_disconnected";
        if (isSafe || codeOf(error) === "mcp_session_lost") return send();
        throw error;
      });
    } catch (error) {
      throw caller.signal.aborted ? error : this.#named(error);
    }
  }

  async close(): Promise<void> {
    const current = this.#current;
    this.#current = undefined;
    this.state = "idle";
    current?.stop.abort();
    await (await current?.link.catch(() => undefined))?.close();
  }

  #link(): Promise<Link> {
    if (this.#current) return this.#current.link;
    const stop = new AbortController();
    this.#current = { stop, link: this.#open(stop) };
    this.#become("connecting");
    return this.#current.link;
  }

  async #open(stop: AbortController): Promise<Link> {
    const isCurrent = (): boolean => this.#current?.stop === stop;
    const onLost = (error: unknown): void => {
      if (!isCurrent()) return;
      this.#current = undefined;
      const code = codeOf(error);
      if (code === "mcp_session_lost") this.#become("idle");
      else this.#become(code === "mcp_sign_in" ? "needs sign-in" : "failed", this.#named(error));
    };
    const onListing = (listing: Listing): void => (isCurrent() ? this.#learn(listing) : undefined);
    try {
      const { connect } = await import("./client.bundle.ts");
      const link = await connect(this.target, { scope: this.#scope, signal: stop.signal, onListing, onLost });
      if (isCurrent()) this.#become("connected");
      return link;
    } catch (error) {
      onLost(error);
      throw error;
    }
  }

  #learn(listing: Listing): void {
    if (JSON.stringify(listing) === JSON.stringify(this.listing)) return;
    this.#listing = { value: listing };
    try {
      this.cache.write(redacted(this.#scope, listing));
    } catch (error) {
      this.#scope.use(Host).debug(`The tools of ${this.target.name} were not cached: ${explain(error)}`);
    }
    for (const watcher of this.#watchers) watcher();
  }

  #become(state: State, error?: TenonError): void {
    this.state = state;
    this.error = error;
    for (const watcher of this.#watchers) watcher();
  }

  #named(cause: unknown): TenonError {
    const message = redacted(this.#scope, `MCP server ${this.target.name}: ${explain(cause)}`);
    return new TenonError(message, { code: codeOf(cause) ?? "mcp_failed", cause });
  }
}

/** Stops waiting, while the work goes on for others. */
function orAbort<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
