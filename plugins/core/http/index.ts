import { definePlugin, defineSetting, Host, Settings } from "tenon/plugin-api";
import { Http } from "tenon/plugin-api/http";
import { Dispatchers } from "./dispatchers.ts";
import { Exchange } from "./exchange.ts";
import { explainFailure } from "./failures.ts";
import { suspendWasmOptimisation } from "./wasm-tiering.ts";

const UserAgent = defineSetting<string | undefined>("httpUserAgent");

/**
 * A local model may be silent for many minutes, so undici's five-minute limits are off. They are set on
 * each request, because undici does not pass a pool's options on to a forwarding proxy.
 */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

export default definePlugin((ctx) => {
  const [host, settings] = [ctx.use(Host), ctx.use(Settings)];
  const dispatchers = new Dispatchers(host, settings);
  const userAgent = settings.get(UserAgent) ?? `tenon/${host.version}`;
  const answered = new Set<string>();
  let hasConnected = false;
  ctx.onDispose(() => dispatchers.close());

  ctx.provide(Http, {
    async request({ url: given, method = "GET", headers, body, addresses, signal }) {
      const url = typeof given === "string" ? new URL(given) : given;
      const dispatcher = await dispatchers.for(url, addresses);
      signal?.throwIfAborted();
      const exchange = new Exchange(signal, (error) =>
        explainFailure(error, {
          url,
          viaProxy: dispatchers.proxyFor(url) !== undefined,
          answeredBefore: answered.has(url.origin),
        }),
      );
      const target = { origin: url.origin, path: url.pathname + url.search, ...NO_TIMEOUTS };
      dispatcher.dispatch({ ...target, method, headers: { "user-agent": userAgent, ...headers }, body }, exchange);
      if (!hasConnected && !ctx.use(Host).isEmbedded) {
        hasConnected = true;
        const resume = suspendWasmOptimisation();
        dispatcher.once("connect", resume);
        // A proxy's dispatcher does not announce its connections.
        exchange.response.then(resume, resume);
      }
      const response = await exchange.response;
      answered.add(url.origin);
      return response;
    },
  });
});
