import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { codeOf, Host, messageOf, TenonError } from "tenon/plugin-api";
import { NetworkError } from "tenon/plugin-api/http";
import type { Caller, Connecting, Link, Params, Target } from "./contract.ts";
import { BROKEN_STREAM, HttpFailure, httpTransport } from "./http.ts";
import { readListing } from "./lists.ts";
import { logOf, type Log } from "./log.ts";
import { Peer, type Greeting } from "./peer.ts";
import { Mirror, STATELESS } from "./stateless.ts";
import { ProcessTransport } from "./stdio.ts";
import { filledIn } from "./values.ts";

const RETRY_DELAYS_MS = [250, 1000];
const GOODBYE_MS = 500;
const RELISTEN_MS = 5000;

const isTransient = (error: unknown): boolean =>
  error instanceof NetworkError
    ? error.transient
    : error instanceof HttpFailure && (error.status >= 500 || [408, 429].includes(error.status));

const isWrongDialect = (error: unknown): boolean =>
  error instanceof HttpFailure && [400, 404, 405].includes(error.status);

export async function connect(given: Target, options: Connecting): Promise<Link> {
  const target = { ...given, server: await filledIn(given, options.scope, options.signal) };
  const open = (server = target.server): Promise<Link> => new LiveLink({ ...target, server }, options).open();
  for (let attempt = 0; ; attempt++) {
    try {
      return await open();
    } catch (error) {
      if (target.server.type === undefined && isWrongDialect(error))
        return open({ ...target.server, type: "sse" }).catch(() => Promise.reject(error));
      const delay = RETRY_DELAYS_MS[attempt];
      if (delay === undefined || !isTransient(error)) throw error;
      await sleep(delay, undefined, { signal: options.signal });
    }
  }
}

class LiveLink implements Link {
  readonly #target: Target;
  readonly #options: Connecting;
  readonly #log: Log;
  readonly #mirror = new Mirror();
  readonly #transport: Transport;
  readonly #peer: Peer;
  readonly #timeoutMs: number;
  #isOpen = false;
  #requests = 0;
  #isRetired = false;
  #lost: TenonError | undefined;
  #closing: Promise<void> | undefined;
  #listing: Promise<unknown> = Promise.resolve();
  #isListQueued = false;

  constructor(target: Target, options: Connecting) {
    const [{ name, server }, { scope }] = [target, options];
    options.signal.throwIfAborted();
    this.#target = target;
    this.#options = options;
    this.#log = logOf(name, scope);
    this.#timeoutMs = (server.timeout ?? 60) * 1000;
    this.#peer = new Peer(name, scope.use(Host).version, this.#timeoutMs);
    this.#transport = server.url
      ? httpTransport(target, scope, this.#mirror)
      : new ProcessTransport(target, scope, this.#log);
    this.#peer.onclose = () => this.#lose("The connection was closed.");
    this.#peer.onerror = (error) => {
      if (!this.#closing) this.#log(error.message);
      // The older transport would reconnect by itself, to a session that has had no handshake.
      if (error instanceof SseError || error.message.startsWith("Maximum reconnection")) this.#lose(error.message);
    };
  }

  async open(): Promise<Link> {
    const giveUp = addAbortListener(this.#options.signal, () => void this.close());
    try {
      await this.#start();
      const greeting = await this.#greet();
      this.#peer.fallbackNotificationHandler = async ({ method, params }) => {
        if (method === "notifications/message") this.#log(JSON.stringify(params));
        if (/^notifications\/(tools|prompts)\/list_changed$/.test(method) && !this.#isListQueued)
          await this.#list(greeting);
      };
      if (greeting.protocolVersion === STATELESS) void this.#listen(greeting);
      await this.#list(greeting);
      this.#isOpen = true;
      return this;
    } catch (error) {
      const explained = this.#explained(error);
      await this.close();
      throw explained;
    } finally {
      giveUp[Symbol.dispose]();
    }
  }

  async request(method: string, params: Params, caller: Caller): Promise<Params> {
    this.#requests++;
    try {
      return await this.#peer.ask(method, params, caller);
    } catch (error) {
      if (codeOf(error) === "mcp_session_lost" || codeOf(error) === "mcp_sign_in") {
        this.#isRetired = true;
        this.#options.onLost(error);
      }
      throw caller.signal.aborted ? error : this.#explained(error);
    } finally {
      // The other calls under way get their own answers first, so each knows whether it was read.
      if (--this.#requests === 0 && this.#isRetired) void this.close();
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.resolve().then(async () => {
      const transport = this.#transport;
      if (transport instanceof StreamableHTTPClientTransport && !this.#lost)
        await Promise.race([transport.terminateSession().catch(() => {}), sleep(GOODBYE_MS, 0, { ref: false })]);
      await transport.close();
    }));
  }

  /** The older transport waits for the server's first event, with no limit of its own. */
  async #start(): Promise<void> {
    const limit = AbortSignal.any([this.#options.signal, AbortSignal.timeout(this.#timeoutMs)]);
    await new Promise((resolve, reject) => {
      if (this.#target.server.url) addAbortListener(limit, () => reject(new Error("It did not answer in time.")));
      this.#peer.connect(this.#transport).then(resolve, reject);
    });
  }

  /** The handshake comes first, since some older servers exit or hang on any other first message. */
  async #greet(): Promise<Greeting> {
    try {
      return await this.#peer.shakeHands();
    } catch (error) {
      const wasRefused = (error instanceof McpError && !this.#lost) || isWrongDialect(error);
      if (!wasRefused) throw error;
      return this.#peer
        .discover()
        .catch((second: unknown) => Promise.reject(codeOf(second) === "mcp_sign_in" ? second : error));
    }
  }

  /** One reading at a time, so that an older list never replaces a newer one. */
  #list(greeting: Greeting): Promise<unknown> {
    this.#isListQueued = true;
    const read = async (): Promise<void> => {
      this.#isListQueued = false;
      const listing = await readListing(this.#peer, this.#target.name, greeting);
      this.#mirror.tools = listing.tools;
      for (const note of listing.notes) this.#log(note);
      this.#options.onListing(listing);
    };
    return (this.#listing = this.#listing.then(read, read));
  }

  async #listen(greeting: Greeting): Promise<void> {
    if (!JSON.stringify(greeting.capabilities ?? {}).includes('"listChanged":true')) return;
    while (!this.#closing) {
      const ending = await this.#peer.listen().catch((error: unknown) => error);
      if (ending instanceof Error && !(ending instanceof McpError && ending.code === BROKEN_STREAM)) return;
      await sleep(RELISTEN_MS, undefined, { ref: false });
    }
  }

  #lose(reason: string): void {
    if (this.#lost || this.#closing) return;
    const ending = this.#transport instanceof ProcessTransport ? this.#transport.ending : undefined;
    this.#lost = new TenonError(`${ending ?? reason}${this.#stderr}`, { code: "mcp_disconnected" });
    if (this.#isOpen) this.#options.onLost(this.#lost);
    void this.close();
  }

  get #stderr(): string {
    return this.#transport instanceof ProcessTransport ? this.#transport.stderr : "";
  }

  #explained(error: unknown): unknown {
    if (codeOf(error) === "mcp_timeout")
      return new TenonError(messageOf(error) + this.#stderr, { code: "mcp_timeout" });
    if (error instanceof TenonError) return error;
    if (this.#lost) return this.#lost;
    if (this.#closing) return new TenonError("The connection was closed.", { code: "mcp_closed" });
    const isBroken = error instanceof McpError && error.code === BROKEN_STREAM;
    if (isBroken || (error instanceof NetworkError && this.#isOpen))
      return new TenonError(`The connection broke: ${messageOf(error).replace(/^MCP error \S+ /, "")}`, {
        code: "mcp_disconnected",
      });
    return error;
  }
}
