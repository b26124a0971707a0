import type { Scope, Undo } from "tenon/plugin-api";
import type { Lifetime } from "./lifetime.ts";

type Method = (...args: unknown[]) => unknown;

/** The host's root scope. It leads to the current graph, and what is registered on it outlives a reload. */
export class LastingScope {
  readonly scope: Scope;
  current: Scope;
  readonly #registrations = new Map<(scope: Scope) => Undo, WeakMap<Scope, Undo>>();

  constructor(first: Scope, lifetime: Lifetime) {
    this.current = first;
    const call = (scope: Scope, name: keyof Scope, args: unknown[]): unknown => (scope[name] as Method)(...args);
    const forwarded = (["use", "load", "has", "list", "notify", "transform", "guard", "child"] as const).map((name) => [
      name,
      (...args: unknown[]) => call(this.current, name, args),
    ]);
    const kept = (["provide", "hide", "contribute", "on"] as const).map((name) => [
      name,
      (...args: unknown[]) => this.#keep((scope) => call(scope, name, args) as Undo),
    ]);
    this.scope = { ...Object.fromEntries([...forwarded, ...kept]), onDispose: lifetime.add.bind(lifetime) };
  }

  /** Repeats the registrations in a new graph. */
  copyTo(scope: Scope): void {
    for (const [register, undos] of this.#registrations) undos.set(scope, register(scope));
  }

  #keep(register: (scope: Scope) => Undo): Undo {
    const undos = new WeakMap([[this.current, register(this.current)]]);
    this.#registrations.set(register, undos);
    return () => {
      this.#registrations.delete(register);
      undos.get(this.current)?.();
    };
  }
}
