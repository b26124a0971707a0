import { createRequire } from "node:module";
import { extname } from "node:path";
import type { CosmiconfigResult } from "cosmiconfig";
// The package's entry point first looks for a "meta config" in the working directory and runs it if it
// is code, which would let an untrusted project run code. The explorer on its own does not.
import { ExplorerSync } from "cosmiconfig/dist/ExplorerSync.js";
import { messageOf, UsageError, type SettingValues } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord } from "tenon/plugin-api/kit/records";
import type { Document } from "yaml";

export const isYaml = (file: string): boolean => /^\.ya?ml$/i.test(extname(file));

const malformed = (message: string, remedy: string): UsageError =>
  new UsageError(message, { code: "malformed_file", remedy });

export function parseYaml(text: string, file: string): Document {
  const yaml = createRequire(import.meta.filename)("yaml") as typeof import("yaml");
  const document = yaml.parseDocument(text);
  const [error] = document.errors;
  if (!error) return document;
  const { line = 1, col = 1 } = error.linePos?.[0] ?? {};
  const problem = error.message.replace(/ at line \d[^]*/, "");
  throw malformed(`${file}:${line}:${col}: ${problem}.`, "Correct the YAML there. The file was left as it is.");
}

export function parseSettings(file: string, text: string): SettingValues {
  const values: unknown = (isYaml(file) ? parseYaml(text, file).toJS() : parseJsonc(text, file)) ?? {};
  if (!isRecord(values)) throw malformed(`${file} does not hold an object.`, `For example: { "plugins": [] }`);
  // cosmiconfig would follow it to files that project trust does not cover.
  if ("$import" in values) throw malformed(`${file} uses $import.`, "Put those settings in the file itself.");
  return values;
}

/** Reads JSON with comments, or YAML. No loader runs code. */
export function loadSettingsFile(file: string): SettingValues {
  const options = {
    searchPlaces: [],
    loaders: { default: parseSettings },
    transform: (result: CosmiconfigResult) => result,
    cache: false,
  };
  try {
    const explorer = new ExplorerSync(options);
    return (explorer.load(file)?.config ?? {}) as SettingValues;
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw malformed(`Cannot read ${file}: ${messageOf(error)}`, "Check that it is a file that you may read.");
  }
}
