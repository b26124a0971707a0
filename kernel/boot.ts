import { explain, messageOf, TenonError, type Plugins, type Scope } from "tenon/plugin-api";
import type { Overrides } from "./assembly.ts";
import { skipUnmet, startEach } from "./graph.ts";
import { LastingScope } from "./lasting-scope.ts";
import { Lifetime } from "./lifetime.ts";
import { readGraph, type BootOptions, type Graph } from "./read-graph.ts";

export type { BootOptions };

/** Reads the manifests. No plugin has run until `start`. */
export async function boot(options: BootOptions): Promise<Kernel> {
  const reload: Plugins["reload"] = (move) => kernel.reload(move);
  const kernel: Kernel = new Kernel(await readGraph(options, reload, false), () => readGraph(options, reload, true));
  return kernel;
}

/** The current graph of plugins, and the earlier ones that sessions still hold. */
export class Kernel {
  graph: Graph;
  readonly scope: Scope;
  readonly #readAgain: () => Promise<Graph>;
  readonly #root: LastingScope;
  readonly #lifetime = new Lifetime((error) => this.graph.host.warn(`A clean-up failed: ${messageOf(error)}`, error));
  readonly #live = new Set<Graph>();
  #overrides: Overrides | undefined;
  #reloads: Promise<unknown> = Promise.resolve();

  constructor(graph: Graph, readAgain: () => Promise<Graph>) {
    this.graph = graph;
    this.#readAgain = readAgain;
    this.#live.add(graph);
    this.#root = new LastingScope(graph.registry.scope, this.#lifetime);
    this.scope = this.#root.scope;
  }

  get trust(): Graph["trust"] {
    return this.graph.trust;
  }

  get problems(): Graph["problems"] {
    return this.graph.problems;
  }

  configure(overrides?: Overrides): Promise<void> {
    return this.graph.configure((this.#overrides = overrides));
  }

  start(): Promise<void> {
    return this.graph.start();
  }

  /** Runs only the plugins without a manifest, whose contributions cannot be known any other way. */
  startBareFiles(): Promise<void> {
    return startEach(this.graph.registry, this.graph.host, ({ bare }) => bare);
  }

  /** Marks the plugins whose needs no manifest meets, for showing the list without starting it. */
  survey(): void {
    skipUnmet(this.graph.registry);
  }

  reload(move?: () => Promise<void>): Promise<void> {
    const done = this.#reloads.then(() => this.#replaceGraph(move));
    this.#reloads = done.catch(() => {});
    return done;
  }

  /** Ends the sessions, then the host's clean-ups, then the plugins. */
  async dispose(): Promise<void> {
    for (const { registry } of this.#live) await registry.root.end();
    await this.#lifetime.end();
    for (const { registry } of [...this.#live].toReversed()) await registry.dispose();
  }

  async #replaceGraph(move: (() => Promise<void>) | undefined): Promise<void> {
    const old = this.graph;
    let next: Graph | undefined;
    try {
      next = await this.#readAgain();
      this.#live.add(next);
      this.#root.copyTo(next.registry.scope);
      await next.configure(this.#overrides);
      await prove(next, old);
      this.#switchTo(next);
      await move?.();
    } catch (cause) {
      this.#switchTo(old);
      if (next) await this.#retire(next);
      const message = `Nothing was reloaded, and the plugins that were running still are. ${explain(cause)}`;
      throw new TenonError(message, { code: "reload_failed", cause });
    }
    const retired = this.#retire(old);
    if (old.registry.holds.size === 0) await retired;
  }

  #switchTo(graph: Graph): void {
    this.graph = graph;
    this.#root.current = graph.registry.scope;
  }

  async #retire(graph: Graph): Promise<void> {
    // A session may have started another while it was waited for.
    while (graph.registry.holds.size > 0) await Promise.all(graph.registry.holds);
    await graph.registry.dispose();
    this.#live.delete(graph);
  }
}

/** Runs whatever may have changed and whatever was running. Only a plugin that had failed before may fail. */
async function prove(next: Graph, old: Graph): Promise<void> {
  if (old.host.projectDir && !next.host.projectDir && (await next.trust.state()) !== "empty") {
    const remedy = "Review it, run `tenon trust`, and reload again.";
    throw new TenonError(`${next.trust.subject} has changed since you trusted it.`, { code: "untrusted", remedy });
  }
  await next.start();
  const before = new Map(old.registry.plugins.map(({ source, state }) => [source, state]));
  for (const plugin of next.registry.plugins) {
    const was = before.get(plugin.source);
    if (plugin.state === "off" || plugin.state === "skipped") continue;
    if (was !== "active" && plugin.name.startsWith("builtin:")) continue;
    await next.registry.activate(plugin).catch((error: unknown) => {
      if (was !== "failed") throw error;
      next.host.warn(explain(error), error);
    });
  }
}
