// Writes frames to the terminal: only the rows that changed, and each frame in one synchronised write.
import widthOf from "../draw/width.ts";
import type { Tty } from "./tty.ts";

export interface Frame {
  readonly rows: readonly string[];
  /** Where the real cursor goes, which is where an input method composes. Without it, the cursor is hidden. */
  readonly caret?: { readonly row: number; readonly column: number } | undefined;
}

const [BEGIN, END] = ["\x1b[?2026h\x1b[?25l", "\x1b[?2026l"];
const ERASE_ROW = "\x1b[0m\x1b[2K";
const ERASE_BELOW = "\x1b[0m\x1b[J";

const synchronised = (body: string, { caret }: Frame): string => `${BEGIN}${body}${caret ? "\x1b[?25h" : ""}${END}`;
const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
const sameCaret = (a: Frame, b: Frame): boolean => a.caret?.row === b.caret?.row && a.caret?.column === b.caret?.column;

/** The alternate screen, where a frame has a row for each of the terminal's. */
export class FullScreen {
  readonly #tty: Tty;
  #shown: Frame = { rows: [] };

  constructor(tty: Tty) {
    this.#tty = tty;
  }

  draw(frame: Frame): void {
    const changes = frame.rows
      .map((row, index) => (row === this.#shown.rows[index] ? "" : `\x1b[${index + 1}H${ERASE_ROW}${row}`))
      .join("");
    const { row = 0, column = 0 } = frame.caret ?? {};
    if (changes || !sameCaret(frame, this.#shown))
      this.#tty.write(synchronised(`${changes}\x1b[${row + 1};${column + 1}H`, frame));
    this.#shown = frame;
  }

  /** The next frame is written whole. */
  forget(): void {
    this.#shown = { rows: [] };
  }
}

/** The main screen: a live area, shorter than the terminal, under rows that are written once and then left alone. */
export class InlineScreen {
  readonly #tty: Tty;
  #shown: Frame = { rows: [] };
  #columns = 0;

  constructor(tty: Tty) {
    this.#tty = tty;
  }

  draw(settled: readonly string[], frame: Frame): void {
    const isResized = this.#columns !== this.#tty.columns;
    const before = isResized ? [] : this.#shown.rows;
    const rows = [...settled, ...frame.rows];
    const changes = rows.map((row, index) => (row === before[index] ? "" : ERASE_ROW + row));
    if (
      !changes.some(Boolean) &&
      frame.rows.length === before.length &&
      rows.length === before.length &&
      sameCaret(frame, this.#shown)
    )
      return;
    const leftOver = rows.length < before.length ? `\r\n${ERASE_BELOW}${up(1)}` : "";
    const { row = frame.rows.length - 1, column = 0 } = frame.caret ?? {};
    const start = isResized ? this.#erasing() : this.#toTop();
    this.#tty.write(
      synchronised(
        `${start}${changes.join("\r\n")}${leftOver}${up(frame.rows.length - 1 - row)}\x1b[${column + 1}G`,
        frame,
      ),
    );
    this.#shown = frame;
    this.#columns = this.#tty.columns;
  }

  /** Removes the live area, and leaves the cursor where it began. */
  erase(): void {
    this.#tty.write(this.#erasing());
    this.#shown = { rows: [] };
  }

  /** Erasing down from the top left corner makes some terminals save the screen to the scrollback, so it starts a cell later. */
  #erasing(): string {
    return this.#shown.rows.length === 0 ? "" : `${this.#toTop()}\x1b[C${ERASE_BELOW}\r${ERASE_ROW}`;
  }

  /** A terminal that has become narrower has wrapped the rows again. */
  #toTop(): string {
    const { rows, caret: { row, column } = { row: rows.length - 1, column: 0 } } = this.#shown;
    const { columns } = this.#tty;
    if (columns >= this.#columns) return `\r${up(row)}`;
    const added = (some: readonly string[]): number =>
      some.reduce((sum, text) => sum + Math.floor(Math.max(0, widthOf(text) - 1) / columns), 0);
    // xterm.js moves the cursor down for every row that it adds, those under the cursor too.
    const drift = this.#tty.isXtermJs ? added(rows.slice(row)) : Math.floor(column / columns);
    return `\r${up(row + added(rows.slice(0, row)) + drift)}`;
  }
}
