import { UsageError } from "tenon/plugin-api";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { suggest } from "tenon/plugin-api/kit/suggest";
import type { SettingsLayer } from "./layers.ts";
import { refuseFileOnlySettings } from "./own.ts";

/** Each part keeps the origin of its file, so a project's preset can set no more than the project can. */
function partsOf(name: string, layers: readonly SettingsLayer[]): SettingsLayer[] {
  const parts = layers.flatMap((layer) => {
    const values = valueAt(layer.values, ["presets", name]);
    return isRecord(values) ? [{ ...layer, source: `${layer.source} (preset ${name})`, values }] : [];
  });
  parts.forEach(refuseFileOnlySettings);
  if (parts.length > 0) return parts;
  const known = layers.flatMap(({ values }) => Object.keys(values["presets"] ?? {}));
  const remedy = known.length > 0 ? `Choose from: ${known.join(", ")}.` : "Add it under `presets` in the settings.";
  throw new UsageError(`There is no preset "${name}".`, { code: "bad_setting", remedy: suggest(name, known, remedy) });
}

/** `added`, with the preset that it chooses after its files and before its variables and flags. */
export function withPreset(added: readonly SettingsLayer[], below: readonly SettingsLayer[]): readonly SettingsLayer[] {
  const name = added.findLast(({ values }) => values["preset"] !== undefined)?.values["preset"];
  if (typeof name !== "string" || name === "") return added;
  const files = added.filter(({ directory }) => directory !== undefined);
  return [...files, ...partsOf(name, [...below, ...added]), ...added.slice(files.length)];
}
