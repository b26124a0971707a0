import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Host, Settings, type Scope, type SettingsFile } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { ancestors, isInside, projectRoot } from "tenon/plugin-api/kit/paths";
import { sharedFolders } from "tenon/plugin-api/kit/resource-places";
import { realOrPlanned } from "./places.ts";

export const listIn = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];

/** Whether the project's settings are ignored, so that a rule saved there would do nothing. */
export function isProjectIgnored(scope: Scope): boolean {
  const host = scope.use(Host);
  if (host.projectDir) return false;
  const root = projectRoot(host.cwd);
  const candidates = ancestors(host.cwd)
    .filter((path) => isInside(root, path))
    .map((path) => join(path, ".tenon"));
  const directory = candidates.find((path) => existsSync(path)) ?? join(root, ".tenon");
  const isHome = [host.home, join(homedir(), ".tenon")].some(
    (home) => realOrPlanned(home) === realOrPlanned(directory),
  );
  return (
    isHome || sharedFolders(directory).length > 0 || (existsSync(`${directory}/`) && readdirSync(directory).length > 0)
  );
}

/** Resolves to the file's path. For a project's file, check `isProjectIgnored` first. */
export async function saveAllowed(scope: Scope, target: SettingsFile, rules: readonly string[]): Promise<string> {
  const host = scope.use(Host);
  const file = await scope
    .use(Settings)
    .save(target, "permissions.allow", (current) => [...new Set([...listIn(current), ...rules])]);
  if (target !== "user" && host.projectDir && scope.use(Args).has("approve"))
    host.warn(`${file} applies only with -a, unless you run \`tenon trust\`.`);
  return file;
}
