import type { Environment, Host, Plugins } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import { workingDirectory } from "tenon/plugin-api/kit/paths";
import { assemble, configure, type Foundation, type Overrides } from "./assembly.ts";
import { checkGraph, startPlugins } from "./graph.ts";
import { homeOf } from "./home.ts";
import type { Installation } from "./installation.ts";
import type { Defaults } from "./plugin-list.ts";
import type { Registry } from "./registry.ts";
import { resolveList, sourceSettings } from "./resolve-list.ts";
import { createSchemas } from "./schemas.ts";
import { readProjectSettings, readSettings } from "./settings/files.ts";
import type { SettingSchemas } from "./settings/layers.ts";
import { ProjectTrust } from "./trust.ts";

export interface BootOptions {
  readonly installation: Installation;
  readonly cwd: string;
  readonly env: Environment;
  readonly warn: Host["warn"];
  readonly isEmbedded?: Host["isEmbedded"];
  readonly debug?: Host["debug"];
  /** Anything but `all` also ignores the plugins that settings add and that are discovered. */
  readonly defaults?: Defaults;
  /** The last layer of the plugin list. */
  readonly plugins?: readonly string[];
  /** The command line, as far as the built-ins' flags explain it. Plugin sources read it. */
  readonly args?: Args;
  /** Trusts or distrusts the project for this run, whatever is stored. */
  readonly trustProject?: boolean | undefined;
  /** Reads no settings file, and so nothing of the project's. */
  readonly ignoresFiles?: boolean;
  /** Schemas for the hosting program's own settings. */
  readonly settings?: SettingSchemas;
}

/** One reading of the settings and the plugin list. */
export interface Graph {
  readonly registry: Registry;
  readonly host: Host;
  readonly trust: ProjectTrust;
  /** What is wrong with the plugin list. `start` throws the first. */
  readonly problems: readonly unknown[];
  /** Validates the settings, with the top layers, and provides them. Call it once, before `start`. */
  configure(overrides?: Overrides): Promise<void>;
  start(): Promise<void>;
}

/** Reads settings and manifests. No listed plugin has run until `start`. */
export async function readGraph(options: BootOptions, reload: Plugins["reload"], again: boolean): Promise<Graph> {
  const { installation, env, isEmbedded } = options;
  const cwd = workingDirectory(options.cwd);
  const home = homeOf(env);
  const schemas = createSchemas(installation.validators);
  const warn = onceEach(options.warn);
  const trust = new ProjectTrust(cwd, home, sourceSettings(installation));

  const userLayers = options.ignoresFiles ? [] : await readSettings(home, "settings", "user");
  const policy = userLayers[0]?.values["defaultProjectTrust"];
  const isTrusted = options.ignoresFiles ? undefined : await verdictOn(trust, options.trustProject, policy, warn);
  const projectDir = isTrusted ? trust.directory : undefined;
  const fileLayers = [...userLayers, ...(projectDir ? await readProjectSettings(projectDir) : [])];
  const debug = options.debug ?? ((): void => {});
  const host: Host = {
    version: installation.version,
    env,
    home,
    cwd,
    projectDir,
    distrustsProject: isTrusted === false,
    isEmbedded,
    warn,
    debug,
  };

  const hostSettings = options.settings ?? {};
  const foundation: Foundation = {
    installation,
    host,
    schemas,
    trust,
    hostSettings,
    args: options.args,
    reload,
    again,
  };
  const list = await resolveList(foundation, fileLayers, options.defaults ?? "all", options.plugins ?? []);
  const registry = assemble(list.plugins, foundation);
  try {
    checkGraph(registry);
  } catch (error) {
    list.problems.push(error);
  }
  return {
    registry,
    host,
    trust,
    problems: list.problems,
    configure: (overrides) => configure(registry, foundation, fileLayers, overrides),
    async start() {
      if (list.problems.length > 0) throw list.problems[0];
      await startPlugins(registry, host);
    },
  };
}

/** Nothing if there is nothing to trust. */
async function verdictOn(
  trust: ProjectTrust,
  choice: boolean | undefined,
  policy: unknown,
  warn: Host["warn"],
): Promise<boolean | undefined> {
  if (choice === false) return false;
  const state = await trust.state();
  if (state === "empty") return undefined;
  if (state === "trusted" || choice === true || policy === "always") return true;
  if (policy !== "never") {
    const why = state === "changed" ? "it has changed since you trusted it" : "you have not trusted it";
    warn(`Ignoring ${trust.subject}: ${why}. Review it and run \`tenon trust\`, or pass -a for one run.`);
  }
  return false;
}

function onceEach(warn: Host["warn"]): Host["warn"] {
  const seen = new Set<string>();
  return (message, cause) => {
    if (!seen.has(message)) warn(message, cause);
    seen.add(message);
  };
}
