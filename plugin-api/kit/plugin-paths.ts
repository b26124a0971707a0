import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { ancestors } from "./paths.ts";

export const CODE_FILE = /\.[cm]?[jt]sx?$/;

/** The modules and directories directly inside a folder of plugins. */
export function pluginsIn(directory: string): string[] {
  if (!existsSync(directory)) return [];
  return readdirSync(directory)
    .filter((name) => !/^\.|^node_modules$|\.(d|test)\.ts$/.test(name))
    .toSorted()
    .map((name) => join(directory, name))
    .filter((path) => CODE_FILE.test(path) || statSync(path, { throwIfNoEntry: false })?.isDirectory());
}

/** The directory of tenon's own package.json. */
export function installationRoot(): string {
  const here = dirname(import.meta.filename);
  return ancestors(here).find((directory) => existsSync(join(directory, "plugin-api"))) ?? dirname(here);
}

/** Where a plugin keeps its files. They outlast its updates, and its removal unless that is with `--purge`. */
export const dataDirectory = (home: string, pluginId: string): string => join(home, "data", pluginId);
