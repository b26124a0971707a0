import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { ModuleLoaders, Plugins, UsageError, type Manifest, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isInside } from "tenon/plugin-api/kit/paths";
import { CODE_FILE, pluginsIn } from "tenon/plugin-api/kit/plugin-paths";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { findFile, readUserFile } from "tenon/plugin-api/kit/user-files";
import type { ResourceKind } from "tenon/plugin-api/resources";
import { passes } from "./filters.ts";
import type { Contents, Part } from "./package.ts";

interface Shape {
  /** The files that are one resource each. */
  readonly file: RegExp;
  /** A directory with this file is one resource. Loose files then count only directly in a place. */
  readonly marker?: string;
  /** How many levels of directories are searched. */
  readonly depth?: number;
}

/** A new kind of resource needs a row here, and its filter in the schema of the `packages` setting. */
const RESOURCES: Record<ResourceKind, Shape> = {
  skills: { file: /(?<!\/readme)\.md$/i, marker: "SKILL.md", depth: 8 },
  prompts: { file: /(?<!\/readme)\.md$/i, depth: 6 },
  themes: { file: /\.json$/i },
  profiles: { file: /\.md$/i },
  roles: { file: /(?<!\/readme)\.md$/i, depth: 6 },
  workflows: { file: /\.js$/i },
};

const isDirectory = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

const stemOf = (path: string): string => basename(path, extname(path));

const children = (directory: string): string[] =>
  readdirSync(directory)
    .filter((name) => !/^\.|^node_modules$/.test(name))
    .toSorted()
    .map((name) => join(directory, name));

export function readPackageJson(directory: string): Record<string, unknown> {
  const file = join(directory, "package.json");
  const data = existsSync(file) ? parseJsonc(readUserFile(file), file) : undefined;
  return isRecord(data) ? data : {};
}

const hasManifest = (directory: string): boolean =>
  findFile(directory, "plugin.json") !== undefined ||
  ["id", "apiVersion"].some((key) => valueAt(readPackageJson(directory), ["tenon", key]) !== undefined);

const hasIndex = (directory: string): boolean =>
  ["index.ts", "index.js"].some((name) => existsSync(join(directory, name)));

/** Finds what a package holds, without running any of it. `fallback` names it if nothing in it does. */
export async function readContents(scope: Scope, given: string, fallback = basename(given)): Promise<Contents> {
  const root = existsSync(given) ? realpathSync(given) : given;
  const json = readPackageJson(root);
  const loaders = [...scope.list(ModuleLoaders).values()].filter(({ data }) => data.folder !== undefined);
  const isPlugin = !isDirectory(root) || hasManifest(root);
  const keys = isPlugin ? [] : ["tenon", ...loaders.flatMap(({ data }) => data.packageKey ?? [])];
  const listing = keys.map((key) => json[key]).find(isRecord);
  const placesOf = (kind: string): string[] => (listing ? expand(root, kind, listing[kind] ?? []) : [join(root, kind)]);

  const readAll = (kind: string, paths: string[], loader?: string): Promise<Part[]> =>
    Promise.all(paths.map((path) => pluginPart(scope, root, kind, path, loader)));
  const parts = await readAll("plugins", isPlugin ? [root] : placesOf("plugins").flatMap(modulesAt));
  // A package for two programs offers the same thing twice: under one name, or under the other program's key.
  const stems = new Set(parts.map(({ path }) => stemOf(path)));
  for (const { name, data } of loaders) {
    const { folder = "", packageKey = [] } = data;
    if (isPlugin && [packageKey].flat().some((key) => key in json)) continue;
    const paths = placesOf(folder)
      .flatMap(modulesAt)
      .filter((path) => !stems.has(stemOf(path)));
    parts.push(...(await readAll(folder, paths, name)));
  }
  if (parts.length === 0 && !listing && hasIndex(root)) parts.push(...(await readAll("plugins", [root])));
  for (const [kind, shape] of Object.entries(RESOURCES)) {
    const found = new Map(placesOf(kind).flatMap((path) => resourcesAt(path, shape)));
    for (const [path, folders] of found)
      parts.push({ kind, path: relative(root, path), ...(folders.length > 0 && { folders }) });
  }

  const own = parts.find(({ path }) => path === ".")?.plugin;
  const ownName = isPlugin ? own?.manifest.id : undefined;
  const name = typeof json["name"] === "string" ? json["name"] : (ownName ?? fallback);
  const version = typeof json["version"] === "string" ? json["version"] : "0.0.0";
  const exclusions = (kind: string): string[] =>
    [listing?.[kind]].flat().filter((item): item is string => typeof item === "string" && item.startsWith("!"));
  const kept = parts.filter(({ kind, path }) => exclusions(kind).length === 0 || passes(path, exclusions(kind)));
  return { name, version, parts: kept.map((part) => withId(part, name)) };
}

/** Two packages may well each have an `index.ts`, so a plugin without a manifest is named after its package. */
function withId(part: Part, name: string): Part {
  if (!part.plugin?.bare) return part;
  const manifest: Manifest = { ...part.plugin.manifest, id: part.path === "." ? name : `${name}/${stemOf(part.path)}` };
  return { ...part, plugin: { ...part.plugin, manifest } };
}

async function pluginPart(scope: Scope, root: string, kind: string, path: string, loader?: string): Promise<Part> {
  const { manifest, bare, main } = await scope.use(Plugins).read(path, loader);
  return {
    kind,
    path: relative(root, path) || ".",
    plugin: { manifest, bare, main: main && (relative(root, main) || ".") },
  };
}

function modulesAt(path: string): string[] {
  if (!isDirectory(path)) return CODE_FILE.test(path) && existsSync(path) ? [path] : [];
  const isModule = (inner: string): boolean => !isDirectory(inner) || hasManifest(inner) || hasIndex(inner);
  return isModule(path) ? [path] : pluginsIn(path).filter(isModule);
}

/** Each resource, with the directories between it and its place. `trail` leads from the place to `path`. */
function resourcesAt(path: string, shape: Shape, trail: readonly string[] = []): [string, string[]][] {
  const { file, marker, depth = 0 } = shape;
  const here: [string, string[]] = [path, trail.slice(0, -1)];
  if (!isDirectory(path)) return !(marker && trail.length > 1) && file.test(path) && existsSync(path) ? [here] : [];
  if (marker && existsSync(join(path, marker))) return [here];
  if (trail.length > depth) return [];
  return children(path).flatMap((inner) => resourcesAt(inner, shape, [...trail, basename(inner)]));
}

/** The paths that a list of paths, globs and `!globs` in package.json stands for. */
function expand(root: string, kind: string, patterns: unknown): string[] {
  const wrong = (problem: string): UsageError =>
    new UsageError(`${join(root, "package.json")}: "${kind}" ${problem}.`, {
      code: "bad_package",
      remedy: "List paths or globs inside the package.",
    });
  if (!Array.isArray(patterns) || !patterns.every((item) => typeof item === "string")) {
    throw wrong("must be a list of strings");
  }
  const below = (path: string): string[] =>
    isDirectory(path) ? children(path).flatMap((inner) => [inner, ...below(inner)]) : [];
  const paths = patterns
    .filter((pattern) => !pattern.startsWith("!"))
    .flatMap((pattern) => {
      const { base, isGlob } = picomatch.scan(pattern);
      const start = resolve(root, isGlob ? base : pattern);
      if (!isInside(root, start)) throw wrong(`lists ${pattern}, which is outside the package`);
      if (!isGlob && !existsSync(start)) throw wrong(`lists ${pattern}, which does not exist`);
      return isGlob ? below(start).filter((path) => picomatch.isMatch(relative(root, path), pattern)) : [start];
    });
  return [...new Set(paths)];
}
