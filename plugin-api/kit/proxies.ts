import type { Environment } from "../host.ts";
import type { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { isLoopback } from "./hosts.ts";

const ProxyUrl = defineSetting<string | undefined>("httpProxy");

/** `range` is an address, with an optional `/bits`. A name is in no range, since it is not looked up. */
function isInRange(hostname: string, range: string): boolean {
  const { BlockList, isIP } = process.getBuiltinModule("node:net");
  const address = hostname.replace(/[[\]]/g, "");
  const [, network = "", bits] = /^\[?([\da-f.:]+)\]?(?:\/(\d+))?$/.exec(range) ?? [];
  const [type, width] = isIP(network) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (!isIP(network) || isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? width), type);
  return list.check(address, type);
}

/** An entry of `NO_PROXY` is `*`, a range of addresses, or a name or suffix with an optional port. */
function isExempt({ protocol, hostname, port }: URL, list: string): boolean {
  const ownPort = port || (protocol === "https:" ? "443" : "80");
  return list
    .toLowerCase()
    .split(/[,\s]+/)
    .some((entry) => {
      if (isInRange(hostname, entry)) return true;
      const [, name, wantedPort = ownPort] = /^(?:\*?\.)?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
      return name !== undefined && wantedPort === ownPort && (name === "*" || `.${hostname}`.endsWith(`.${name}`));
    });
}

/** The user's proxy for a URL, or nothing if it is to be reached directly. */
export function proxyFor(url: URL, settings: Settings, env: Environment): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toUpperCase()];
  if (isLoopback(url.hostname)) return undefined;
  const names = [...(url.protocol === "https:" ? ["https_proxy"] : []), "http_proxy", "all_proxy"];
  const proxy = settings.get(ProxyUrl) ?? names.map(variable).find(Boolean);
  if (!proxy || isExempt(url, variable("no_proxy") ?? "")) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
