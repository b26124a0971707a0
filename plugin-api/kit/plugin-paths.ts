import { existsSync, readdirSync, statSync, type Dirent } from "node:fs";
import { dirname, join, sep } from "node:path";
import { ancestors } from "./paths.ts";

export const CODE_FILE = /\.[cm]?[jt]sx?$/;

/** The modules and directories directly inside a folder of plugins. */
export function pluginsIn(directory: string): string[] {
  if (!existsSync(directory)) return [];
  const isDirectory = (entry: Dirent): boolean =>
    entry.isDirectory() || statSync(join(directory, entry.name), { throwIfNoEntry: false })?.isDirectory() === true;
  return readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !/^\.|^node_modules$|\.(d|test)\.ts$/.test(name))
    .filter((entry) => CODE_FILE.test(entry.name) || isDirectory(entry))
    .map(({ name }) => `${directory}${sep}${name}`)
    .toSorted();
}

/** The directory of tenon's own package.json. */
export function installationRoot(): string {
  const here = dirname(import.meta.filename);
  return ancestors(here).find((directory) => existsSync(join(directory, "plugin-api"))) ?? dirname(here);
}

/** Where a plugin keeps its files. They outlast its updates, and its removal unless that is with `--purge`. */
export const dataDirectory = (home: string, pluginId: string): string => join(home, "data", pluginId);
