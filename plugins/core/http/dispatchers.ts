import { messageOf, UsageError, type Host, type Settings } from "tenon/plugin-api";
import type { Address } from "tenon/plugin-api/http";
import { trustedAuthorities } from "tenon/plugin-api/kit/authorities";
import { pinnedLookup } from "tenon/plugin-api/kit/pinned-lookup";
import { proxyFor } from "tenon/plugin-api/kit/proxies";
import type { Dispatcher } from "undici";
import Agent from "undici/lib/dispatcher/agent.js";
import Pool from "undici/lib/dispatcher/pool.js";

const POOL = { keepAliveTimeout: 30_000 };

/** The connection pools: direct or through the proxy, each made when it is first needed. */
export class Dispatchers {
  readonly #host: Host;
  readonly #settings: Settings;
  readonly #made = new Map<string, Promise<Dispatcher>>();

  constructor(host: Host, settings: Settings) {
    this.#host = host;
    this.#settings = settings;
  }

  for(url: URL, addresses?: readonly Address[]): Promise<Dispatcher> {
    const proxy = this.proxyFor(url);
    const key = `${url.protocol} ${proxy} ${JSON.stringify(addresses)}`;
    const dispatcher = this.#made.get(key) ?? this.#create(url.protocol, proxy, addresses);
    this.#made.set(key, dispatcher);
    return dispatcher;
  }

  proxyFor(url: URL): string | undefined {
    return proxyFor(url, this.#settings, this.#host.env);
  }

  async close(): Promise<void> {
    // A socket reads the stack of the error that ends it, and for a real one V8 would count the bundle's lines.
    const closed = Object.assign(new Error("The client is destroyed"), { code: "UND_ERR_DESTROYED", stack: "" });
    await Promise.allSettled([...this.#made.values()].map(async (dispatcher) => (await dispatcher).destroy(closed)));
  }

  async #create(protocol: string, proxy: string | undefined, addresses?: readonly Address[]): Promise<Dispatcher> {
    const tls =
      protocol === "https:" || proxy?.startsWith("https:") ? trustedAuthorities(this.#settings, this.#host.env) : {};
    if (proxy === undefined)
      return new Agent({ ...POOL, connect: addresses ? { ...tls, lookup: pinnedLookup(addresses) } : tls });
    const { default: ProxyAgent } = await import("undici/lib/dispatcher/proxy-agent.js");
    // Tunnelling calls this method, which undici's entry point would have added.
    const { default: connect } = await import("undici/lib/api/api-connect.js");
    const clientFactory = (origin: URL, options: object): Dispatcher =>
      Object.assign(new Pool(origin, options), { connect });
    try {
      // Many proxies tunnel only to port 443, so plain HTTP is forwarded instead.
      return new ProxyAgent({
        ...POOL,
        uri: proxy,
        clientFactory,
        proxyTunnel: false,
        requestTls: tls,
        proxyTls: tls,
      });
    } catch (error) {
      throw new UsageError(`The proxy's URL cannot be used: ${messageOf(error)}`, {
        code: "bad_proxy",
        remedy: "Check HTTPS_PROXY, HTTP_PROXY and the httpProxy setting. The form is http://user:password@host:port.",
      });
    }
  }
}
