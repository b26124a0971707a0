import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError, type ListEntry, type Origin } from "tenon/plugin-api";
import type { SettingsLayer } from "./layers.ts";

const EXTENSIONS = ["json", "jsonc", "yaml", "yml"];

/** The one file in `directory` whose name is `stem` and a known extension. */
export function findSettingsFile(directory: string, stem: string): string | undefined {
  if (!existsSync(join(directory, "/"))) return undefined;
  // Another case and a broken link count too, so that no settings are dropped without a word.
  const found = readdirSync(directory)
    .filter((name) => EXTENSIONS.some((extension) => name.toLowerCase() === `${stem}.${extension}`))
    .map((name) => join(directory, name));
  if (found.length < 2) return found[0];
  throw new UsageError(`There is more than one settings file: ${found.join(" and ")}.`, {
    code: "ambiguous_settings",
    remedy: "Merge them into one.",
  });
}

export async function readSettings(directory: string, stem: string, origin: Origin): Promise<SettingsLayer[]> {
  const file = findSettingsFile(directory, stem);
  if (file === undefined) return [];
  const { loadSettingsFile } = await import("./formats.ts");
  return [{ source: file, directory, origin, values: loadSettingsFile(file) }];
}

export async function readProjectSettings(directory: string): Promise<SettingsLayer[]> {
  return [
    ...(await readSettings(directory, "settings", "project")),
    ...(await readSettings(directory, "settings.local", "project")),
  ];
}

/** A file's plugin list. It is needed before the settings can be validated, as plugins bring the schemas. */
export function pluginEntries({ source, origin, values }: SettingsLayer): ListEntry[] {
  const specs = values["plugins"] ?? [];
  if (Array.isArray(specs) && specs.every((spec) => typeof spec === "string")) {
    return specs.map((spec) => ({ spec, base: dirname(source), origin, from: source }));
  }
  throw new UsageError(`${source}: plugins must be a list of strings.`, {
    code: "bad_setting",
    remedy: `For example: "plugins": ["./review.ts", "-builtin:bash"]`,
  });
}
