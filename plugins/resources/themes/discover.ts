import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { defineSetting, explain, Host, Settings, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { ResourceSources } from "tenon/plugin-api/resources";
import { readThemeFile, type ThemeFile } from "./theme-file.ts";

const ThemePaths = defineSetting<string[]>("themes");

/** Later places win a clash of names. */
async function places(scope: Scope): Promise<string[]> {
  const { home, projectDir, cwd } = scope.use(Host);
  const named = scope
    .use(Args)
    .strings("theme")
    .map((path) => resolveTyped(path, cwd));
  if (scope.use(Args).has("no-themes")) return named;
  const sources = [...scope.list(ResourceSources).values()];
  const packaged = await Promise.all(sources.map(async (source) => (await source.load())("themes", scope)));
  const usual = [home, projectDir ?? []]
    .flat()
    .map((directory) => join(directory, "themes"))
    .filter(existsSync);
  const configured = scope
    .use(Settings)
    .layersOf(ThemePaths)
    .flatMap(({ value, base }) => value.map((path) => resolveTyped(path, base)));
  return [...packaged.flat().map(({ path }) => path), ...usual, ...configured, ...named];
}

function filesAt(place: string): string[] {
  if (!statSync(place, { throwIfNoEntry: false })?.isDirectory()) return [place];
  return readdirSync(place)
    .filter((name) => /\.json$/i.test(name))
    .toSorted()
    .map((name) => join(place, name));
}

/** A file that cannot be read is reported and left out. */
export async function discoverThemes(scope: Scope): Promise<ThemeFile[]> {
  const skip = (error: unknown): [] => {
    scope.use(Host).warn(explain(error), error);
    return [];
  };
  const files = (await places(scope)).flatMap(filesAt);
  return (await Promise.all(files.map((path) => readThemeFile(path, scope).catch(skip)))).flat();
}
