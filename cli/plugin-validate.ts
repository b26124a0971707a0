import { setImmediate } from "node:timers/promises";
import { explain, Host, messageOf, Schemas, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { boot, type BootOptions, type Kernel } from "../kernel/boot.ts";
import { declaredEntries } from "../kernel/declarations.ts";
import type { LoadedPlugin, Registry } from "../kernel/registry.ts";

/** Points whose entries are whole in the manifest. */
const DATA_POINTS = ["flags", "keys", "providers"];

const LEAKS: Record<string, string> = {
  Timeout: "a timer",
  TCPServerWrap: "a server",
  TCPSocketWrap: "a connection",
  UDPWrap: "a socket",
  FSEventWrap: "a file watcher",
  StatWatcher: "a file watcher",
  ProcessWrap: "a child process",
};

/** Starts a plugin or a package in a kernel of its own, beside the base built-ins, and ends it again. */
export async function validatePlugin(scope: Scope, options: BootOptions): Promise<number> {
  const path = resolveTyped(scope.use(Args).positionals[0] ?? ".", scope.use(Host).cwd);
  const plugins = [...(options.plugins ?? []), path];
  const problems: string[] = [];
  const warn = (message: string): void => void problems.push(message);
  const kernel = await boot({ ...options, defaults: "base", trustProject: false, plugins, warn });
  kernel.scope.provide(Terminal, scope.use(Terminal));
  kernel.scope.provide(Args, scope.use(Args));
  await kernel.configure();
  // So far they are about the user's settings.
  problems.length = 0;

  const before = await running();
  const checked = await exercise(kernel, problems);
  await kernel.dispose();
  problems.push(...leaked(before, await running()));

  const lines = problems.length > 0 ? problems : checked.map(({ name }) => `${name} is valid.`);
  const report = { valid: problems.length === 0, plugins: checked.map(({ name }) => name), problems };
  printReport(scope, report, lines.map((line) => `${line}\n`).join(""));
  return problems.length > 0 ? 1 : 0;
}

async function exercise(kernel: Kernel, problems: string[]): Promise<LoadedPlugin[]> {
  const { registry } = kernel.graph;
  const own = registry.usable().filter(({ origin, name }) => origin === "flag" && !name.startsWith("builtin:"));
  try {
    await kernel.start();
    for (const plugin of own)
      problems.push(...unregistered(plugin, registry), ...(await badSettings(plugin, kernel.scope)));
  } catch (error) {
    problems.push(explain(error));
  }
  return own;
}

/** The kernel itself refuses the opposite: a registration that the manifest lacks. */
function unregistered(plugin: LoadedPlugin, { root }: Registry): string[] {
  const { name, manifest } = plugin;
  if (manifest.main === undefined) return [];
  const has = (kind: string, token: string, entry?: string): boolean =>
    root.own({ kind, name: token }).some((found) => found.owner === plugin && found.name === entry);
  const hooks = (manifest.hooks ?? []).filter((hook) => !has("notify", hook));
  const points = Object.keys(manifest.contributes ?? {}).filter((point) => !DATA_POINTS.includes(point));
  return [
    ...hooks.map((hook) => `${name} lists the hook "${hook}" but does not listen to it.`),
    ...points.flatMap((point) =>
      declaredEntries(manifest, point)
        .filter(([entry]) => !has("point", point, entry))
        .map(([entry]) => `${name} lists "${entry}" in ${point} but does not contribute it.`),
    ),
  ];
}

async function badSettings({ name, manifest }: LoadedPlugin, scope: Scope): Promise<string[]> {
  const problems: string[] = [];
  for (const [key, schema] of Object.entries(manifest.settings ?? {})) {
    try {
      const validate = await scope.use(Schemas).validator(schema);
      if (schema.default !== undefined) problems.push(...validate(schema.default, `the default of ${key}`));
    } catch (error) {
      problems.push(`the schema of ${key} is wrong: ${messageOf(error)}`);
    }
  }
  return problems.map((problem) => `In ${name}, ${problem}.`);
}

async function running(): Promise<string[]> {
  // What was closed is gone only after a whole turn of the event loop.
  for (let turn = 0; turn < 3; turn++) await setImmediate();
  const listeners = process
    .eventNames()
    .flatMap((event) =>
      Array<string>(process.listenerCount(event)).fill(`a listener for the process's ${String(event)}`),
    );
  return [...process.getActiveResourcesInfo().flatMap((kind) => LEAKS[kind] ?? []), ...listeners];
}

function leaked(before: readonly string[], after: readonly string[]): string[] {
  const count = (all: readonly string[], what: string): number => all.filter((item) => item === what).length;
  return [...new Set(after)]
    .filter((what) => count(after, what) > count(before, what))
    .map((what) => `After disposal, ${what} is left. End it in ctx.onDispose.`);
}
