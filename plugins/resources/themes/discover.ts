import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { explain, Host, type Scope } from "tenon/plugin-api";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { readThemeFile, type ThemeFile } from "./theme-file.ts";

function filesAt(place: string): string[] {
  if (!statSync(place, { throwIfNoEntry: false })?.isDirectory()) return [place];
  return readdirSync(place)
    .filter((name) => /\.json$/i.test(name))
    .toSorted()
    .map((name) => join(place, name));
}

/** The later wins a clash of names. A file that cannot be read is reported and left out. */
export async function discoverThemes(scope: Scope): Promise<ThemeFile[]> {
  const skip = (error: unknown): [] => {
    scope.use(Host).warn(explain(error), error);
    return [];
  };
  const places = await resourcePlaces(scope, "themes").catch(skip);
  const files = places.toReversed().flatMap(({ path }) => filesAt(path));
  return (await Promise.all(files.map((path) => readThemeFile(path, scope).catch(skip)))).flat();
}
