import { createRequire } from "node:module";
import { extname } from "node:path";
import type { CosmiconfigResult } from "cosmiconfig";
// The package's entry point first looks for a "meta config" in the working directory and runs it if it
// is code, which would let an untrusted project run code. The explorer on its own does not.
import { ExplorerSync } from "cosmiconfig/dist/ExplorerSync.js";
import { applyEdits, modify } from "jsonc-parser";
import { messageOf, UsageError, type SettingValues } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import type { Document } from "yaml";

const isYaml = (file: string): boolean => /^\.ya?ml$/.test(extname(file));

const malformed = (message: string, remedy: string): UsageError =>
  new UsageError(message, { code: "malformed_file", remedy });

function parseYaml(text: string, file: string): Document {
  const yaml = createRequire(import.meta.filename)("yaml") as typeof import("yaml");
  const document = yaml.parseDocument(text);
  const [error] = document.errors;
  if (!error) return document;
  const { line = 1, col = 1 } = error.linePos?.[0] ?? {};
  const problem = error.message.replace(/ at line \d[^]*/, "");
  throw malformed(`${file}:${line}:${col}: ${problem}.`, "Correct the YAML there. The file was left as it is.");
}

function parseSettings(file: string, text: string): SettingValues {
  const values: unknown = (isYaml(file) ? parseYaml(text, file).toJS() : parseJsonc(text, file)) ?? {};
  if (!isRecord(values)) throw malformed(`${file} does not hold an object.`, "Settings are keys with values.");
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

/** Changes one value in a file's text, and leaves the rest as the user wrote it. */
export function editSettings(
  file: string,
  text: string,
  keys: string[],
  change: (current: unknown) => unknown,
): string {
  const value = change(valueAt(parseSettings(file, text), keys));
  if (isYaml(file)) {
    const document = parseYaml(text, file);
    if (value === undefined) document.deleteIn(keys);
    else document.setIn(keys, value);
    return document.toString();
  }
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  const body = text.slice(mark.length).trim() === "" ? "{}\n" : text.slice(mark.length);
  const current = valueAt(parseSettings(file, body), keys);
  return mark + changesTo(current, value, keys).reduce((edited, change) => editJson(edited, change), body);
}

interface Change {
  readonly path: (string | number)[];
  readonly value: unknown;
}

/** A list is edited item by item where that gives the same result, so comments inside it survive. */
function changesTo(current: unknown, value: unknown, keys: string[]): Change[] {
  if (!Array.isArray(current) || !Array.isArray(value)) return [{ path: keys, value }];
  const removals: Change[] = [];
  let kept = 0;
  for (const item of current) {
    if (item === value[kept]) kept++;
    else removals.push({ path: [...keys, kept], value: undefined });
  }
  return [...removals, ...value.slice(kept).map((item: unknown) => ({ path: [...keys, -1], value: item }))];
}

function editJson(text: string, { path, value }: Change): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}
