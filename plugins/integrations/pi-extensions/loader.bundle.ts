import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { createJiti } from "jiti";
import { definePlugin, Host, ModuleLoaders, TenonError, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { valueAt } from "tenon/plugin-api/kit/records";
import { readUserFile } from "tenon/plugin-api/kit/user-files";
import { ToolCalls } from "./host/built-in-tools.ts";
import { hostModules } from "./host/modules.ts";
import { install, type Factory, type Shared } from "./install.ts";

export default definePlugin((ctx) => {
  const shared: Shared = { calls: new ToolCalls(), buses: new Map() };
  let importer: Promise<(file: string) => Promise<Factory>> | undefined;
  ctx.contribute(ModuleLoaders, "pi", async (path) => async (scope) => {
    const load = await (importer ??= createImporter(ctx, shared));
    for (const file of modulesAt(path)) await install(file, await load(file), scope, shared);
  });
});

async function createImporter(scope: Scope, { calls }: Shared): Promise<(file: string) => Promise<Factory>> {
  const { home } = scope.use(Host);
  const fsCache = join(home, "cache", "jiti");
  try {
    mkdirSync(fsCache, { recursive: true, mode: 0o700 });
  } catch {
    // A read-only home costs speed and nothing else.
  }
  const virtualModules = await hostModules(scope, calls);
  const jiti = createJiti(join(home, "loader.js"), { virtualModules, fsCache, moduleCache: false });
  return async (filename) => {
    // Left to Node, plain JavaScript would not find the host's modules, nor be read again on a reload.
    const module = await jiti.evalModule(readFileSync(filename, "utf8"), {
      filename,
      async: true,
      forceTranspile: true,
    });
    const factory = typeof module === "function" ? module : valueAt(module, ["default"]);
    if (typeof factory === "function") return factory as Factory;
    throw new TenonError("its default export is not a function.", { code: "bad_plugin" });
  };
}

function modulesAt(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const file = join(path, "package.json");
  const json = existsSync(file) ? parseJsonc(readUserFile(file), file) : {};
  const listed = valueAt(json, ["pi", "extensions"]) ?? valueAt(json, ["msa", "extensions"]);
  const inner = Array.isArray(listed) ? listed.map((entry) => resolve(path, String(entry))) : [path];
  return inner.map((entry) => (statSync(entry).isDirectory() ? indexOf(entry) : entry));
}

function indexOf(directory: string): string {
  const index = ["index.ts", "index.js"].map((name) => join(directory, name)).find((file) => existsSync(file));
  if (index) return index;
  throw new TenonError(`${directory} has no index.ts, and no package.json that lists its extensions.`, {
    code: "bad_plugin",
  });
}
