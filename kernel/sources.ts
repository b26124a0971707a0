import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import {
  API_VERSION,
  ModuleLoaders,
  UsageError,
  type LoaderClaims,
  type LocalPlugin,
  type Manifest,
  type Schemas,
} from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { CODE_FILE } from "tenon/plugin-api/kit/plugin-paths";
import { valueAt } from "tenon/plugin-api/kit/records";
import { findFile, readUserFile } from "tenon/plugin-api/kit/user-files";
import manifestSchema from "../plugin-api/manifest.schema.json" with { type: "json" };
import type { Foundation } from "./assembly.ts";
import { declaredEntries } from "./declarations.ts";

/** Reads a module, a manifest, or a directory with a manifest or an index module. */
export async function readPlugin(path: string, schemas: Schemas, loader?: string): Promise<LocalPlugin> {
  if (!existsSync(path)) throw notAPlugin(path, "there is no such file or directory");
  const source = realpathSync.native(path);
  if (loader !== undefined) return bareFile(source, source, basename(source, extname(source)), loader);
  if (!statSync(source).isDirectory()) {
    if (CODE_FILE.test(source)) return bareFile(source, source, basename(source, extname(source)));
    if (/^(plugin|package)\.json$/.test(basename(source))) return readPlugin(dirname(source), schemas);
    throw notAPlugin(path, "it is not a TypeScript or JavaScript file");
  }
  for (const [name, keys] of [
    ["plugin.json", []],
    ["package.json", ["tenon"]],
  ] as const) {
    const file = findFile(source, name);
    if (!file) continue;
    const data = valueAt(parseJsonc(readUserFile(file), file), keys);
    if (data === undefined && name === "package.json") continue;
    const manifest = await checkManifest(data, file, schemas);
    const main = manifest.main === undefined ? undefined : resolve(source, manifest.main);
    if (main !== undefined && !existsSync(main)) throw badManifest(file, `its "main", ${main}, does not exist`);
    return { source, manifest, main, bare: false };
  }
  const index = ["index.ts", "index.js"].map((name) => join(source, name)).find((file) => existsSync(file));
  if (index) return bareFile(source, index, basename(source));
  throw notAPlugin(path, 'it has no plugin.json, no "tenon" key in a package.json, and no index.ts');
}

/** As `readPlugin`, but a module that a built-in's loader recognises by its text goes to that loader. */
export async function readAnyPlugin(
  path: string,
  { installation, schemas }: Pick<Foundation, "installation" | "schemas">,
  loader?: string,
): Promise<LocalPlugin> {
  const plugin = await readPlugin(path, schemas, loader);
  if (!plugin.bare || loader !== undefined || plugin.main === undefined) return plugin;
  const text = readFileSync(plugin.main, "utf8");
  const [claimant] =
    installation.builtins
      .flatMap(({ manifest }) => declaredEntries(manifest, ModuleLoaders.name) as [string, LoaderClaims][])
      .find(([, { pattern }]) => pattern !== undefined && new RegExp(pattern).test(text)) ?? [];
  return claimant === undefined || text.includes("tenon/plugin-api")
    ? plugin
    : readPlugin(plugin.source, schemas, claimant);
}

async function checkManifest(data: unknown, file: string, schemas: Schemas): Promise<Manifest> {
  const version = valueAt(data, ["apiVersion"]);
  if (typeof version === "number" && version !== API_VERSION) {
    throw new UsageError(`${file} is for plugin API ${version}, and this tenon has API ${API_VERSION}.`, {
      code: "bad_manifest",
      remedy: version > API_VERSION ? "Update tenon." : "Update the plugin.",
    });
  }
  const problems = (await schemas.validator(manifestSchema))(data, "the manifest");
  if (problems.length > 0) throw badManifest(file, problems.join("; "));
  const manifest = data as Manifest;
  const needsCode = manifest.provides?.length || manifest.hooks?.length;
  if (needsCode && manifest.main === undefined) throw badManifest(file, `it has services or hooks but no "main"`);
  return manifest;
}

function bareFile(source: string, main: string, name: string, loader?: string): LocalPlugin {
  const id = name === "index" ? basename(dirname(main)) : name;
  const manifest = { id, apiVersion: API_VERSION, main: basename(main), eager: true };
  return { source, main, bare: true, manifest: loader ? { ...manifest, id: `${loader}/${id}`, loader } : manifest };
}

function badManifest(file: string, problem: string): UsageError {
  return new UsageError(`${file} is not a valid manifest: ${problem}.`, {
    code: "bad_manifest",
    remedy: "Correct it; tenon's docs/plugins.md lists the keys.",
  });
}

function notAPlugin(path: string, problem: string): UsageError {
  return new UsageError(`Cannot load a plugin from ${path}: ${problem}.`, {
    code: "plugin_not_found",
    remedy: "Correct the path. In a settings file, it is relative to that file. A built-in is builtin:<id>.",
  });
}
