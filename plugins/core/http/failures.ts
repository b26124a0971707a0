import { codeOf } from "tenon/plugin-api";
import { NetworkError } from "tenon/plugin-api/http";

export interface Route {
  readonly url: URL;
  readonly viaProxy: boolean;
  /** A server that has answered before is probably restarting. One that never has is probably a wrong address. */
  readonly answeredBefore: boolean;
}

export function explainFailure(error: Error, { url, viaProxy, answeredBefore }: Route): NetworkError {
  const cause = error instanceof AggregateError && error.errors[0] instanceof Error ? error.errors[0] : error;
  const text = `${codeOf(cause)} ${cause.message}`;
  const fail = (transient: boolean, remedy?: string): NetworkError => {
    const reason = cause.message.replace(/^.*SSL routines:[^:]*:([^:]+):[^]*/, "TLS: $1");
    return new NetworkError(`The connection to ${url.host} failed: ${reason}`, { transient, remedy, cause });
  };
  const proxyHint = viaProxy ? " Check the proxy too (HTTPS_PROXY, HTTP_PROXY, NO_PROXY)." : "";

  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(text)) {
    return fail(
      false,
      "If a private authority signed it, name its PEM file in NODE_EXTRA_CA_CERTS or the httpCaFile setting.",
    );
  }
  if (/ERR_SSL_|EPROTO/.test(text)) return fail(answeredBefore, "Check whether the server speaks http:// or https://.");
  if (/Proxy (response \(4|Authentication)/.test(text))
    return fail(false, "The proxy refused. Check its rules, and the password in its URL.");
  if (/UND_ERR_INVALID_ARG/.test(text)) return fail(false, "Check the API key and headers for stray characters.");
  if (/ECONNREFUSED|ENOTFOUND/.test(text))
    return fail(answeredBefore, `Check the URL, and that the server is running.${proxyHint}`);
  return fail(true, proxyHint.trim() || undefined);
}
