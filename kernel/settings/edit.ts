import { lineEndingOf } from "tenon/plugin-api/kit/file-text";
import { editJsonc, type Change } from "tenon/plugin-api/kit/jsonc-edit";
import { isRecord, nestedAt, valueAt } from "tenon/plugin-api/kit/records";
import type { Node } from "yaml";
import { isYaml, parseSettings, parseYamlSettings } from "./formats.ts";

/** Changes one value in a file's text, and leaves the rest as the user wrote it. */
export function editSettings(
  file: string,
  text: string,
  keys: string[],
  change: (current: unknown) => unknown,
): string {
  const values = parseSettings(file, text);
  const current = valueAt(values, keys);
  const value = change(structuredClone(current));
  if (value === current) return text;
  // What is in the way, such as a YAML heading with nothing under it, is replaced.
  const depth = keys.findIndex((_, index) => !isRecord(valueAt(values, keys.slice(0, index))));
  const changes =
    depth > 0
      ? [{ path: keys.slice(0, depth), value: nestedAt(keys.slice(depth), value) }]
      : changesTo(current, value, keys);
  if (!isYaml(file)) return editJsonc(text, changes);
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  return mark + editYaml(file, text.slice(mark.length), changes);
}

/** A list is edited item by item, so comments inside it survive. */
function changesTo(current: unknown, value: unknown, keys: string[]): Change[] {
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
    else if (!isRecord(value)) document.setIn(path, value);
    else {
      const { comment, commentBefore } = (document.getIn(path, true) ?? {}) as Node;
      document.setIn(path, Object.assign(document.createNode(value), { commentBefore: commentBefore ?? comment }));
    }
  }
  return document.toString({ lineWidth: 0 }).replace(/\r?\n/g, lineEndingOf(text));
}
