// Which address a connection on a model's behalf may go to.
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { Host } from "../host.ts";
import { Resolver, type Address } from "../http.ts";
import { Permissions, type PermissionRequest } from "../permissions.ts";
import type { Refusal, Scope } from "../scope.ts";
import { Settings } from "../settings.ts";
import type { NetEffect, Reach } from "../tools.ts";
import { isLocal, isLoopback } from "./hosts.ts";
import { proxyFor } from "./proxies.ts";

/** Where an allowed connection goes: to addresses that were checked, or through the user's own proxy. */
export type Route = { readonly addresses: readonly Address[] } | { readonly proxy: URL };

/** The first match counts. `link-local` also has the other addresses at which clouds hand out credentials. */
const RANGES: readonly (readonly [Reach, string])[] = [
  ["loopback", "0.0.0.0/8 127.0.0.0/8 ::/127"],
  ["link-local", "169.254.0.0/16 100.100.100.200/32 fe80::/10 fd00:ec2::/32"],
  ["private", "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3"],
  ["private", "64:ff9b:1::/48 fc00::/7 fec0::/10 ff00::/8"],
];

function listOf(ranges: string): BlockList {
  const list = new BlockList();
  for (const range of ranges.split(" ")) {
    const [network = "", bits] = range.split("/");
    if (network.includes(":")) {
      list.addSubnet(network, Number(bits), "ipv6");
    } else {
      list.addSubnet(network, Number(bits), "ipv4");
      // The same range, as a NAT64 gateway offers it. BlockList knows the `::ffff:` form by itself.
      list.addSubnet(`64:ff9b::${network}`, 96 + Number(bits), "ipv6");
    }
  }
  return list;
}

let lists: (readonly [Reach, BlockList])[] | undefined;

/** Nothing for a public address. */
function reachOf(address: string): Reach | undefined {
  lists ??= RANGES.map(([reach, ranges]) => [reach, listOf(ranges)]);
  return lists.find(([, list]) => list.check(address, isIP(address) === 6 ? "ipv6" : "ipv4"))?.[0];
}

/** The effect of contacting a URL's host, as far as it shows without a look-up. */
export function contactOf(url: URL): NetEffect {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
  if (isIP(host)) return { kind: "net", host, reach: reachOf(host) };
  return { kind: "net", host, reach: isLoopback(host) ? "loopback" : isLocal(host) ? "private" : undefined };
}

/** Parses a URL that a model or a server gave. Throws unless it is HTTP or HTTPS. */
export function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error(`${text} is not an http:// or https:// URL.`);
  if (url.username || url.password) throw new Error("A URL with a user name or password is not opened.");
  return url;
}

/** As `Permissions.request`, and refuses where there is no such plugin. */
export async function askToConnect(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined> {
  if (!scope.has(Permissions)) return { reason: "No permissions plugin is loaded." };
  return (await scope.load(Permissions)).request(call, scope);
}

/**
 * Has `permit`, which rejects to refuse, judge the host and then each of its addresses that is not public: allowing
 * a name is not allowing whatever its owner points it at. The look-up comes second, since it is a message too.
 */
export async function routeTo(url: URL, scope: Scope, permit: (effect: NetEffect) => Promise<void>): Promise<Route> {
  const named = contactOf(url);
  await permit(named);
  const proxy = proxyFor(url, scope.use(Settings), scope.use(Host).env);
  if (proxy !== undefined) return { proxy: new URL(proxy) };
  const family = isIP(named.host);
  if (family) return { addresses: [{ address: named.host, family }] };

  const addresses = await (scope.has(Resolver)
    ? (await scope.load(Resolver)).lookup(named.host)
    : lookup(named.host, { all: true }));
  for (const { address } of addresses) {
    const reach = reachOf(address);
    const isAsNamed = named.host === "localhost" && reach === "loopback";
    if (reach && !isAsNamed) await permit({ kind: "net", host: address, reach, via: named.host });
  }
  return { addresses };
}
