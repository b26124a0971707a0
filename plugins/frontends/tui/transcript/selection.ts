import sliceAnsi from "slice-ansi";
import { AFTER_SPACE, inverted, PADDING, RUNS_ON } from "../draw/rows.ts";
import widthOf, { unstyled } from "../draw/width.ts";
import { comparePlaces, type Place, type PlacedRow, type Viewport } from "./viewport.ts";

export interface Cell extends Place {
  readonly column: number;
}

/** What a drag of the mouse covers. */
export class Selection {
  readonly #anchor: Cell;
  end: Cell;

  constructor(anchor: Cell) {
    this.#anchor = this.end = anchor;
  }

  get isEmpty(): boolean {
    return comparePlaces(this.#anchor, this.end) === 0 && this.#anchor.column === this.end.column;
  }

  marked(row: PlacedRow): string {
    const [from, to] = this.#columnsIn(row);
    if (from >= to || this.isEmpty) return row.text;
    return sliceAnsi(row.text, 0, from) + inverted(sliceAnsi(unstyled(row.text), from, to)) + sliceAnsi(row.text, to);
  }

  /** Without the screen's margins and gutters, and with wrapped lines joined again. */
  text(viewport: Viewport): string {
    const [first, last] = this.#ends();
    const lines: string[] = [];
    for (const row of viewport.rowsFrom(first)) {
      if (comparePlaces(row, last) > 0) break;
      const [from, to] = this.#columnsIn(row);
      const plain = unstyled(row.text).replace(/^ {2}│|^❯/, (gutter) => " ".repeat(gutter.length));
      const runsOnAt = row.text.indexOf(RUNS_ON);
      if (runsOnAt === -1 || lines.length === 0) lines.push(" ".repeat(from) + sliceAnsi(plain, from, to));
      else lines.push(joined(lines.pop() ?? "", sliceAnsi(plain, widthOf(row.text.slice(0, runsOnAt)), to), row.text));
    }
    const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
    return lines
      .map((line) => line.slice(margin).trimEnd())
      .join("\n")
      .trim();
  }

  #ends(): [Cell, Cell] {
    const isForward = (comparePlaces(this.#anchor, this.end) || this.#anchor.column - this.end.column) <= 0;
    return isForward ? [this.#anchor, this.end] : [this.end, this.#anchor];
  }

  #columnsIn(row: PlacedRow): [from: number, to: number] {
    const [first, last] = this.#ends();
    if (comparePlaces(row, first) < 0 || comparePlaces(row, last) > 0) return [0, 0];
    return [
      comparePlaces(row, first) === 0 ? first.column : 0,
      comparePlaces(row, last) === 0 ? last.column + 1 : widthOf(row.text.split(PADDING)[0] ?? ""),
    ];
  }
}

const joined = (line: string, more: string, row: string): string =>
  line + (row.includes(AFTER_SPACE) ? " " : "") + more;
