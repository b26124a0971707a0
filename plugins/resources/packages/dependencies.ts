import { readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { isRecord } from "tenon/plugin-api/kit/records";
import { readPackageJson } from "./contents.ts";
import type { Locked } from "./lock.ts";
import type { Programs } from "./programs.ts";

/** Peers are left out: the only one that a package can count on is tenon, which the loader supplies. */
const FLAGS = ["--legacy-peer-deps", "--install-links", "--package-lock", "--omit-lockfile-registry-resolved"];

/**
 * Installs what `<staging>/package` depends on into `<staging>/node_modules`, and resolves to the exact versions.
 * npm runs on a package.json of our own, so it reads neither the package's .npmrc nor its devDependencies.
 */
export async function installDependencies(
  programs: Programs,
  staging: string,
  allowScripts: boolean,
  locked: Locked | undefined,
): Promise<Locked["dependencies"]> {
  const json = readPackageJson(join(staging, "package"));
  const [dependencies, optionalDependencies] = [wanted(json["dependencies"]), wanted(json["optionalDependencies"])];
  if (Object.keys({ ...dependencies, ...optionalDependencies }).length === 0) return undefined;
  const lockFile = join(staging, "package-lock.json");
  writeFileSync(join(staging, "package.json"), JSON.stringify({ name: "host", dependencies, optionalDependencies }));
  const packages = locked?.dependencies;
  if (packages) writeFileSync(lockFile, JSON.stringify({ name: "host", lockfileVersion: 3, packages }));
  await programs.npm(staging, packages ? "ci" : "install", `--ignore-scripts=${!allowScripts}`, ...FLAGS);
  return packages ?? JSON.parse(readFileSync(lockFile, "utf8")).packages;
}

function wanted(listed: unknown): Record<string, string> {
  const entries = Object.entries(isRecord(listed) ? listed : {}).filter(([name]) => name !== "tenon");
  const rebased = (spec: string): string =>
    spec.replace(/^file:(.*)/, (whole, path: string) =>
      isAbsolute(path) ? whole : `file:${posix.join("package", path)}`,
    );
  return Object.fromEntries(entries.map(([name, spec]) => [name, rebased(String(spec))]));
}

export async function runOwnScripts(programs: Programs, directory: string): Promise<void> {
  const { scripts } = readPackageJson(directory);
  for (const name of ["preinstall", "install", "postinstall"]) {
    // With this flag npm runs the named script, and not those that come before and after it.
    if (isRecord(scripts) && name in scripts) await programs.npm(directory, "run", "--ignore-scripts", name);
  }
}
