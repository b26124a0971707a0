import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError, type Scope } from "tenon/plugin-api";
import { readResources, type Found, type Resources } from "tenon/plugin-api/kit/resource-files";
import { resourcePlaces } from "tenon/plugin-api/kit/resource-places";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { Profile } from "tenon/plugin-api/profiles";
import { builtIn, FORMAT, type Definition } from "./definitions.ts";

export async function readProfiles(scope: Scope): Promise<Resources<Definition>> {
  const own = builtIn().map((definition) => ({ ...definition, source: "built-in" }));
  return readResources(scope, await resourcePlaces(scope, "profiles"), FORMAT, own);
}

function isDetected({ detect }: Definition, directory: string): boolean {
  return detect.some((sign) => {
    const [, name = "", text = ""] = /^([^:]*):?(.*)$/s.exec(sign) ?? [];
    const path = join(directory, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return text === "" ? stats !== undefined : stats?.isFile() && readFileSync(path, "utf8").includes(text);
  });
}

/** The files in a directory decide before a goal's words do, which serve for a project that is still empty. */
function inferred(all: readonly (Definition & Found)[], directory: string, goal: string): string {
  const words = new Set(goal.toLowerCase().match(/[\w.+#]*[\w+#]/g));
  const ordered = [...all.filter(({ path }) => path), ...all.filter(({ path }) => !path)];
  const byWords = (): Definition | undefined =>
    ordered.find(({ keywords }) => keywords.some((word) => words.has(word.toLowerCase())));
  return (ordered.find((definition) => isDetected(definition, directory)) ?? byWords())?.name ?? "generic";
}

/** Definitions of one name add up, so a file or a package can tighten a profile but never loosen it. */
export async function choose(
  scope: Scope,
  named: string | undefined,
  directory: string,
  goal: string,
): Promise<Profile> {
  const { byName, shadowed } = await readProfiles(scope);
  const all = [...byName.values(), ...shadowed];
  const name = named?.toLowerCase() ?? inferred(all, directory, goal);
  const parts = all.filter((definition) => definition.name === name);
  if (parts.length === 0) {
    const names = [...byName.keys()];
    throw new UsageError(`There is no profile "${name}".`, {
      code: "unknown_profile",
      remedy: suggest(name, names, `The profiles are: ${names.join(", ")}.`),
    });
  }
  const checksOf = (isFile: boolean): string[] =>
    parts.flatMap(({ path, verify }) => ((path !== undefined) === isFile ? verify : []));
  return {
    name,
    guidance: parts
      .toReversed()
      .map(({ guidance }) => guidance)
      .filter(Boolean)
      .join("\n\n"),
    shape: parts.find(({ shape }) => shape.length > 0)?.shape ?? [],
    defaultChecks: checksOf(false),
    requiredChecks: checksOf(true),
    wasNamed: named !== undefined,
  };
}
