import type { ListItem, View } from "tenon/plugin-api/views";
import { codeRows } from "./code.ts";
import { diffRows } from "./diff.ts";
import type { Look } from "./look.ts";
import { markdownRows } from "./markdown.ts";
import { hang, wrap } from "./rows.ts";
import { tableRows } from "./table.ts";

const MARKS = {
  todo: ["○", "dim", "text"],
  doing: ["●", "accent", "bold"],
  done: ["✓", "success", "muted"],
  failed: ["✗", "error", "text"],
  none: ["•", "dim", "text"],
} as const;

function itemRows({ text, mark, depth = 0 }: ListItem, { paint, width, clean }: Look): string[] {
  const [sign, signRole, textRole] = MARKS[mark ?? "none"];
  const indent = " ".repeat(Math.min(2 * depth, width >> 1));
  return hang(wrap(paint[textRole](clean(text)), width - indent.length - 2), `${indent}${paint[signRole](sign)} `);
}

/** A table with no head is a list of names, each with what is said of it. */
const cellsOf = (cells: readonly string[], isNamed: boolean, { paint, clean }: Look): string[] =>
  cells.map((cell, column) => (isNamed && column === 0 ? paint.muted(clean(cell)) : clean(cell)));

function draw(view: View, look: Look, heading: string): string[] {
  const { paint, width, clean } = look;
  if (typeof view === "string") return wrap(paint.text(clean(view).trimEnd()), width);
  switch (view.type) {
    case "text":
      return wrap(paint[view.tone ?? "text"](clean(view.text).trimEnd()), width);
    case "markdown":
      return markdownRows(view.text, look);
    case "code":
      return codeRows(clean(view.text).replace(/(?<!\n)\n+$/, ""), view.language, look);
    case "diff":
      return diffRows(view.text, look, heading);
    case "table":
      return tableRows(
        { head: view.head?.map(clean), rows: view.rows.map((cells) => cellsOf(cells, !view.head, look)) },
        look,
      );
    case "list":
      return view.items.flatMap((item) => itemRows(item, look));
    case "group":
      return [
        ...(view.title ? wrap(paint.bold(clean(view.title)), width) : []),
        ...view.children.flatMap((child) => draw(child, look, heading)),
      ];
    default:
      throw new Error(`there is no view of type ${JSON.stringify((view as { type: unknown }).type)}`);
  }
}

/** Plugins are not type-checked, so a malformed view is drawn as an error. `heading` is the text just above. */
export function viewRows(view: View, look: Look, heading = ""): string[] {
  try {
    return draw(view, look, heading);
  } catch (error) {
    return draw({ type: "text", tone: "error", text: `A plugin's view cannot be drawn: ${String(error)}` }, look, "");
  }
}
