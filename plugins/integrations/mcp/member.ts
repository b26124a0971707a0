import { setTimeout as sleep } from "node:timers/promises";
import type { Scope, Undo } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import type { McpExposure } from "tenon/plugin-api/mcp";
import { ToolNamespaces, Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Configured } from "./config.ts";
import { targetOf, type Connection } from "./connection.ts";
import { exposureOf, exposuresOf, namespaceOf } from "./entry.ts";
import { summaryOf, type Listing } from "./listing.ts";
import type { Lease, Pool } from "./pool.ts";
import { serverTool } from "./tools.ts";

/** How long a script or a search waits for a server: one that has never answered, and one whose list is cached. */
const [WAIT_MS, CACHED_WAIT_MS] = [30_000, 2000];

/** An enabled server in one session: it keeps the session's tools in step with the server's. */
export class Member {
  readonly configured: Configured;
  readonly connection: Connection;
  /** Fixed, so that the server's answering does not change the prompt. */
  readonly summary: string;
  /** What the session's tools were made from. */
  shown: Listing | undefined;
  /** It missed the first request. Declaring its tools later would spoil the provider's cache, so they are deferred. */
  isLate = false;
  readonly #scope: Scope;
  readonly #session: Session;
  readonly #lease: Lease;
  readonly #onShown: () => void;
  readonly #undo: Undo[];
  #tools: Undo[] = [];

  constructor(configured: Configured, scope: Scope, pool: Pool, onShown: () => void) {
    const { name, entry } = configured;
    this.configured = configured;
    this.#scope = scope;
    this.#session = scope.use(Session);
    this.#onShown = onShown;
    this.#lease = pool.lease(targetOf(name, entry, scope.use(Workspace)));
    const connection = (this.connection = this.#lease.connection);
    this.summary = summaryOf(entry.description) || connection.cache.summary();
    const onChange = (): void => {
      if (connection.error) pool.warn(connection.error.message);
      if (connection.state === "connected") this.show();
    };
    this.#undo = [connection.watch(onChange)];
    if (!this.isHidden) this.#undo.push(this.#addNamespace());
  }

  get exposures(): McpExposure[] {
    return exposuresOf(this.configured.entry).map((exposure) => this.#inEffect(exposure));
  }

  get isHidden(): boolean {
    return this.exposures.every((exposure) => exposure === "hidden");
  }

  /** Gives the session the tools that are known, from the server or the cache. */
  show(): void {
    const { listing } = this.connection;
    if (listing === this.shown || !this.#isAlive) return;
    const { entry } = this.configured;
    this.shown = listing;
    for (const undo of this.#tools) undo();
    this.#tools = (listing?.tools ?? []).flatMap((tool) => {
      const exposure = this.#inEffect(exposureOf(entry, tool.name));
      if (exposure === "hidden") return [];
      return this.#scope.contribute(Tools, tool.alias, serverTool(tool, exposure, this.connection, entry));
    });
    this.#onShown();
  }

  async ready(): Promise<string | undefined> {
    const { connection } = this;
    const isCached = connection.listing !== undefined;
    // A server that has failed is started again by a call, and not by every search.
    if (connection.state !== "failed") await within(connection.start(), isCached ? CACHED_WAIT_MS : WAIT_MS);
    this.show();
    if (this.shown) return undefined;
    return connection.error?.message ?? `MCP server ${this.configured.name} has not answered yet.`;
  }

  release(): Promise<void> {
    for (const undo of [...this.#undo.splice(0), ...this.#tools]) undo();
    return this.#lease.release();
  }

  get #isAlive(): boolean {
    return this.#undo.length > 0 && !this.#session.closing.aborted;
  }

  #inEffect(exposure: McpExposure): McpExposure {
    return this.isLate && exposure === "direct" ? "deferred" : exposure;
  }

  #addNamespace(): Undo {
    const [{ name, entry }, { connection }] = [this.configured, this];
    return this.#scope.contribute(ToolNamespaces, namespaceOf(name), {
      get description() {
        return summaryOf(entry.description ?? connection.listing?.instructions) || undefined;
      },
      get instructions() {
        return connection.listing?.instructions;
      },
      ready: () => this.ready(),
    });
  }
}

export async function within(work: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<void> {
  const ended = new AbortController();
  const limit = sleep(ms, undefined, { signal: AbortSignal.any([ended.signal, ...(signal ? [signal] : [])]) });
  await Promise.race([work, limit.catch(() => {})]).finally(() => ended.abort());
}
