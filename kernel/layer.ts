import { messageOf, type Host, type Manifest, type Undo } from "tenon/plugin-api";
import { Lifetime } from "./lifetime.ts";

/** Whoever makes a registration: a plugin, or the program that hosts the kernel. */
export interface Owner {
  readonly name: string;
  readonly position: number;
  readonly manifest: Manifest;
  readonly lifetime: Lifetime;
}

export interface Registration {
  readonly owner: Owner;
  readonly value: unknown;
  /** Set for contributions. */
  readonly name?: string;
  readonly kind: string;
}

export interface Token {
  readonly kind: string;
  readonly name: string;
}

/** The three kinds of hook share one namespace, since manifests do not tell them apart. */
function keyOf({ kind, name }: Token): string {
  return `${kind === "service" || kind === "point" ? kind : "hook"} ${name}`;
}

const ANY_KEY = "*";

/** The registrations of one scope. */
export class Layer {
  readonly parent: Layer | undefined;
  readonly host: Host;
  readonly lifetime: Lifetime;
  /** Notifications that the scope must wait for before it ends. */
  readonly inFlight = new Set<Promise<unknown>>();
  readonly #registrations = new Map<string, Set<Registration>>();
  readonly #derived = new Map<string, { version: number; value: unknown }>();
  readonly #changes = new Map<string, number>();

  constructor(host: Host, parent?: Layer) {
    this.host = host;
    this.parent = parent;
    this.lifetime = new Lifetime((error) => host.warn(`A clean-up failed: ${messageOf(error)}`, error));
  }

  /** Drops what was derived from one key or, by default, from any, in descendants too. */
  invalidate(key = ANY_KEY): void {
    this.#changes.set(key, (this.#changes.get(key) ?? 0) + 1);
  }

  #version(key: string): number {
    const own = (this.#changes.get(key) ?? 0) + (this.#changes.get(ANY_KEY) ?? 0);
    return own + (this.parent ? this.parent.#version(key) : 0);
  }

  /** An entry that a manifest had `declared` is listed already, so adding it changes no list. */
  add(token: Token, registration: Registration, declared: boolean): Undo {
    const key = keyOf(token);
    const all = this.#registrations.get(key) ?? new Set();
    this.#registrations.set(key, all.add(registration));
    if (!declared) this.invalidate(key);
    return () => {
      if (all.delete(registration)) this.invalidate(key);
    };
  }

  own(token: Token): Registration[] {
    return [...(this.#registrations.get(keyOf(token)) ?? [])];
  }

  holdsGuardOf(owner: Owner): boolean {
    const all = [...this.#registrations.values()].flatMap((registrations) => [...registrations]);
    return all.some((registration) => registration.owner === owner && registration.kind === "guard");
  }

  /** From the root down to this layer. */
  visible(token: Token): Registration[] {
    return [...(this.parent?.visible(token) ?? []), ...this.own(token)];
  }

  /** Caches what `compute` makes of a token until a registration or a plugin's state changes. */
  derive<T>(token: Token, compute: () => T): T {
    const key = keyOf(token);
    const cached = this.#derived.get(key);
    const version = this.#version(key);
    if (cached?.version === version) return cached.value as T;
    const value = compute();
    this.#derived.set(key, { version, value });
    return value;
  }

  async end(): Promise<void> {
    await Promise.all(this.inFlight);
    await this.lifetime.end();
  }
}
