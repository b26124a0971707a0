import type { Environment, Host, Scope } from "tenon/plugin-api";
import { workingDirectory } from "tenon/plugin-api/kit/paths";
import { assemble, configure, type Foundation, type Overrides } from "./assembly.ts";
import { checkGraph, skipUnmet, startEach, startPlugins } from "./graph.ts";
import { homeOf } from "./home.ts";
import type { Installation } from "./installation.ts";
import type { Defaults } from "./plugin-list.ts";
import { resolveList } from "./resolve-list.ts";
import { createSchemas } from "./schemas.ts";
import { readProjectSettings, readSettings } from "./settings/files.ts";
import type { SettingSchemas } from "./settings/layers.ts";
import { ProjectTrust } from "./trust.ts";

export interface BootOptions {
  readonly installation: Installation;
  readonly cwd: string;
  readonly env: Environment;
  readonly warn: Host["warn"];
  readonly debug?: Host["debug"];
  /** Anything but `all` also ignores the plugins that settings add and that are discovered. */
  readonly defaults?: Defaults;
  /** The last layer of the plugin list. */
  readonly plugins?: readonly string[];
  /** Trusts or distrusts the project for this run, whatever is stored. */
  readonly trustProject?: boolean | undefined;
  /** Schemas for the hosting program's own settings. */
  readonly settings?: SettingSchemas;
}

/** A kernel whose manifests are read. No plugin has run until `start`. */
export interface Kernel {
  readonly scope: Scope;
  readonly trust: ProjectTrust;
  /** What is wrong with the plugin list. `start` throws the first. */
  readonly problems: readonly unknown[];
  /** Validates the settings, with the top layers, and provides them. Call it once, before `start`. */
  configure(overrides?: Overrides): Promise<void>;
  start(): Promise<void>;
  /** Runs only the plugins without a manifest, whose contributions cannot be known any other way. */
  startBareFiles(): Promise<void>;
  /** Marks the plugins whose needs no manifest meets, for showing the list without starting it. */
  survey(): void;
  dispose(): Promise<void>;
}

export async function boot(options: BootOptions): Promise<Kernel> {
  const { installation, env } = options;
  const cwd = workingDirectory(options.cwd);
  const home = homeOf(env);
  const schemas = createSchemas(installation.validators);
  const warn = onceEach(options.warn);
  const trust = new ProjectTrust(cwd, home);

  const userLayers = await readSettings(home, "settings", "user");
  const policy = userLayers[0]?.values["defaultProjectTrust"];
  const projectDir = (await isTrusted(trust, options.trustProject, policy, warn)) ? trust.directory : undefined;
  const fileLayers = [...userLayers, ...(projectDir ? await readProjectSettings(projectDir) : [])];
  const host: Host = {
    version: installation.version,
    env,
    home,
    cwd,
    projectDir,
    warn,
    debug: options.debug ?? (() => {}),
  };

  const foundation: Foundation = { installation, host, schemas, trust, hostSettings: options.settings ?? {} };
  const list = await resolveList(foundation, fileLayers, options.defaults ?? "all", options.plugins ?? []);
  const registry = assemble(list.plugins, foundation);
  try {
    checkGraph(registry);
  } catch (error) {
    list.problems.push(error);
  }
  return {
    scope: registry.scope,
    trust,
    problems: list.problems,
    configure: (overrides) => configure(registry, foundation, fileLayers, overrides),
    async start() {
      if (list.problems.length > 0) throw list.problems[0];
      await startPlugins(registry, host);
    },
    startBareFiles: () => startEach(registry, host, ({ bare }) => bare),
    survey: () => void skipUnmet(registry),
    dispose: () => registry.dispose(),
  };
}

async function isTrusted(
  trust: ProjectTrust,
  choice: boolean | undefined,
  policy: unknown,
  warn: Host["warn"],
): Promise<boolean> {
  if (choice === false) return false;
  const state = await trust.state();
  if (state === "empty") return false;
  if (state === "trusted" || choice === true || policy === "always") return true;
  if (policy !== "never") {
    const why = state === "changed" ? "it has changed since you trusted it" : "you have not trusted it";
    warn(`Ignoring ${trust.directory}: ${why}. Review it and run \`tenon trust\`, or pass -a for one run.`);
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
