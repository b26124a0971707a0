import type { ListItem, View } from "../views.ts";
import { columns } from "./report.ts";
import { printable } from "./text.ts";

const MARKS = { todo: "[ ]", doing: "[>]", done: "[x]", failed: "[!]" };

const itemText = ({ text, mark, depth = 0 }: ListItem): string =>
  `${"  ".repeat(depth)}${mark ? MARKS[mark] : "-"} ${text}`;

/** A view as plain text that is safe for a terminal, with no line feed at its end. */
export function viewText(view: View): string {
  if (typeof view === "string") return printable(view).trimEnd();
  if (view.type === "table") return viewText(columns(view.head ? [view.head, ...view.rows] : view.rows));
  if (view.type === "list") return viewText(view.items.map(itemText).join("\n"));
  if (view.type === "group") return [view.title ?? "", ...view.children].map(viewText).filter(Boolean).join("\n");
  return viewText(view.text);
}
