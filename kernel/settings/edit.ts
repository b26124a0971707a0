import { lineEndingOf } from "tenon/plugin-api/kit/file-text";
import { editJsonc, type Change } from "tenon/plugin-api/kit/jsonc-edit";
import { valueAt } from "tenon/plugin-api/kit/records";
import { isYaml, parseSettings, parseYamlSettings } from "./formats.ts";

/** Changes one value in a file's text, and leaves the rest as the user wrote it. */
export function editSettings(
  file: string,
  text: string,
  keys: string[],
  change: (current: unknown) => unknown,
): string {
  const current = valueAt(parseSettings(file, text), keys);
  const changes = changesTo(current, change(structuredClone(current)), keys);
  if (!isYaml(file)) return editJsonc(text, changes);
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  return mark + editYaml(file, text.slice(mark.length), changes);
}

/** A list is edited item by item, so comments inside it survive. */
function changesTo(current: unknown, value: unknown, keys: string[]): Change[] {
  if (current === value) return [];
  if (!Array.isArray(current) || !Array.isArray(value)) return [{ path: keys, value }];
  const removals: Change[] = [];
  let kept = 0;
  for (const item of current) {
    if (item === value[kept]) kept++;
    else removals.push({ path: [...keys, kept], value: undefined });
  }
  const additions = value.map((item: unknown, index) => ({ path: [...keys, index], value: item })).slice(kept);
  return [...removals, ...additions];
}

function editYaml(file: string, text: string, changes: readonly Change[]): string {
  const { document } = parseYamlSettings(text, file);
  for (const { path, value } of changes) {
    if (value === undefined) document.deleteIn(path);
    else document.setIn(path, value);
  }
  return document.toString({ lineWidth: 0 }).replace(/\r?\n/g, lineEndingOf(text));
}
