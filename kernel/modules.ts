import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Jiti } from "jiti";
import { messageOf, ModuleLoaders, TenonError, type FoundPlugin, type Plugin, type Scope } from "tenon/plugin-api";
import { isInside } from "tenon/plugin-api/kit/paths";
import { isRecord } from "tenon/plugin-api/kit/records";
import type { Foundation } from "./assembly.ts";

export type LoadPlugin = (scope: Scope) => Promise<Plugin>;

/** Checks a module's default export. */
export function asPlugin(module: unknown): Plugin {
  const plugin = isRecord(module) ? module["default"] : module;
  if (typeof plugin === "function") return plugin as Plugin;
  throw new TenonError("its default export is not a function.", {
    code: "bad_plugin",
    remedy: "Write: export default definePlugin((ctx) => { ... });",
  });
}

/** Loads plugins from disk. jiti itself is loaded only for the first one that has code to run. */
export function createModuleLoader({ installation, host, again }: Foundation): (plugin: FoundPlugin) => LoadPlugin {
  let jiti: Promise<Jiti> | undefined;

  async function createLoader(): Promise<Jiti> {
    const { createJiti } = await import("jiti");
    const { mkdir } = await import("node:fs/promises");
    // jiti would create these, and with them the home, for everyone to read.
    await mkdir(join(host.home, "cache", "jiti"), { recursive: true, mode: 0o700 }).catch(() => {});
    return createJiti(join(host.home, "loader.js"), {
      // The running API is handed over, so a plugin anywhere on disk finds it and shares its classes.
      virtualModules: await installation.loadApi(),
      fsCache: join(host.home, "cache", "jiti"),
      moduleCache: false,
    });
  }

  return ({ main, manifest, run, verify }) =>
    async (scope) => {
      await verify?.();
      if (main === undefined) return run ?? (() => {});
      if (manifest.loader === undefined) {
        const importer = await (jiti ??= createLoader());
        return asPlugin(await (again ? importAfresh(importer, main) : importer.import(main)));
      }
      const loader = scope.list(ModuleLoaders).get(manifest.loader);
      if (!loader) throw new Error(`no plugin contributes the module loader "${manifest.loader}".`);
      return (await loader.load())(main);
    };
}

/** jiti's import leaves plain JavaScript to Node, which never reads a module twice. Its require does not. */
async function importAfresh(jiti: Jiti, main: string): Promise<unknown> {
  const { cache } = createRequire(main);
  for (const file of Object.keys(cache)) {
    if (isInside(dirname(main), file) && !file.includes("/node_modules/")) delete cache[file];
  }
  try {
    return jiti(main);
  } catch (error) {
    if (!/\bawait\b/.test(messageOf(error))) throw error;
    return jiti.evalModule(readFileSync(main, "utf8"), { filename: main, async: true, forceTranspile: true });
  }
}
