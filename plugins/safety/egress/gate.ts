import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { Host, Settings, type Scope } from "tenon/plugin-api";
import { proxyFor } from "tenon/plugin-api/kit/proxies";
import { Permissions } from "tenon/plugin-api/permissions";

/** Where an allowed connection goes: to addresses that were checked, or through the user's own proxy. */
export type Route = { readonly addresses: readonly { address: string; family: number }[] } | { readonly proxy: URL };

export class Refused extends Error {}

/** This machine's own services, and those that clouds offer to it alone. */
function nearAddresses(): BlockList {
  const list = new BlockList();
  for (const range of ["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "::/127", "fe80::/10", "fd00:ec2::/32"]) {
    const [network = "", bits] = range.split("/");
    list.addSubnet(network, Number(bits), network.includes(":") ? "ipv6" : "ipv4");
  }
  return list;
}

/** Decides on one session's connections. */
export class Gate {
  readonly #scope: Scope;
  readonly #near = nearAddresses();
  readonly #refusals = new Map<string, string>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  takeRefusals(): string[] {
    const taken = [...this.#refusals.values()];
    this.#refusals.clear();
    return taken;
  }

  /** Rejects with `Refused` if the host is not allowed. A name is looked up only after that: a look-up is a message too. */
  async routeTo(url: URL, signal: AbortSignal): Promise<Route> {
    const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
    await this.#permit(host, signal);
    const proxy = proxyFor(url, this.#scope.use(Settings), this.#scope.use(Host).env);
    if (proxy !== undefined) return { proxy: new URL(proxy) };

    const addresses = await lookup(host, { all: true });
    // Allowing a name is not allowing whatever on this machine its owner points it at.
    if (!isIP(host) && host !== "localhost") {
      const near = addresses.filter(({ address, family }) => this.#near.check(address, family === 6 ? "ipv6" : "ipv4"));
      for (const { address } of near) await this.#permit(address, signal);
    }
    return { addresses };
  }

  async #permit(host: string, signal: AbortSignal): Promise<void> {
    const scope = this.#scope;
    const call = { name: "a sandboxed command", effects: [{ kind: "net" as const, host }], signal };
    const refusal = scope.has(Permissions)
      ? await (await scope.load(Permissions)).request(call, scope)
      : { reason: "No permissions plugin is loaded." };
    if (!refusal) return;
    const sentence = `The sandbox did not connect to ${host}: ${refusal.reason}`;
    this.#refusals.set(host, sentence);
    throw new Refused(sentence);
  }
}
