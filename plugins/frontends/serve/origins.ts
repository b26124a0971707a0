// Keeps other web pages out, whether they call across origins or point their own name at this machine.
import { isIP } from "node:net";
import { HttpError } from "tenon/plugin-api/kit/http-routes";

const refusal = (header: string, value: string): HttpError =>
  new HttpError(403, `The ${header} ${JSON.stringify(value)} is not allowed.`, {
    code: `bad_${header.toLowerCase()}`,
    remedy: "If the name is yours, add it to the setting serve.allowedHosts.",
  });

/** `boundTo` is a name for this server, but other ports of it are other origins. */
export function checkOrigins(
  host: string,
  origin: string | undefined,
  allowedHosts: readonly string[],
  boundTo: string,
): void {
  const isListed = (name = ""): boolean => allowedHosts.some((allowed) => allowed.toLowerCase() === name);
  const name = URL.parse(`http://${host}`)?.hostname ?? "";
  // Only a name can be rebound, never an address.
  const isOwn = ["localhost", boundTo.toLowerCase()].includes(name) || isIP(name.replace(/^\[|\]$/g, "")) !== 0;
  if (!isOwn && !isListed(name)) throw refusal("Host", host);
  if (origin === undefined) return;
  const from = URL.parse(origin);
  if (from?.host !== host.toLowerCase() && !isListed(from?.hostname)) throw refusal("Origin", origin);
}
