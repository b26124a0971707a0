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

/** What starts this tenon. */
export const tenonArgv = (): [string, string] => [process.execPath, join(installationRoot(), "dist/tenon.js")];

/** The files of the manual, by topic. */
export function manualPages(): Map<string, string> {
  const directory = join(installationRoot(), "docs");
  const names = readdirSync(directory).filter((name) => name.endsWith(".md"));
  return new Map(names.toSorted().map((name) => [name.slice(0, -".md".length), join(directory, name)]));
}
