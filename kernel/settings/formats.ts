import { extname } from "node:path";
import type { CosmiconfigResult } from "cosmiconfig";
// The package's entry point first looks for a "meta config" in the working directory and runs it if it
// is code, which would let an untrusted project run code. The explorer on its own does not.
import { ExplorerSync } from "cosmiconfig/dist/ExplorerSync.js";
import { UsageError, type SettingValues } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord } from "tenon/plugin-api/kit/records";
import { placeIn, readUserFile } from "tenon/plugin-api/kit/user-files";
import { parseYaml, type Yaml } from "tenon/plugin-api/kit/yaml";

export const isYaml = (file: string): boolean => /^\.ya?ml$/i.test(extname(file));

const malformed = (message: string, remedy: string): UsageError =>
  new UsageError(message, { code: "malformed_file", remedy });

export function parseYamlSettings(text: string, file: string): Yaml {
  const yaml = parseYaml(text, file, "core");
  const [fault] = yaml.faults;
  if (!fault) return yaml;
  const place = placeIn(file, text, fault.offset);
  throw malformed(`${place}: ${fault.message}.`, "Correct the YAML there. The file was left as it is.");
}

export function parseSettings(file: string, text: string): SettingValues {
  const values: unknown = (isYaml(file) ? parseYamlSettings(text, file).value : parseJsonc(text, file)) ?? {};
  if (!isRecord(values)) throw malformed(`${file} does not hold an object.`, `For example: { "plugins": [] }`);
  // cosmiconfig would follow it to files that project trust does not cover.
  if ("$import" in values) throw malformed(`${file} uses $import.`, "Put those settings in the file itself.");
  return values;
}

/** Reads JSON with comments, or YAML. No loader runs code. */
export function loadSettingsFile(file: string): SettingValues {
  // cosmiconfig reads whatever is there, even a pipe, so the text is taken first.
  const text = readUserFile(file);
  const options = {
    searchPlaces: [],
    loaders: { default: () => parseSettings(file, text) },
    transform: (result: CosmiconfigResult) => result,
    cache: false,
  };
  return (new ExplorerSync(options).load(file)?.config ?? {}) as SettingValues;
}
