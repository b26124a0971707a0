import {
  TenonError,
  type Awaitable,
  type ChildScope,
  type Contribution,
  type Hook,
  type Point,
  type Refusal,
  type Scope,
  type Service,
  type Undo,
} from "tenon/plugin-api";
import { listContributions } from "./contributions.ts";
import { checkToken, missingDeclaration } from "./declarations.ts";
import { compileHook, type AnyHook, type Fire } from "./hooks.ts";
import { Layer, type Owner, type Registration, type Token } from "./layer.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Registry } from "./registry.ts";

const DONE = Promise.resolve(undefined);
const HIDDEN = Symbol("hidden");

/** One owner's view of a layer. */
export class ScopeView implements Scope {
  readonly #registry: Registry;
  readonly #layer: Layer;
  readonly #owner: Owner;

  constructor(registry: Registry, layer: Layer, owner: Owner) {
    this.#registry = registry;
    this.#layer = layer;
    this.#owner = owner;
  }

  /** Many plugins share the view of a child scope, so its owner may not be the one that asks. */
  get #asker(): string {
    return this.#layer.parent ? "This session" : this.#owner.name;
  }

  use<T>(service: Service<T>): T {
    const found = this.#provided(service);
    if (found?.value === HIDDEN)
      throw new TenonError(`This session has no "${service.name}" service.`, { code: "service_hidden" });
    if (found) return found.value as T;
    const provider = this.#registry.providerOf(service.name, this.#asker);
    throw new TenonError(`The "${service.name}" service is not running yet (${provider.name} provides it).`, {
      code: "service_inactive",
      remedy: `Get it with "await scope.load(...)", or list it under "needs" in the plugin's manifest.`,
    });
  }

  async load<T>(service: Service<T>): Promise<T> {
    if (!this.#provided(service)) await this.#registry.activate(this.#registry.providerOf(service.name, this.#asker));
    return this.use(service);
  }

  has(service: Service<unknown>): boolean {
    const found = this.#provided(service);
    return found ? found.value !== HIDDEN : this.#registry.findProvider(service.name) !== undefined;
  }

  provide<T>(service: Service<T>, value: T): Undo {
    checkToken(service, "service");
    const declared = this.#layer.parent ? undefined : this.#registry.findProvider(service.name);
    const rival = this.#layer.own(service)[0]?.owner ?? (declared === this.#owner ? undefined : declared);
    if (rival) throw this.#registry.duplicateService(service.name, rival, this.#owner);
    return this.#register(service, value);
  }

  hide(service: Service<unknown>): Undo {
    return this.provide(service, HIDDEN);
  }

  contribute(point: Token, name: string, value: unknown): Undo {
    checkToken(point, "point");
    return this.#register(point, value, name);
  }

  list<Value extends Data, Data>(point: Point<Value, Data>): ReadonlyMap<string, Contribution<Value, Data>> {
    return this.#layer.derive(point, () => listContributions(point, this.#layer, this.#registry));
  }

  on(hook: AnyHook, listener: (payload: never, scope: Scope) => unknown): Undo {
    checkToken(hook, "hook");
    return this.#register(hook, listener);
  }

  notify<T>(hook: Hook<"notify", T>, payload: T): Promise<void> {
    const fired = this.#fire(hook, payload);
    if (!fired) return DONE;
    const { inFlight } = this.#layer;
    const tracked: Promise<void> = fired.then(() => void inFlight.delete(tracked));
    inFlight.add(tracked);
    return tracked;
  }

  transform<T>(hook: Hook<"transform", T>, payload: T): Promise<T> {
    return (this.#fire(hook, payload) ?? Promise.resolve(payload)) as Promise<T>;
  }

  guard<T>(hook: Hook<"guard", T>, payload: T): Promise<(Refusal & { plugin: string }) | undefined> {
    return (this.#fire(hook, payload) ?? DONE) as Promise<(Refusal & { plugin: string }) | undefined>;
  }

  child(): ChildScope {
    const layer = new Layer(this.#layer.host, this.#layer);
    const dispose = (): Promise<void> => layer.end();
    for (const lifetime of new Set([this.#layer.lifetime, this.#lifetime()])) {
      layer.lifetime.add(lifetime.add(dispose));
    }
    return Object.assign(new ScopeView(this.#registry, layer, this.#owner), { dispose });
  }

  onDispose(cleanUp: () => Awaitable<void>): Undo {
    return this.#lifetime().add(cleanUp);
  }

  #provided(service: Token): Registration | undefined {
    checkToken(service, "service");
    return this.#layer.derive(service, () => this.#layer.visible(service).at(-1));
  }

  #lifetime(): Lifetime {
    const lifetime = this.#layer.parent ? this.#layer.lifetime : this.#owner.lifetime;
    if (!lifetime.ended) return lifetime;
    throw new TenonError(`Plugin ${this.#owner.name} used a scope that has ended.`, { code: "scope_ended" });
  }

  #register(token: Token, value: unknown, name?: string): Undo {
    const key = !this.#layer.parent && missingDeclaration(this.#owner.manifest, token, name);
    if (key) {
      throw new TenonError(`It registers "${name ?? token.name}", which its manifest does not list.`, {
        code: "undeclared",
        remedy: `Add it under "${key}" in the manifest.`,
      });
    }
    const lifetime = this.#lifetime();
    const declared = token.kind === "point" && !this.#layer.parent && !this.#owner.manifest.eager;
    const remove = this.#layer.add(token, { owner: this.#owner, kind: token.kind, value, name }, declared);
    const forget = lifetime.add(remove);
    return () => {
      forget();
      remove();
    };
  }

  /** Returns nothing when nobody listens, which keeps an unused hook nearly free. */
  #fire(hook: AnyHook, payload: unknown): Promise<unknown> | undefined {
    const waiting = this.#registry.prepareHook(hook);
    if (!waiting) return this.#compiled(hook)?.(payload);
    return waiting.then(() => this.#compiled(hook)?.(payload) ?? (hook.kind === "transform" ? payload : undefined));
  }

  #compiled(hook: AnyHook): Fire | undefined {
    return this.#layer.derive(hook, () => {
      const taps = this.#layer.visible(hook).map(({ owner, value }) => {
        const scope = new ScopeView(this.#registry, this.#layer, owner);
        const listener = value as (payload: unknown, scope: Scope) => unknown;
        return { owner, call: (payload: unknown) => listener(payload, scope) };
      });
      return taps.length > 0 ? compileHook(hook, taps, this.#layer.host) : undefined;
    });
  }
}
