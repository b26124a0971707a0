// Where `remote on` listens, and what protects the way there.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { generate } from "selfsigned";
import { UsageError } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import type { Door } from "./state.ts";

const DAY_MS = 86_400_000;
const PRIVATE = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/;
/** Those of containers and virtual machines, which no phone can reach. */
const VIRTUAL = /^(docker|br-|veth|virbr|vmnet|vbox|bridge)/;

const badValue = (message: string, remedy: string): UsageError =>
  new UsageError(message, { code: "bad_value", remedy });

/** The earlier one, for as long as this machine has it. Never a public address, unless the user names it. */
function ownAddress(earlier: string | undefined): string {
  const all = Object.entries(networkInterfaces()).flatMap(([name, list = []]) =>
    list.map(({ address }) => ({ name, address })),
  );
  if (earlier && (!isIP(earlier) || all.some(({ address }) => address === earlier))) return earlier;
  const found = all.find(({ name, address }) => PRIVATE.test(address) && !VIRTUAL.test(name));
  if (found) return found.address;
  throw badValue(
    "This machine has no address on a private network.",
    "Name an address with --host, or a tunnel with --url.",
  );
}

function tunnelOf(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol === "https:" && url.href === `${url.origin}/`) return url.origin;
  throw badValue(`"${text}" cannot be a tunnel's address.`, "Give https:// and its name, with no path.");
}

/** A browser's exception is for one certificate, so that is kept while it holds. */
async function certificateFor(host: string, earlier: Door | undefined): Promise<Door["tls"]> {
  const tls = earlier?.host === host ? earlier.tls : undefined;
  if (tls && Date.parse(new X509Certificate(tls.cert).validTo) > Date.now() + 30 * DAY_MS) return tls;
  const { private: key, cert } = await generate([{ name: "commonName", value: "tenon" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 365 * DAY_MS),
    extensions: [
      { name: "basicConstraints", cA: false },
      { name: "extKeyUsage", serverAuth: true },
      { name: "subjectAltName", altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  return { key, cert };
}

/** What the flags leave open stays as it was. */
export async function doorOf(args: Args, earlier: Door | undefined): Promise<Door> {
  const port = Number(args.string("port") ?? earlier?.port ?? 0);
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw badValue(`There is no port ${port}.`, "Give one up to 65535.");
  const tunnel = args.string("url") ?? (args.has("host") ? undefined : earlier?.tunnel);
  if (tunnel !== undefined) return { host: "127.0.0.1", port, tunnel: tunnelOf(tunnel) };
  const host = args.string("host") ?? ownAddress(earlier?.host);
  if (/^[0.:]*$/.test(host))
    throw badValue(`A phone cannot connect to "${host}".`, "Give --host one address of this machine.");
  return { host, port, tls: await certificateFor(host, earlier) };
}

export const fingerprintOf = ({ tls }: Door): string | undefined => tls && new X509Certificate(tls.cert).fingerprint256;

export const addressOf = ({ host, port, tunnel }: Door): string =>
  tunnel ?? `https://${isIP(host) === 6 ? `[${host}]` : host}:${port}`;

export function transportOf(door: Door): string {
  if (door.tunnel) {
    return `Transport: your own tunnel. Point it at http://${door.host}:${door.port}, which is plain HTTP on loopback.
tenon adds no encryption and has not checked the tunnel's. Whoever ends its TLS can read everything, tokens too.`;
  }
  return `Transport: TLS with a self-signed certificate, straight to this machine. The browser will warn of it.
It keeps out an impostor only if you check that the browser shows this SHA-256 fingerprint:
${fingerprintOf(door)}`;
}
