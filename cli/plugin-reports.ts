import { explain, Host, Plugins, UsageError, type PluginInfo, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { Kernel } from "../kernel/boot.ts";
import { declaredEntries } from "../kernel/declarations.ts";
import { findPlugin } from "../kernel/plugin-list.ts";

const stateOf = ({ state }: PluginInfo): string => (state === "ready" || state === "active" ? "on" : state);

function summaryOf(plugin: PluginInfo): Record<string, unknown> {
  const { name, source, origin, reason, manifest, loadMs } = plugin;
  return { name, state: stateOf(plugin), reason, origin, source, loadMs, description: manifest.description };
}

export function unknownPlugin(scope: Scope, typed: string): UsageError {
  const names = scope
    .use(Plugins)
    .all()
    .flatMap(({ name, manifest }) => [name, manifest.id]);
  return new UsageError(`There is no plugin "${typed}".`, {
    code: "plugin_not_found",
    remedy: suggest(typed, names, "Run `tenon plugin list` to see the plugins."),
  });
}

/** Exits 2 if the list is broken, after showing what could be read. */
export async function listPlugins(kernel: Kernel): Promise<number> {
  const { scope, problems } = kernel;
  const { registry } = kernel.graph;
  const timed = scope.use(Args).has("timings");
  // A failure shows as the plugin's state.
  if (timed) for (const plugin of registry.usable()) await registry.activate(plugin).catch(() => {});
  kernel.survey();
  const plugins = scope.use(Plugins).all();
  const rows = plugins.map((plugin) => [
    plugin.name,
    stateOf(plugin),
    plugin.origin,
    ...(timed ? [plugin.loadMs === undefined ? "" : `${plugin.loadMs.toFixed(1)} ms`] : []),
    plugin.reason ?? plugin.manifest.description ?? plugin.source,
  ]);
  printReport(
    scope,
    plugins.map(summaryOf),
    columns([["PLUGIN", "STATE", "FROM", ...(timed ? ["LOAD"] : []), "ABOUT"], ...rows]),
  );
  for (const problem of problems) scope.use(Host).warn(explain(problem), problem);
  return problems.length > 0 ? 2 : 0;
}

export function showPlugin(kernel: Kernel): void {
  const { scope } = kernel;
  kernel.survey();
  const [typed = ""] = scope.use(Args).positionals;
  const plugin = findPlugin(scope.use(Plugins).all(), typed, scope.use(Host).cwd);
  if (!plugin) throw kernel.problems[0] ?? unknownPlugin(scope, typed);

  const { manifest } = plugin;
  const { provides, needs, optional, replaces, hooks } = manifest;
  const contributions = Object.keys(manifest.contributes ?? {}).map((point) => [
    point,
    declaredEntries(manifest, point).map(([name]) => name),
  ]);
  const facts = {
    ...summaryOf(plugin),
    activated: manifest.eager ? "at start" : "on first use",
    provides,
    needs,
    optional,
    replaces,
    hooks,
    ...Object.fromEntries(contributions),
    settings: Object.keys(manifest.settings ?? {}),
  };
  const rows = Object.entries(facts).map(([key, value]) => [key, [value].flat().join(", ")]);
  printReport(scope, { ...summaryOf(plugin), manifest }, columns(rows.filter(([, value]) => value)));
}
