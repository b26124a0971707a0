import {
  API_VERSION,
  codeOf,
  explain,
  messageOf,
  TenonError,
  UsageError,
  type Host,
  type PluginInfo,
  type PluginState,
  type Scope,
  type Undo,
} from "tenon/plugin-api";
import type { AnyHook } from "./hooks.ts";
import { Layer, type Owner } from "./layer.ts";
import { Lifetime } from "./lifetime.ts";
import type { ListedPlugin } from "./plugin-list.ts";
import { ScopeView } from "./scope.ts";

export interface LoadedPlugin extends Owner, PluginInfo {
  readonly bare: boolean;
  readonly load: ListedPlugin["load"];
  state: PluginState;
  reason: string | undefined;
  loadMs?: number;
  activation?: Promise<void>;
}

const isUsable = ({ state }: LoadedPlugin): boolean => state === "ready" || state === "active";

/** The listed plugins, and their activation. */
export class Registry {
  readonly root: Layer;
  readonly plugins: readonly LoadedPlugin[];
  /** The root scope, as the program that hosts the kernel sees it. */
  readonly scope: Scope;
  /** How long a plugin may take to load. */
  timeoutMs = 10_000;
  /** Each resolves when its holder lets go. */
  readonly holds = new Set<Promise<void>>();
  readonly #host: Host;
  readonly #self: Owner;
  readonly #providers = new Map<string, LoadedPlugin[]>();
  readonly #hooks = new Map<string, Promise<void> | undefined>();

  constructor(listed: readonly ListedPlugin[], host: Host) {
    this.#host = host;
    this.root = new Layer(host);
    const manifest = { id: "tenon", apiVersion: API_VERSION, eager: true };
    this.#self = { name: "tenon", position: -1, manifest, lifetime: this.#lifetimeFor("tenon") };
    this.scope = new ScopeView(this, this.root, this.#self);
    this.plugins = listed.map((plugin, position) => ({
      ...plugin,
      position,
      state: plugin.reason === undefined ? "ready" : "off",
      lifetime: this.#lifetimeFor(plugin.name),
    }));
    for (const plugin of this.plugins) {
      for (const service of plugin.manifest.provides ?? [])
        this.#providers.set(service, [...(this.#providers.get(service) ?? []), plugin]);
    }
  }

  hold(): Undo {
    let release: Undo;
    const held = new Promise<void>((resolve) => (release = resolve));
    this.holds.add(held);
    return () => {
      this.holds.delete(held);
      release();
    };
  }

  usable(): LoadedPlugin[] {
    return this.plugins.filter(isUsable);
  }

  contributorsTo(point: string): LoadedPlugin[] {
    return this.plugins.filter((plugin) => plugin.manifest.contributes?.[point] && isUsable(plugin));
  }

  findProvider(service: string): LoadedPlugin | undefined {
    return this.#providers.get(service)?.find(isUsable);
  }

  providerOf(service: string, asker: string): LoadedPlugin {
    const provider = this.findProvider(service);
    if (provider) return provider;
    throw this.missingService(service, asker);
  }

  missingService(service: string, asker: string): UsageError {
    const absent = this.plugins.findLast(({ manifest }) => manifest.provides?.includes(service));
    const why = absent ? `its provider ${absent.name} is ${absent.state} (${absent.reason})` : "no plugin provides it";
    return new UsageError(`${asker} needs the "${service}" service, but ${why}.`, {
      code: "missing_service",
      remedy: `Add ${absent ? `-e ${absent.source}, or another` : "a"} plugin that provides it.`,
    });
  }

  /** Whether a service is provided at the root, or can be. */
  offers(service: string): boolean {
    return this.scope.has({ kind: "service", name: service });
  }

  duplicateService(service: string, first: Owner, second: Owner): UsageError {
    return new UsageError(`Both ${first.name} and ${second.name} provide the "${service}" service.`, {
      code: "duplicate_service",
      remedy: `Pass --disable ${first.name}, or list it under "replaces" in the manifest of ${second.name}.`,
    });
  }

  mark(plugin: LoadedPlugin, state: PluginState, reason?: string): void {
    plugin.state = state;
    plugin.reason = reason;
    this.root.invalidate();
  }

  /** Runs a plugin once, after those that it needs. A failure is rolled back, and is final. */
  activate(plugin: LoadedPlugin): Promise<void> {
    return (plugin.activation ??= this.#run(plugin).catch(async (error: unknown) => {
      // A registration with a wrong token may have been meant as a guard.
      const guarded = this.root.holdsGuardOf(plugin) || codeOf(error) === "bad_token";
      await plugin.lifetime.end();
      this.mark(plugin, "failed", messageOf(error).split("\n")[0]);
      // A plugin that it needs has failed, and that is the one to mend.
      if (codeOf(error) === "plugin_failed" && !guarded) throw error;
      const remedy = error instanceof TenonError ? error.remedy : undefined;
      throw new (error instanceof UsageError ? UsageError : TenonError)(
        `Plugin ${plugin.name} failed to start: ${messageOf(error)}`,
        {
          code: guarded ? "guard_unavailable" : "plugin_failed",
          remedy: remedy ?? `Fix it, or run without it: --disable ${plugin.name}`,
          cause: error,
        },
      );
    }));
  }

  /** Activates the plugins that declare a hook. Returns nothing once there is nothing to wait for. */
  prepareHook(hook: AnyHook): Promise<void> | undefined {
    if (this.#hooks.has(hook.name)) return this.#hooks.get(hook.name);
    // A plugin that was left out has been named already, but a guard must not be passed over.
    const absent = hook.kind === "guard" ? ["off"] : ["off", "skipped"];
    const listeners = this.plugins.filter(
      ({ state, manifest }) => manifest.hooks?.includes(hook.name) && !absent.includes(state),
    );
    const waiting = listeners.length > 0 ? this.#activateListeners(hook, listeners) : undefined;
    this.#hooks.set(hook.name, waiting);
    // Registered first, so it runs in the same batch as the firings that waited, and none overtakes them.
    waiting?.then(
      () => this.#hooks.set(hook.name, undefined),
      () => {},
    );
    return waiting;
  }

  /** Ends the sessions first, then the plugins in reverse order of activation. */
  async dispose(): Promise<void> {
    await this.root.end();
    await this.#self.lifetime.end();
  }

  async #activateListeners(hook: AnyHook, listeners: readonly LoadedPlugin[]): Promise<void> {
    for (const plugin of listeners) {
      try {
        await this.activate(plugin);
      } catch (error) {
        if (hook.kind === "guard") throw error;
        this.#host.warn(explain(error), error);
      }
    }
  }

  async #run(plugin: LoadedPlugin): Promise<void> {
    for (const name of plugin.manifest.needs ?? []) {
      await new ScopeView(this, this.root, plugin).load({ kind: "service", name });
    }
    const startedAt = process.uptime();
    await this.#withDeadline(this.#setUp(plugin));
    const missing = plugin.manifest.provides?.find((name) => this.root.own({ kind: "service", name }).length === 0);
    if (missing) throw new Error(`its manifest provides "${missing}", but its code did not.`);
    this.#self.lifetime.add(() => plugin.lifetime.end());
    plugin.state = "active";
    plugin.loadMs = Math.round((process.uptime() - startedAt) * 10_000) / 10;
    this.#host.debug(`activated ${plugin.name} in ${Math.round(plugin.loadMs)} ms`);
  }

  async #setUp(plugin: LoadedPlugin): Promise<void> {
    const scope = new ScopeView(this, this.root, plugin);
    const setUp = await plugin.load(scope);
    await setUp(scope);
  }

  #withDeadline(work: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      const late = (): void => reject(new Error(`it was still loading after ${this.timeoutMs} ms (pluginTimeoutMs).`));
      const timer = setTimeout(late, this.timeoutMs);
      void work.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  #lifetimeFor(name: string): Lifetime {
    return new Lifetime((error) => this.#host.warn(`Plugin ${name} failed to stop: ${messageOf(error)}`, error));
  }
}
