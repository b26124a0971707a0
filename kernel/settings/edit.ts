import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree, type Node } from "jsonc-parser";
import { lineEndingOf } from "tenon/plugin-api/kit/file-text";
import { valueAt } from "tenon/plugin-api/kit/records";
import { isYaml, parseSettings, parseYaml } from "./formats.ts";

interface Change {
  readonly path: (string | number)[];
  /** Nothing removes what is there. */
  readonly value: unknown;
}

/** Changes one value in a file's text, and leaves the rest as the user wrote it. */
export function editSettings(
  file: string,
  text: string,
  keys: string[],
  change: (current: unknown) => unknown,
): string {
  const current = valueAt(parseSettings(file, text), keys);
  const changes = changesTo(current, change(structuredClone(current)), keys);
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  const body = text.slice(mark.length);
  if (isYaml(file)) return mark + editYaml(file, body, changes);
  return mark + changes.reduce(editJson, parseTree(body) ? body : `${body.replace(/[^\n]$/, "$&\n")}{}\n`);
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
  const document = parseYaml(text, file);
  for (const { path, value } of changes) {
    if (value === undefined) document.deleteIn(path);
    else document.setIn(path, value);
  }
  return document.toString({ lineWidth: 0 }).replace(/\r?\n/g, lineEndingOf(text));
}

function editJson(text: string, { path, value }: Change): string {
  if (value === undefined) return removeFromJson(text, path);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions, isArrayInsertion: true }));
}

/** `modify` would take neighbouring comments along, and breaks a one-line list when it removes the last item. */
function removeFromJson(text: string, path: Change["path"]): string {
  const root = parseTree(text);
  const value = root && findNodeAtLocation(root, path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  if (!node) return text;
  const comma = commaAfter(text, node) ?? commaAfter(text, node.parent?.children?.at(-2));
  const indent = /\r?\n[ \t]*$/.exec(text.slice(0, node.offset))?.[0] ?? "";
  const endsLine = /^,?\r?\n/.test(text.slice(node.offset + node.length));
  const before = endsLine ? indent.length : 0;
  return applyEdits(text, [
    { offset: node.offset - before, length: node.length + before, content: "" },
    ...(comma === undefined ? [] : [{ offset: comma, length: 1, content: "" }]),
  ]);
}

function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(node.offset + node.length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
