// What would make a package fail later is found while it is installed, without running its code.
import { existsSync, readFileSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import { Host, Plugins, TenonError, type Scope } from "tenon/plugin-api";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import { CODE_FILE } from "tenon/plugin-api/kit/plugin-paths";
import { valueAt } from "tenon/plugin-api/kit/records";
import { readPackageJson } from "./contents.ts";
import type { Package } from "./package.ts";

const STATIC_IMPORT =
  /^(?:import\s+(?!\s|type\b)(?:[\w\s,*{}$]+?\sfrom\s*)?|export\s+[*{][\w\s,}$]*?from\s*)["']([^"'\n]+)["']/gm;

const refusal = ({ name }: Package, problem: string, remedy: string): TenonError =>
  new TenonError(`Cannot install ${name}: ${problem}.`, { code: "bad_package", remedy });

/** Dependencies count only if they are installed under `limit`. */
export function checkPackage(scope: Scope, found: Package, limit = "/"): void {
  if (found.parts.length === 0) {
    throw refusal(
      found,
      "it holds no plugins, skills, prompts, themes or roles",
      "tenon's docs/packages.md has the layout.",
    );
  }
  const { version } = scope.use(Host);
  const json = readPackageJson(found.directory);
  for (const key of ["engines", "peerDependencies"]) {
    const range = valueAt(json, [key, "tenon"]);
    if (typeof range !== "string" || satisfies(version, range, { includePrerelease: true })) continue;
    throw refusal(found, `it needs tenon ${range}, and this is ${version}`, "Update tenon, or choose another version.");
  }
  // A loader may supply modules of its own.
  const mains = found.parts.flatMap(({ plugin }) => (plugin?.main && !plugin.manifest.loader ? plugin.main : []));
  const files = new Set(mains.map((main) => join(found.directory, main)));
  for (const file of files) {
    const code = readFileSync(file, "utf8").replace(/\/\*[^]*?\*\/|`(?:\\[^]|[^`\\])*`/g, "");
    for (const [, specifier = ""] of code.matchAll(STATIC_IMPORT)) {
      const target = resolve(dirname(file), specifier);
      if (!specifier.startsWith(".")) checkImport(found, file, specifier, limit);
      else if (CODE_FILE.test(target) && statSync(target, { throwIfNoEntry: false })?.isFile()) files.add(target);
    }
  }
}

function checkImport(found: Package, file: string, specifier: string, limit: string): void {
  const name = /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? "";
  if (isBuiltin(specifier) || /^(#|$)/.test(name) || name === "tenon" || name === found.name) return;
  const places = ancestors(dirname(file)).filter((directory) => isInside(limit, directory));
  if (places.some((directory) => existsSync(join(directory, "node_modules", name)))) return;
  const remedy = `It must be under "dependencies" in package.json. In a local directory, also run \`npm install\`.`;
  throw refusal(found, `it imports ${name}, which is not installed with it`, remedy);
}

/** Two providers of one service would stop every run. `previous` are the directories of the versions that it replaces. */
export function checkFit(scope: Scope, found: Package, previous: readonly string[]): void {
  const own = found.parts.flatMap(({ plugin }) => plugin?.manifest ?? []);
  const leaving = own.flatMap(({ id, replaces = [] }) => [
    id,
    ...replaces,
    ...replaces.map((name) => `builtin:${name}`),
  ]);
  const staying = scope
    .use(Plugins)
    .all()
    .filter(({ name }) => !leaving.includes(name))
    .filter(({ source }) => !previous.some((directory) => isInside(directory, source)));
  for (const service of own.flatMap(({ provides = [] }) => provides)) {
    const rival = staying.find(({ state, manifest }) => state !== "off" && manifest.provides?.includes(service));
    if (rival) throw refusal(found, `${rival.name} already provides "${service}"`, `Disable ${rival.name} first.`);
  }
  for (const name of own.flatMap(({ needs = [] }) => needs)) {
    const providers = [...own, ...staying.map(({ manifest }) => manifest)];
    if (scope.has({ kind: "service", name }) || providers.some(({ provides }) => provides?.includes(name))) continue;
    throw refusal(found, `it needs the "${name}" service, which no plugin provides`, "Install its provider first.");
  }
}
