import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree, type Node } from "jsonc-parser";

export interface Change {
  readonly path: (string | number)[];
  /** Nothing removes what is there. */
  readonly value: unknown;
}

/** Changes values in the text of a JSON file, and leaves the rest as the user wrote it. */
export function editJsonc(text: string, changes: readonly Change[]): string {
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  const body = text.slice(mark.length);
  return mark + changes.reduce(editJson, parseTree(body) ? body : `${body.replace(/[^\n]$/, "$&\n")}{}\n`);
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
