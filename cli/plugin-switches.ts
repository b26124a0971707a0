import { existsSync } from "node:fs";
import { relative } from "node:path";
import { Host, Plugins, Schemas, Settings, UsageError, type PluginInfo } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { printable } from "tenon/plugin-api/kit/text";
import type { Kernel } from "../kernel/boot.ts";
import { findPlugin } from "../kernel/plugin-list.ts";
import { readPlugin } from "../kernel/sources.ts";
import { unknownPlugin } from "./plugin-reports.ts";

interface Target {
  /** Absent for a path that is not in the list, or whose manifest is broken. */
  readonly plugin: PluginInfo | undefined;
  readonly path: string;
  /** How the settings file refers to it. */
  readonly spec: string;
  readonly local: boolean;
}

function targetOf({ scope, trust, problems }: Kernel): Target {
  const args = scope.use(Args);
  const [typed = ""] = args.positionals;
  const { cwd } = scope.use(Host);
  const plugin = findPlugin(scope.use(Plugins).all(), typed, cwd);
  const path = resolveTyped(typed, cwd);
  // A listed path that is gone can still be disabled.
  const mayBeListed = typed.includes("/") && problems.length > 0;
  if (!plugin && !existsSync(path) && !mayBeListed) throw unknownPlugin(scope, typed);
  const local = args.has("local");
  // A project's list is shared, so its paths must not depend on where the project is checked out.
  const spec = plugin?.name ?? (local ? relative(trust.directory, path).replace(/^(?!\.\.\/)/, "./") : path);
  return { plugin, path, spec, local };
}

async function saveList(
  { scope }: Kernel,
  { spec, local }: Target,
  verb: string,
  change: (list: string[]) => string[],
): Promise<void> {
  const file = await scope
    .use(Settings)
    .save(local ? "project" : "user", "plugins", (list) => change(Array.isArray(list) ? list : []));
  scope.use(Terminal).stdout.write(printable(`${verb} ${spec} in ${file}.\n`));
}

function refuseIfProjectDecides({ plugin, local }: Target, wanted: "on" | "off"): void {
  if (local || plugin?.origin !== "project" || (plugin.state === "off") === (wanted === "off")) return;
  throw new UsageError(`The project's settings decide on ${plugin.name}, and they override yours.`, {
    code: "overridden",
    remedy: "Add --local to change them.",
  });
}

/** An entry that cannot be applied would stop every later run. */
async function checkNewPlugin({ scope }: Kernel, path: string): Promise<void> {
  const { manifest } = await readPlugin(path, scope.use(Schemas));
  const twin = scope
    .use(Plugins)
    .all()
    .find(({ name, state }) => name === manifest.id && state !== "off");
  if (!twin) return;
  throw new UsageError(`A plugin called "${twin.name}" is already on: ${twin.source}.`, {
    code: "duplicate_plugin",
    remedy: "Disable that one first, or rename one of them.",
  });
}

export async function enablePlugin(kernel: Kernel): Promise<void> {
  const target = targetOf(kernel);
  const { plugin, path, spec } = target;
  refuseIfProjectDecides(target, "on");
  if (plugin?.reason?.startsWith("replaced by")) {
    throw new UsageError(`${plugin.name} is ${plugin.reason}.`, { code: "overridden", remedy: "Disable that plugin." });
  }
  if (!plugin) await checkNewPlugin(kernel, path);
  await saveList(kernel, target, "Enabled", (list) => {
    const rest = list.filter((entry) => entry !== `-${spec}`);
    const isOnWithoutEntry = plugin && (plugin.state !== "off" || (rest.length < list.length && !target.local));
    return isOnWithoutEntry || rest.includes(spec) ? rest : [...rest, spec];
  });
}

export async function disablePlugin(kernel: Kernel): Promise<void> {
  const target = targetOf(kernel);
  const { plugin, spec, local } = target;
  refuseIfProjectDecides(target, "off");
  if (local && plugin?.manifest.safety && plugin.origin !== "project") {
    throw new UsageError(`A project cannot remove the safety plugin ${plugin.name}.`, {
      code: "safety_plugin",
      remedy: "Disable it in your own settings, without --local.",
    });
  }
  await saveList(kernel, target, "Disabled", (list) => [
    ...list.filter((entry) => entry !== spec && entry !== `-${spec}`),
    `-${spec}`,
  ]);
}
