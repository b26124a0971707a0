import type { Environment } from "../host.ts";
import type { Settings } from "../settings.ts";
import { defineSetting } from "../tokens.ts";
import { isLoopback } from "./hosts.ts";

const ProxyUrl = defineSetting<string | undefined>("httpProxy");

/** An entry of `NO_PROXY` is `*`, or a name or suffix with an optional port. */
function isExempt({ protocol, hostname, port }: URL, list: string): boolean {
  const ownPort = port || (protocol === "https:" ? "443" : "80");
  return list
    .toLowerCase()
    .split(/[,\s]+/)
    .some((entry) => {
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
